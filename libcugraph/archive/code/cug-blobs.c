/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code/cug-blobs-private.h"

#define HASHED_BYTES 4096

struct _CugBlobWriter
{
  CugPayload *payload;
  GHashTable *offsets; /* GBytes → guint64 */
};

/* Only the start is hashed, since a binary may have tens of megabytes. */
static guint
hash_blob_start (gconstpointer bytes)
{
  gsize size = g_bytes_get_size ((GBytes *) bytes);
  g_autoptr (GBytes) start = g_bytes_new_from_bytes ((GBytes *) bytes, 0, MIN (size, HASHED_BYTES));

  return g_bytes_hash (start) ^ size;
}

CugBlobWriter *
cug_blob_writer_new (CugPayload *payload)
{
  CugBlobWriter *self = g_new (CugBlobWriter, 1);

  self->payload = payload;
  self->offsets = g_hash_table_new_full (hash_blob_start, g_bytes_equal,
                                         (GDestroyNotify) g_bytes_unref, g_free);
  return self;
}

void
cug_blob_writer_free (CugBlobWriter *self)
{
  g_hash_table_unref (self->offsets);
  g_free (self);
}

GVariant *
cug_blob_writer_add (CugBlobWriter *self, GBytes *bytes)
{
  guint64 *offset = g_hash_table_lookup (self->offsets, bytes);

  if (offset == NULL)
    {
      offset = g_new (guint64, 1);
      *offset = g_bytes_get_size (bytes) > 0 ? cug_payload_add_bytes (self->payload, bytes) : 0;
      g_hash_table_insert (self->offsets, g_bytes_ref (bytes), offset);
    }

  return g_variant_new ("(tt)", *offset, (guint64) g_bytes_get_size (bytes));
}

struct _CugBlobReader
{
  const CugContainer *container;
  GMutex lock;
  GHashTable *copies; /* a set of Copy */
  guint64 total_size;
};

typedef struct
{
  guint64 offset;
  guint64 size;
  GBytes *bytes;
} Copy;

static gboolean
is_same_blob (gconstpointer a, gconstpointer b)
{
  const Copy *first = a;
  const Copy *second = b;

  return first->offset == second->offset && first->size == second->size;
}

static void
free_copy (gpointer data)
{
  Copy *copy = data;

  g_bytes_unref (copy->bytes);
  g_free (copy);
}

CugBlobReader *
cug_blob_reader_new (const CugContainer *container)
{
  CugBlobReader *self = g_new0 (CugBlobReader, 1);

  self->container = container;
  self->copies = g_hash_table_new_full (g_int64_hash, is_same_blob, free_copy, NULL);
  g_mutex_init (&self->lock);
  return self;
}

void
cug_blob_reader_free (CugBlobReader *self)
{
  g_hash_table_unref (self->copies);
  g_mutex_clear (&self->lock);
  g_free (self);
}

static Copy *
find_or_add_copy (CugBlobReader *self, guint64 offset, guint64 size)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  Copy key = { .offset = offset, .size = size };
  Copy *copy = g_hash_table_lookup (self->copies, &key);

  if (copy == NULL)
    {
      copy = g_memdup2 (&key, sizeof key);
      g_hash_table_add (self->copies, copy);
      self->total_size += size;
    }

  return copy;
}

GBytes *
cug_blob_reader_dup (CugBlobReader *self, guint64 offset, guint64 size)
{
  Copy *copy = find_or_add_copy (self, offset, size);

  if (g_once_init_enter (&copy->bytes))
    {
      char *data = g_malloc (size + 1);

      if (size > 0)
        memcpy (data, g_bytes_get_region (self->container->data, size, offset, 1), size);
      data[size] = '\0';
      g_once_init_leave (&copy->bytes, g_bytes_new_take (data, size));
    }

  return g_bytes_ref (copy->bytes);
}

gboolean
cug_blob_reader_check (CugBlobReader *self, guint64 offset, guint64 size, GError **error)
{
  g_autoptr (GBytes) bytes = cug_container_slice (self->container, offset, size, error);

  if (bytes == NULL)
    return FALSE;

  find_or_add_copy (self, offset, size);
  if (self->total_size > g_bytes_get_size (self->container->data))
    return cug_fail_malformed (error, "its programs have more bytes than all its data");

  return TRUE;
}
