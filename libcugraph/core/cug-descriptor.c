/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-descriptor-private.h"

#define MAGIC "CUGIPC1"
#define DIGEST_SIZE 32

typedef struct
{
  char magic[sizeof MAGIC];
  guint32 kind;
  guint32 device_kind;
  guint8 writer[16];
} Header;

static const char *const kind_names[] = {
  [CUG_DESCRIPTOR_EVENT] = "an event",
  [CUG_DESCRIPTOR_POOL] = "a pool",
  [CUG_DESCRIPTOR_BUFFER] = "a buffer",
};

/* Process ids repeat across namespaces, so a process is known by a random name. */
static const guint8 *
get_process_name (void)
{
  static guint32 name[4];
  static gsize once;

  if (g_once_init_enter (&once))
    {
      g_autoptr (GRand) random = g_rand_new ();

      for (gsize i = 0; i < G_N_ELEMENTS (name); i++)
        name[i] = g_rand_int (random);
      g_once_init_leave (&once, 1);
    }

  return (const guint8 *) name;
}

static void
compute_descriptor_digest (const guint8 *data, gsize size, guint8 out[DIGEST_SIZE])
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  gsize length = DIGEST_SIZE;

  g_checksum_update (checksum, data, (gssize) size);
  g_checksum_get_digest (checksum, out, &length);
}

GBytes *
cug_descriptor_new (CugDescriptorKind kind, CugContext *context, gconstpointer data, gsize size)
{
  Header header = { .magic = MAGIC, .kind = kind, .device_kind = context->backend->kind };
  guint8 *bytes = g_malloc (sizeof header + size + DIGEST_SIZE);

  memcpy (header.writer, get_process_name (), sizeof header.writer);
  memcpy (bytes, &header, sizeof header);
  memcpy (bytes + sizeof header, data, size);
  compute_descriptor_digest (bytes, sizeof header + size, bytes + sizeof header + size);

  return g_bytes_new_take (bytes, sizeof header + size + DIGEST_SIZE);
}

gboolean
cug_descriptor_read (GBytes *descriptor,
                     CugDescriptorKind kind,
                     CugContext *context,
                     gpointer data,
                     gsize size,
                     GError **error)
{
  gsize length;
  const guint8 *bytes = g_bytes_get_data (descriptor, &length);
  guint8 expected[DIGEST_SIZE];
  Header header;

  if (length < sizeof header)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The IPC descriptor is cut short: it has %zu bytes: send all the bytes that "
                     "export_ipc() gave",
                     length);

  memcpy (&header, bytes, sizeof header);
  if (memcmp (header.magic, MAGIC, sizeof MAGIC) != 0 || header.kind >= CUG_N_DESCRIPTORS)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "These bytes are not an IPC descriptor of this library: pass what export_ipc() gave");
  if (header.kind != kind)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "The IPC descriptor is for %s, not %s: open it with the constructor of its own class",
        kind_names[header.kind], kind_names[kind]);
  if (length != sizeof header + size + DIGEST_SIZE)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The IPC descriptor has %zu bytes instead of %zu, so it was cut short or "
                     "padded: pass exactly what export_ipc() gave",
                     length, sizeof header + size + DIGEST_SIZE);

  compute_descriptor_digest (bytes, sizeof header + size, expected);
  if (memcmp (expected, bytes + sizeof header + size, DIGEST_SIZE) != 0)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "The IPC descriptor is damaged: export it again, and send its bytes unchanged");
  if (header.device_kind != context->backend->kind)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The IPC descriptor is from another kind of device: use a GPU in both "
                     "processes, or the CPU device in both");
  if (memcmp (header.writer, get_process_name (), sizeof header.writer) == 0)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The IPC descriptor was made by this process: use the original object here");

  memcpy (data, bytes + sizeof header, size);
  return TRUE;
}
