/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/kernels/cug-cpu-image-private.h"

#include <elf.h>
#include <string.h>

#include "cpu/kernels/include/cug-cpu-abi.h"

#define MAGIC "\177CugCpu"

typedef struct
{
  char magic[8];
  guint8 checksum[16]; /* of all that follows */
  guint64 size;        /* with this header */
  guint32 version;
  guint32 is_relocatable;
} Header;

static void
compute_checksum (const guint8 *image, gsize size, guint8 *digest)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_MD5);
  gsize start = G_STRUCT_OFFSET (Header, size);
  gsize length = G_SIZEOF_MEMBER (Header, checksum);

  g_checksum_update (checksum, image + start, size - start);
  g_checksum_get_digest (checksum, digest, &length);
}

GBytes *
cug_cpu_image_new (GBytes *elf, gboolean is_relocatable)
{
  gsize size = sizeof (Header) + g_bytes_get_size (elf);
  Header *header = g_malloc (size);

  *header = (Header){
    .magic = MAGIC,
    .size = size,
    .version = CUG_CPU_ABI_VERSION,
    .is_relocatable = is_relocatable,
  };
  memcpy (header + 1, g_bytes_get_data (elf, NULL), g_bytes_get_size (elf));
  compute_checksum ((guint8 *) header, size, header->checksum);
  return g_bytes_new_take (header, size);
}

static gboolean
starts_with (const char *data, gsize size, const char *magic)
{
  return size >= strlen (magic) && memcmp (data, magic, strlen (magic)) == 0;
}

GBytes *
cug_cpu_image_open (GBytes *image, gboolean *is_relocatable, GError **error)
{
  gsize size;
  const char *data = g_bytes_get_data (image, &size);
  Header header = { 0 };
  guint8 checksum[sizeof header.checksum];

  if (starts_with (data, size, ELFMAG) || starts_with (data, size, CUG_FATBIN_MAGIC) ||
      (size > 0 && g_strstr_len (data, size, ".target") != NULL))
    return cug_fail_null (error, NOT_SUPPORTED,
                          "GPU binaries (cubin, fatbin and PTX) cannot run on the CPU device: "
                          "compile the program from its source");

  if (size < sizeof MAGIC || memcmp (data, MAGIC, sizeof MAGIC) != 0)
    return cug_fail_null (error, COMPILE,
                          "These %zu bytes are not a binary of the CPU device, and GPU binaries "
                          "cannot run on the CPU device: compile the program from its source",
                          size);

  memcpy (&header, data, MIN (size, sizeof header));
  if (header.size <= sizeof header || header.size > size)
    return cug_fail_null (error, COMPILE,
                          "The binary is cut short after %zu bytes: load all of its bytes", size);

  compute_checksum ((const guint8 *) data, header.size, checksum);
  if (memcmp (checksum, header.checksum, sizeof checksum) != 0)
    return cug_fail_null (error, COMPILE, "The binary is damaged: compile it again");

  if (header.version != CUG_CPU_ABI_VERSION)
    return cug_fail_null (error, COMPILE,
                          "The binary is from another version of this library: compile it again");

  *is_relocatable = header.is_relocatable;
  return g_bytes_new_from_bytes (image, sizeof header, header.size - sizeof header);
}

gsize
cug_cpu_image_measure (const void *data)
{
  Header header;

  /* This stops at the first difference, so it stays within any other image. */
  if (strncmp (data, MAGIC, sizeof header.magic) != 0)
    return 0;

  memcpy (&header, data, sizeof header);
  return header.size;
}
