/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-container-private.h"

/* The dispatcher gives the same checksums with the processor's widest vectors. Without it, they take
 * longer than the upload. */
#ifdef HAVE_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* As with PNG's, a transfer that changes line ends or drops the eighth bit spoils these bytes. */
#define MAGIC "\211CUG\r\n\032\n"

/* How much of the data is in the host's memory while it is written. */
#define WINDOW_SIZE (8 * CUG_PIECE_SIZE)

/* So much of a piece is copied and then hashed, while it is in the processor's cache. Hashing first is slower. */
#define STRIDE ((gsize) 64 << 10)

/* The header is the same in every version of the format. */
typedef struct
{
  char magic[8];
  guint32 version;
  guint32 reserved;
  guint64 manifest_size;
  guint64 data_size;
  guint64 manifest_checksum; /* with its padding */
  guint64 checksum;          /* of all before it */
} Header;

typedef struct
{
  guint64 offset;
  guint64 size;
  CugFetchFunc fetch;
  gpointer fetch_data;
  guint64 address;
} Part;

struct _CugPayload
{
  GArray *parts;
  GPtrArray *bytes;
  guint64 size;
};

static guint64
align_to_data (guint64 size)
{
  return (size + CUG_DATA_ALIGNMENT - 1) / CUG_DATA_ALIGNMENT * CUG_DATA_ALIGNMENT;
}

static guint64
count_pieces (guint64 data_size)
{
  return (data_size + CUG_PIECE_SIZE - 1) / CUG_PIECE_SIZE;
}

static guint64
get_data_start (guint64 manifest_size)
{
  return align_to_data (sizeof (Header) + manifest_size);
}

static guint64
get_file_size (guint64 manifest_size, guint64 data_size)
{
  return get_data_start (manifest_size) + data_size + count_pieces (data_size) * sizeof (guint64);
}

static guint64
hash_header (const Header *header)
{
  return XXH3_64bits (header, G_STRUCT_OFFSET (Header, checksum));
}

CugPayload *
cug_payload_new (void)
{
  CugPayload *self = g_new0 (CugPayload, 1);

  self->parts = g_array_new (FALSE, FALSE, sizeof (Part));
  self->bytes = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  return self;
}

void
cug_payload_free (CugPayload *self)
{
  g_array_unref (self->parts);
  g_ptr_array_unref (self->bytes);
  g_free (self);
}

/* A gap follows each part, so that in loaded memory the end of one is not the start of the next. */
guint64
cug_payload_add_range (CugPayload *self,
                       CugFetchFunc fetch,
                       gpointer fetch_data,
                       guint64 address,
                       guint64 size,
                       guint phase)
{
  Part part = {
    .offset = align_to_data (self->size + (self->parts->len > 0)) + phase,
    .size = size,
    .fetch = fetch,
    .fetch_data = fetch_data,
    .address = address,
  };

  g_array_append_val (self->parts, part);
  self->size = part.offset + size;
  return part.offset;
}

static gboolean
fetch_bytes (gpointer bytes, guint64 offset, gpointer destination, gsize size, GError **error)
{
  memcpy (destination, g_bytes_get_region (bytes, 1, offset, size), size);
  return TRUE;
}

guint64
cug_payload_add_bytes (CugPayload *self, GBytes *bytes)
{
  g_ptr_array_add (self->bytes, g_bytes_ref (bytes));
  return cug_payload_add_range (self, fetch_bytes, bytes, 0, g_bytes_get_size (bytes), 0);
}

guint64
cug_container_measure (GVariant *manifest, const CugPayload *payload)
{
  return get_file_size (g_variant_get_size (manifest), payload->size);
}

static gboolean
write_header_and_manifest (GVariant *manifest,
                           guint64 data_size,
                           GOutputStream *output,
                           GCancellable *cancellable,
                           GError **error)
{
  gsize manifest_size = g_variant_get_size (manifest), size = get_data_start (manifest_size);
  g_autofree Header *header = NULL;

  if (manifest_size > CUG_LARGEST_MANIFEST)
    return cug_fail (error, NOT_SUPPORTED,
                     "The graphs' nodes take %zu bytes, and a file can describe %d: save fewer "
                     "graphs in each file",
                     manifest_size, CUG_LARGEST_MANIFEST);

  header = g_malloc0 (size);
  g_variant_store (manifest, header + 1);
  memcpy (header->magic, MAGIC, sizeof header->magic);
  header->version = CUG_FORMAT_VERSION;
  header->manifest_size = manifest_size;
  header->data_size = data_size;
  header->manifest_checksum = XXH3_64bits (header + 1, size - sizeof *header);
  header->checksum = hash_header (header);
  return g_output_stream_write_all (output, header, size, NULL, cancellable, error);
}

/* Fetches the data from @start on. @next is the first part that has not been fetched whole. */
static gboolean
fill_window (const CugPayload *payload,
             guint *next,
             guint64 start,
             guint8 *window,
             gsize size,
             GError **error)
{
  guint64 end = start + size, filled = start;

  for (; *next < payload->parts->len; ++*next)
    {
      const Part *part = &g_array_index (payload->parts, Part, *next);
      guint64 from = CLAMP (part->offset, start, end), to = MIN (part->offset + part->size, end);

      memset (window + (filled - start), 0, from - filled);
      if (from < to && !part->fetch (part->fetch_data, part->address + (from - part->offset),
                                     window + (from - start), to - from, error))
        return FALSE;

      filled = to;
      if (part->offset + part->size > end)
        break;
    }

  return TRUE;
}

gboolean
cug_container_write (GVariant *manifest,
                     const CugPayload *payload,
                     GOutputStream *output,
                     const CugProgress *progress,
                     GError **error)
{
  gsize n_pieces = count_pieces (payload->size);
  g_autofree guint64 *checksums = g_new (guint64, n_pieces + 1);
  g_autofree guint8 *window = g_malloc (MIN (WINDOW_SIZE, payload->size));
  guint next = 0;

  if (!write_header_and_manifest (manifest, payload->size, output, progress->cancellable, error))
    return FALSE;

  for (guint64 start = 0; start < payload->size; start += WINDOW_SIZE)
    {
      gsize size = MIN (WINDOW_SIZE, payload->size - start);

      if (!cug_progress_report (progress, start, payload->size, error) ||
          !fill_window (payload, &next, start, window, size, error))
        return FALSE;

      for (gsize offset = 0; offset < size; offset += CUG_PIECE_SIZE)
        checksums[(start + offset) / CUG_PIECE_SIZE] =
            XXH3_64bits (window + offset, MIN (CUG_PIECE_SIZE, size - offset));
      if (!g_output_stream_write_all (output, window, size, NULL, progress->cancellable, error))
        return FALSE;
    }

  return g_output_stream_write_all (output, checksums, n_pieces * sizeof *checksums, NULL,
                                    progress->cancellable, error) &&
         cug_progress_report (progress, payload->size, payload->size, error);
}

static gboolean
read_file_header (GBytes *bytes, Header *header, GError **error)
{
  gsize size = g_bytes_get_size (bytes);
  gboolean has_magic, is_whole;

  if (size == 0)
    return cug_fail (error, INVALID_ARGUMENT, "The file is empty");

  *header = (Header){ 0 };
  memcpy (header, g_bytes_get_data (bytes, NULL), MIN (size, sizeof *header));
  has_magic = memcmp (header->magic, MAGIC, MIN (size, sizeof header->magic)) == 0;
  memcpy (header->magic, MAGIC, sizeof header->magic);
  is_whole = header->checksum == hash_header (header);

  if (!has_magic && !is_whole)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The file is of another format: it does not start as a .cug file does");
  if (size < sizeof *header)
    return cug_fail (error, INVALID_ARGUMENT, "The file is cut short within its header");
  if (!is_whole && header->version > CUG_FORMAT_VERSION)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The file is damaged: its header does not match its checksum, and claims the "
                     "newer version %u",
                     header->version);
  if (!has_magic || !is_whole)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The file is damaged: its header does not match its checksum");
  if (header->version > CUG_FORMAT_VERSION)
    return cug_fail (error, NOT_SUPPORTED,
                     "The file has the newer format version %u, and this library reads up to %d: "
                     "upgrade the library",
                     header->version, CUG_FORMAT_VERSION);

  return TRUE;
}

static gboolean
check_file_size (const Header *header, guint64 size, GError **error)
{
  guint64 whole;

  if (header->version == 0 || header->manifest_size > CUG_LARGEST_MANIFEST ||
      header->data_size > G_MAXINT64)
    return cug_fail_malformed (error, "its header has a version or a size that no file can have");

  whole = get_file_size (header->manifest_size, header->data_size);
  if (size < whole)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The file is cut short: it has %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT
                     " bytes",
                     size, whole);
  if (size > whole)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The file is damaged: it has %" G_GUINT64_FORMAT " byte%s after its end",
                     size - whole, size - whole == 1 ? "" : "s");

  return TRUE;
}

CugContainer *
cug_container_open (GBytes *bytes, const GVariantType *manifest_type, GError **error)
{
  g_autoptr (CugContainer) self = NULL;
  g_autoptr (GBytes) manifest = NULL;
  gsize size, start;
  const guint8 *data = g_bytes_get_data (bytes, &size);
  Header header;

  if (!read_file_header (bytes, &header, error) || !check_file_size (&header, size, error))
    return NULL;

  start = get_data_start (header.manifest_size);
  if (XXH3_64bits (data + sizeof header, start - sizeof header) != header.manifest_checksum)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "The file is damaged: its manifest does not match its checksum");

  manifest = g_bytes_new_from_bytes (bytes, sizeof header, header.manifest_size);
  self = g_new (CugContainer, 1);
  *self = (CugContainer){
    .version = header.version,
    .manifest = g_variant_ref_sink (g_variant_new_from_bytes (manifest_type, manifest, FALSE)),
    .data = g_bytes_new_from_bytes (bytes, start, header.data_size),
    .checksums =
        g_bytes_new_from_bytes (bytes, start + header.data_size, size - start - header.data_size),
    .size = size,
  };

  if (!g_variant_is_normal_form (self->manifest))
    return cug_fail_malformed_null (error, "its manifest is not in GVariant's normal form");

  return g_steal_pointer (&self);
}

void
cug_container_free (CugContainer *self)
{
  g_variant_unref (self->manifest);
  g_bytes_unref (self->data);
  g_bytes_unref (self->checksums);
  g_free (self);
}

GBytes *
cug_container_slice (const CugContainer *self, guint64 offset, guint64 size, GError **error)
{
  gsize available = g_bytes_get_size (self->data);

  if (offset > available || size > available - offset)
    return cug_fail_malformed_null (error, "its manifest refers to bytes beyond its data");

  return g_bytes_new_from_bytes (self->data, offset, size);
}

static guint64
copy_and_hash (const guint8 *data, gsize size, guint8 *copy)
{
  XXH3_state_t *state = XXH3_createState ();
  guint64 checksum;

  g_assert (state != NULL); /* As with g_malloc(), a lack of so little memory is fatal. */
  XXH3_64bits_reset (state);
  for (gsize offset = 0; offset < size; offset += STRIDE)
    {
      memcpy (copy + offset, data + offset, MIN (STRIDE, size - offset));
      XXH3_64bits_update (state, data + offset, MIN (STRIDE, size - offset));
    }

  checksum = XXH3_64bits_digest (state);
  XXH3_freeState (state);
  return checksum;
}

gboolean
cug_container_verify_piece (const CugContainer *self, gsize index, guint8 *copy)
{
  gsize total, offset = index * CUG_PIECE_SIZE;
  const guint8 *piece = (const guint8 *) g_bytes_get_data (self->data, &total) + offset;
  gsize size = MIN (CUG_PIECE_SIZE, total - offset);
  guint64 checksum = copy != NULL ? copy_and_hash (piece, size, copy) : XXH3_64bits (piece, size);

  return memcmp (&checksum,
                 g_bytes_get_region (self->checksums, sizeof checksum, index * sizeof checksum, 1),
                 sizeof checksum) == 0;
}
