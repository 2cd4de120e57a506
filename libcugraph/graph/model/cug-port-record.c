/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-port-record-private.h"

#include "core/cug-object-private.h"
#include "cug-enums.h"
#include "memory/cug-buffer-private.h"

gboolean
cug_port_record_blame (const CugPortRecord *self, GError **error)
{
  g_prefix_error (error, "For port “%s”: ", self->name);
  return FALSE;
}

static void
clear_record (gpointer data)
{
  CugPortRecord *self = data;

  cug_port_value_clear (&self->value);
  cug_port_value_clear (&self->pending);
  g_weak_ref_clear (&self->handle);
  g_mutex_clear (&self->lock);
  g_free (self->name);
}

static CugPortRecord *
new_record (const char *name, CugPortDirection direction)
{
  CugPortRecord *self = g_atomic_rc_box_new0 (CugPortRecord);

  g_mutex_init (&self->lock);
  self->name = g_strdup (name);
  self->direction = direction;
  return self;
}

CugPortRecord *
cug_port_record_ref (CugPortRecord *self)
{
  return g_atomic_rc_box_acquire (self);
}

void
cug_port_record_unref (CugPortRecord *self)
{
  g_atomic_rc_box_release_full (self, clear_record);
}

/* The old values are dropped only once the lock is free, since that may run a binding's code. */
static void
replace_values (CugPortRecord *self, const CugPortRecord *model)
{
  g_auto (CugPortValue) value = self->value;
  g_auto (CugPortValue) pending = self->pending;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->value = self->pending = (CugPortValue){ 0 };
  self->is_pending = FALSE;
  self->is_closed = model == NULL;
  if (model == NULL)
    return;

  memcpy (&self->data_type, &model->data_type,
          G_STRUCT_OFFSET (CugPortRecord, lock) - G_STRUCT_OFFSET (CugPortRecord, data_type));
  self->id = model->id;
  self->value = model->value;
  self->defined_address = model->value.memory.address;
  self->defined_serial =
      model->is_number ? 0 : cug_operand_get_allocation (&model->value.memory)->base->serial;
}

void
cug_port_record_close (gpointer record)
{
  replace_values (record, NULL);
  cug_port_record_unref (record);
}

void
cug_port_record_assign (CugPortRecord *self, const CugPortRecord *model)
{
  cug_operand_retain (&model->value.memory);
  replace_values (self, model);
}

void
cug_port_record_exchange (CugPortRecord *self, CugPortValue *value)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CugPortValue old = self->value;

  self->value = *value;
  *value = old;
}

CugPortRecord *
cug_port_record_copy (const CugPortRecord *self)
{
  CugPortRecord *copy = new_record (self->name, self->direction);

  copy->is_number = self->is_number;
  cug_port_record_assign (copy, self);
  return copy;
}

static gboolean
read_memory (const GValue *given, CugAccess access, CugOperand *memory, GError **error)
{
  gpointer object = G_VALUE_HOLDS_OBJECT (given) ? g_value_get_object (given) : NULL;

  if (CUG_IS_BUFFER (object))
    return cug_buffer_to_operand (object, access, memory, error);
  if (CUG_IS_STRIDED_VIEW (object))
    return cug_strided_view_to_operand (object, access, memory, error);

  return cug_fail (error, INVALID_ARGUMENT, "It takes a buffer or a view");
}

/* Checks and retains it. The nodes that use it say whether kernels must reach it, and whether it is
 * written. */
static gboolean
accept_memory (const CugOperand *memory, CugContext *context, GError **error)
{
  if (G_UNLIKELY (g_atomic_int_get (&cug_operand_get_allocation (memory)->base->dormant)))
    return cug_fail (
        error, INVALID_ARGUMENT,
        "A temporary, or the buffer of an alloc node, exists only within a launch: give "
        "the port an ordinary buffer");

  if (!cug_operand_check_reach (memory, context, CUG_REACH_COPY, "The buffer", error))
    return FALSE;
  if (!cug_operand_retain (memory))
    return cug_fail_operand_released (error);

  return TRUE;
}

static CugAccess
get_least_access (const CugPortRecord *self)
{
  return self->direction == CUG_PORT_DIRECTION_OUTPUT ? CUG_ACCESS_WRITE : CUG_ACCESS_READ;
}

static gboolean
take_first_value (CugPortRecord *self, CugContext *context, const GValue *value, GError **error)
{
  static guint32 last_id;
  const CugStridedView *view;
  CugOperand memory;

  self->is_number = cug_number_init (&self->value.number, value);
  if (self->is_number && self->direction == CUG_PORT_DIRECTION_OUTPUT)
    return cug_fail (error, INVALID_ARGUMENT,
                     "An output cannot be a number: give it a buffer that a node writes");

  if (self->is_number)
    {
      self->id = g_quark_from_string (self->name);
      return TRUE;
    }

  if (!read_memory (value, get_least_access (self), &memory, error))
    return FALSE;
  if (!accept_memory (&memory, context, error))
    return FALSE;

  self->id = __atomic_add_fetch (&last_id, 1, __ATOMIC_RELAXED) | 1U << 31;
  self->value.memory = memory;
  self->size = memory.size;
  self->first_address = memory.address;

  view = cug_operand_get_view (&memory);
  if (view != NULL)
    {
      self->data_type = view->data_type;
      self->n_dimensions = view->n_dimensions;
      self->first_offset = view->offset - view->start;
      memcpy (self->shape, view->shape, sizeof self->shape);
      memcpy (self->strides, view->strides, sizeof self->strides);
    }

  return TRUE;
}

CugPortRecord *
cug_port_record_new (CugContext *context,
                     const char *name,
                     CugPortDirection direction,
                     const GValue *value,
                     GError **error)
{
  g_autoptr (CugPortRecord) self = NULL;

  if (*name == '\0' || !g_utf8_validate (name, -1, NULL))
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "A port's name must be text in UTF-8, and not empty");

  self = new_record (name, direction);
  if (!take_first_value (self, context, value, error))
    {
      cug_port_record_blame (self, error);
      return NULL;
    }

  return g_steal_pointer (&self);
}

static char *
describe_layout (CugDataType type, guint n_dimensions, const gint64 *shape, const gint64 *strides)
{
  GString *text = g_string_new (cug_enum_get_nick (CUG_TYPE_DATA_TYPE, type));

  for (guint i = 0; i < n_dimensions; i++)
    g_string_append_printf (text, "[%" G_GINT64_FORMAT "]", shape[i]);
  for (guint i = 0; i < n_dimensions; i++)
    g_string_append_printf (
        text, i == 0 ? " with strides of %" G_GINT64_FORMAT : ", %" G_GINT64_FORMAT, strides[i]);

  return g_string_free (g_string_append (text, n_dimensions > 0 ? " bytes" : ""), FALSE);
}

/* The stride of a dimension with one element or none means nothing. */
static gboolean
has_layout_of (const CugPortRecord *self, const CugStridedView *view)
{
  if (view->data_type != self->data_type || view->n_dimensions != self->n_dimensions)
    return FALSE;

  for (guint i = 0; i < self->n_dimensions; i++)
    if (view->shape[i] != self->shape[i] ||
        (view->strides[i] != self->strides[i] && view->shape[i] > 1 && view->count > 0))
      return FALSE;

  return TRUE;
}

static gboolean
check_view (const CugPortRecord *self, CugStridedView *view, GError **error)
{
  g_autofree char *wanted = NULL, *given = NULL;

  if (self->data_type == CUG_DATA_TYPE_NONE && !cug_strided_view_is_contiguous (view))
    return cug_fail (error, INVALID_ARGUMENT,
                     "It was made from a buffer, so a view for it must be contiguous");
  if (self->data_type == CUG_DATA_TYPE_NONE || has_layout_of (self, view))
    return TRUE;

  wanted = describe_layout (self->data_type, self->n_dimensions, self->shape, self->strides);
  given = describe_layout (view->data_type, view->n_dimensions, view->shape, view->strides);
  return cug_fail (error, INVALID_ARGUMENT, "It takes a view of %s, not of %s", wanted, given);
}

static gboolean
check_fit (const CugPortRecord *self, const CugOperand *memory, GError **error)
{
  CugStridedView *view = cug_operand_get_view (memory);
  guint alignment = cug_data_type_get_alignment (self->data_type);

  if (view != NULL && !check_view (self, view, error))
    return FALSE;
  if (memory->size != self->size)
    return cug_fail (error, INVALID_ARGUMENT,
                     "It takes %" G_GUINT64_FORMAT " bytes, not %" G_GUINT64_FORMAT
                     ": pass a buffer or a slice of that size",
                     self->size, memory->size);
  if (alignment > 1 && memory->size > 0 && memory->address % alignment != 0)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The buffer is misaligned: its offset must be a multiple of %u", alignment);

  return TRUE;
}

gboolean
cug_port_record_read (const CugPortRecord *self,
                      CugContext *context,
                      const GValue *given,
                      CugPortValue *value,
                      GError **error)
{
  CugOperand memory;

  *value = (CugPortValue){ 0 };
  if (self->is_number && !cug_number_init (&value->number, given))
    return cug_port_record_fail (self, error, INVALID_ARGUMENT, "It takes a number");
  if (self->is_number)
    return TRUE;

  if (!read_memory (given, get_least_access (self), &memory, error) ||
      !check_fit (self, &memory, error) || !accept_memory (&memory, context, error))
    return cug_port_record_blame (self, error);

  value->memory = memory;
  return TRUE;
}

gboolean
cug_port_record_get_latest (CugPortRecord *self, CugPortValue *value, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (self->is_closed)
    return cug_port_record_fail (self, error, CLOSED, CUG_PORT_CLOSED_MESSAGE);

  *value = self->is_pending ? self->pending : self->value;
  cug_operand_retain (&value->memory);
  return TRUE;
}

CugBuffer *
cug_port_record_make_buffer (const CugOperand *memory, GError **error)
{
  CugOperand whole = { .size = memory->size, .access = memory->access };

  return cug_operand_move (&whole, memory, 0, &whole, error) ? whole.object : NULL;
}

CugStridedView *
cug_port_record_make_view (const CugPortRecord *self, const CugOperand *memory, GError **error)
{
  const CugShape shape = {
    .data_type = self->data_type,
    .n_dimensions = self->n_dimensions,
    .shape = self->shape,
    .strides = self->strides,
  };

  if (cug_operand_get_view (memory) != NULL)
    return g_object_ref (memory->object);

  return cug_strided_view_new_for_shape (memory->object, &shape, self->first_offset, error);
}
