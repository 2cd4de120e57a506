/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-memory-reader-private.h"

#include "core/cug-stream.h"
#include "memory/cug-address-book-private.h"
#include "memory/cug-strided-view-private.h"

typedef struct
{
  CugRegion *region;
  guint64 offset;
  guint64 size;
  gboolean is_blank;
  GVariant *view;  /* or NULL */
  GObject *object; /* NULL until it is asked for */
} Span;

struct _CugMemoryReader
{
  const CugContainer *container;
  GArray *regions;
  GArray *spans;
  GVariant *variables;
  CugLifetime *exposed;
  GHashTable *exposed_set;
};

static void
clear_span (gpointer data)
{
  Span *self = data;

  g_clear_pointer (&self->view, g_variant_unref);
  g_clear_object (&self->object);
}

static CugRegion *
get_region (CugMemoryReader *self, guint32 index, GError **error)
{
  if (index >= self->regions->len)
    return cug_fail_malformed_null (error, "it refers to a region of memory that it lacks");

  return &g_array_index (self->regions, CugRegion, index);
}

static gboolean
read_spans (CugMemoryReader *self, GVariant *list, GError **error)
{
  for (gsize i = 0; i < g_variant_n_children (list); i++)
    {
      guint32 region;
      Span *span;

      g_array_set_size (self->spans, i + 1);
      span = &g_array_index (self->spans, Span, i);
      g_variant_get_child (list, i, CUG_SPAN_FORMAT, &region, &span->offset, &span->size,
                           &span->is_blank, &span->view);
      span->region = get_region (self, region, error);
      if (span->region == NULL)
        return FALSE;
      if (span->offset > span->region->size || span->size > span->region->size - span->offset)
        return cug_fail_malformed (error, "a span of memory reaches beyond its region");
    }

  return TRUE;
}

CugMemoryReader *
cug_memory_reader_new (const CugContainer *container, GArray *regions, GError **error)
{
  static const CugLifetimeClass exposed_class = { 0 };
  g_autoptr (GVariant) memory =
      g_variant_get_child_value (container->manifest, CUG_MANIFEST_MEMORY);
  g_autoptr (GVariant) spans = g_variant_get_child_value (memory, CUG_MEMORY_SPANS);
  g_autoptr (CugMemoryReader) self = g_new (CugMemoryReader, 1);

  *self = (CugMemoryReader){
    .container = container,
    .regions = g_array_ref (regions),
    .spans = g_array_new (FALSE, TRUE, sizeof (Span)),
    .variables = g_variant_get_child_value (memory, CUG_MEMORY_VARIABLES),
    .exposed = cug_lifetime_new (&exposed_class, sizeof (CugLifetime), NULL),
    .exposed_set = g_hash_table_new (NULL, NULL),
  };
  g_array_set_clear_func (self->spans, clear_span);
  if (!read_spans (self, spans, error))
    return NULL;

  return g_steal_pointer (&self);
}

void
cug_memory_reader_free (CugMemoryReader *self)
{
  g_array_unref (self->spans);
  g_array_unref (self->regions);
  g_variant_unref (self->variables);
  cug_lifetime_unhold (self->exposed);
  g_hash_table_unref (self->exposed_set);
  g_free (self);
}

static CugStridedView *
decode_view (GVariant *record, CugBuffer *buffer, GError **error)
{
  g_autoptr (GVariant) shape = NULL, strides = NULL;
  gsize n_dimensions, n_strides;
  const gint64 *lengths, *steps;
  guint64 offset;
  guint8 type;

  g_variant_get (record, "(y@ax@axt)", &type, &shape, &strides, &offset);
  lengths = g_variant_get_fixed_array (shape, &n_dimensions, sizeof *lengths);
  steps = g_variant_get_fixed_array (strides, &n_strides, sizeof *steps);
  return cug_strided_view_new_strided (buffer, type, lengths, n_dimensions, steps, n_strides,
                                       offset, error);
}

static Span *
get_span (CugMemoryReader *self, guint32 index, GError **error)
{
  Span *span = index < self->spans->len ? &g_array_index (self->spans, Span, index) : NULL;

  if (span == NULL || span->region->buffer == NULL)
    return cug_fail_malformed_null (error, "it refers to a span of memory that it lacks");

  return span;
}

static CugBuffer *
cut_span_buffer (const Span *span, GError **error)
{
  CugBuffer *whole = span->region->buffer;
  CugAllocation *part;

  if (!span->is_blank || span->region->kind != CUG_REGION_DEVICE)
    return cug_buffer_slice (whole, span->offset, span->size, error);

  part = cug_allocation_new_part (whole->allocation, whole->address + span->offset, span->size);
  part->traits = whole->allocation->traits | CUG_ALLOCATION_BLANK;
  return cug_buffer_new (cug_buffer_get_device (whole), part);
}

static GObject *
make_span_object (const Span *span, GError **error)
{
  g_autoptr (CugBuffer) buffer = cut_span_buffer (span, error);

  if (buffer == NULL)
    return NULL;
  if (span->view == NULL)
    return (GObject *) g_steal_pointer (&buffer);

  return (GObject *) decode_view (span->view, buffer, error);
}

gboolean
cug_memory_reader_get (
    CugMemoryReader *self, guint32 index, CugAccess access, CugOperand *operand, GError **error)
{
  Span *span = get_span (self, index, error);

  if (span == NULL)
    return FALSE;

  if (span->object == NULL)
    span->object = make_span_object (span, error);
  if (span->object == NULL)
    return FALSE;

  if (span->view != NULL)
    return cug_strided_view_to_operand ((CugStridedView *) span->object, access, operand, error);
  return cug_buffer_to_operand ((CugBuffer *) span->object, access, operand, error);
}

static void
expose_allocation (CugMemoryReader *self, CugAllocation *allocation)
{
  if (allocation->temporary || !g_hash_table_add (self->exposed_set, allocation))
    return;

  cug_address_book_add (allocation);
  cug_lifetime_keep (self->exposed, cug_lifetime_hold (allocation));
}

gboolean
cug_memory_reader_relocate (CugMemoryReader *self,
                            GVariant *relocations,
                            gboolean exposes,
                            guint8 *bytes,
                            gsize size,
                            GError **error)
{
  guint64 place, offset, address;
  GVariantIter iter;
  guint32 index;

  g_variant_iter_init (&iter, relocations);
  while (g_variant_iter_next (&iter, CUG_RELOCATION_TYPE, &place, &index, &offset))
    {
      const Span *span = get_span (self, index, error);

      if (span == NULL)
        return FALSE;
      if (size < sizeof address || place > size - sizeof address || offset > span->size)
        return cug_fail_malformed (error, "an address lies or leads outside its bytes");

      address = span->region->buffer->address + span->offset + offset;
      memcpy (bytes + place, &address, sizeof address);
      if (exposes)
        expose_allocation (self, span->region->buffer->allocation);
    }

  return TRUE;
}

CugLifetime *
cug_memory_reader_hold_exposed (CugMemoryReader *self)
{
  return cug_lifetime_hold (self->exposed);
}

static gboolean
find_variable_buffer (CugMemoryReader *self, GVariant *variable, CugCode *code, GError **error)
{
  guint32 program, index;
  CugRegion *region;
  const char *name;

  g_variant_get (variable, "(u&su**)", &program, &name, &index, NULL, NULL);
  region = get_region (self, index, error);
  if (region == NULL)
    return FALSE;
  if (region->kind != CUG_REGION_VARIABLE || region->buffer != NULL)
    return cug_fail_malformed (error, "a variable has the region of something else");

  region->buffer = cug_code_get_variable (code, program, name, error);
  if (region->buffer == NULL)
    return FALSE;
  if (region->buffer->size != region->size)
    return cug_fail (error, NOT_SUPPORTED,
                     "The variable %s had %" G_GUINT64_FORMAT
                     " bytes where the file was saved, and has %" G_GUINT64_FORMAT
                     " on this device",
                     name, region->size, region->buffer->size);

  return TRUE;
}

/* At @places, the loader has put addresses of code and of constants. This copies them to @contents. */
static gboolean
keep_linked_words (const CugRegion *region,
                   const GArray *places,
                   guint8 *contents,
                   CugStream *stream,
                   GError **error)
{
  g_autoptr (GBytes) fresh = NULL;

  if (places->len == 0)
    return TRUE;

  fresh = cug_buffer_read (region->buffer, stream, error);
  if (fresh == NULL)
    return FALSE;

  for (guint i = 0; i < places->len; i++)
    {
      guint64 place = g_array_index (places, guint64, i);
      gconstpointer word = g_bytes_get_region (fresh, sizeof (guint64), place, 1);

      if (word == NULL)
        return cug_fail_malformed (error, "an address lies outside its variable");
      memcpy (contents + place, word, sizeof (guint64));
    }

  return TRUE;
}

/* Lists the linked words that the file gives, and those of the program if it was compiled here. */
static GArray *
list_linked_words (GVariant *variable, CugCode *code)
{
  GArray *places = g_array_new (FALSE, FALSE, sizeof (guint64));
  g_autoptr (GVariant) stored = NULL;
  const GArray *compiled;
  gconstpointer words;
  const char *name;
  guint32 program;
  gsize count;

  g_variant_get (variable, "(u&su**)", &program, &name, NULL, NULL, &stored);
  words = g_variant_get_fixed_array (stored, &count, sizeof (guint64));
  g_array_append_vals (places, words, count);

  compiled = cug_code_get_linked_words (code, program, name);
  if (compiled != NULL)
    g_array_append_vals (places, compiled->data, compiled->len);

  return places;
}

static gboolean
restore_variable (
    CugMemoryReader *self, GVariant *variable, CugCode *code, CugStream *stream, GError **error)
{
  g_autoptr (GArray) linked = list_linked_words (variable, code);
  g_autoptr (GVariant) relocations = NULL;
  g_autofree guint8 *contents = NULL;
  g_autoptr (GBytes) stored = NULL;
  const CugRegion *region;
  guint32 index;

  g_variant_get (variable, "(u&su**)", NULL, NULL, &index, &relocations, NULL);
  region = &g_array_index (self->regions, CugRegion, index);
  stored = g_bytes_new_from_bytes (self->container->data, region->place, region->size);
  if (g_variant_n_children (relocations) + linked->len == 0)
    return cug_buffer_write (region->buffer, stored, stream, error);

  contents = g_memdup2 (g_bytes_get_data (stored, NULL), region->size);
  return keep_linked_words (region, linked, contents, stream, error) &&
         cug_memory_reader_relocate (self, relocations, TRUE, contents, region->size, error) &&
         cug_buffer_write_data (region->buffer, contents, region->size, stream, error);
}

gboolean
cug_memory_reader_restore_variables (CugMemoryReader *self,
                                     CugCode *code,
                                     CugStream *stream,
                                     GError **error)
{
  gsize count = g_variant_n_children (self->variables);

  for (gsize i = 0; i < count; i++)
    {
      g_autoptr (GVariant) variable = g_variant_get_child_value (self->variables, i);

      if (!find_variable_buffer (self, variable, code, error))
        return FALSE;
    }

  for (gsize i = 0; i < count; i++)
    {
      g_autoptr (GVariant) variable = g_variant_get_child_value (self->variables, i);

      if (!restore_variable (self, variable, code, stream, error))
        return FALSE;
    }

  return cug_stream_synchronize (stream, error);
}
