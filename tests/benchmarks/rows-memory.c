/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Large fills, and transfers of pageable memory, until they are done. Both sides use one buffer. */

#include <string.h>

#include "bench.h"

#define MIB ((gsize) 1 << 20)
#define N_FILLS 4

static const guint8 pattern[16] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16 };

typedef struct
{
  gsize size;
  CugBuffer *buffer;
  guint8 *original;
  guint8 *copy;
  guint width;       /* of a fill */
  guint n_transfers; /* in a sample */
} Memory;

static Memory *
memory_new (gsize size)
{
  Memory *self = g_new0 (Memory, 1);

  self->size = size;
  self->buffer = bench_allocate (size);
  self->original = g_malloc (size);
  self->copy = g_malloc (size);
  self->n_transfers = size > MIB ? 1 : 20;
  for (gsize i = 0; i < size / sizeof (guint64); i++)
    ((guint64 *) self->original)[i] = (i + 1) * G_GUINT64_CONSTANT (0x9E3779B97F4A7C15);

  return self;
}

static void
memory_free (Memory *self)
{
  g_object_unref (self->buffer);
  g_free (self->original);
  g_free (self->copy);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Memory, memory_free)

static double
fill (gpointer data)
{
  Memory *self = data;
  g_autoptr (GBytes) bytes = g_bytes_new_static (pattern, sizeof pattern);
  gint64 value = 0;
  double start;

  memcpy (&value, pattern, MIN (self->width, sizeof value));
  start = bench_now ();
  for (int i = 0; i < N_FILLS; i++)
    if (self->width == sizeof pattern)
      assert_ok (cug_buffer_fill_pattern (self->buffer, bytes, bench.stream, &error));
    else
      assert_ok (cug_buffer_fill (self->buffer, value, self->width, bench.stream, &error));
  bench_synchronize ();
  return (bench_now () - start) / N_FILLS;
}

static double
fill_raw (gpointer data)
{
  Memory *self = data;
  CUdeviceptr address = cug_buffer_get_address (self->buffer);
  double start = bench_now ();

  for (int i = 0; i < N_FILLS; i++)
    RAW (MemsetD32Async, address, 0xA1B2C3D4, self->size / 4, bench.raw_stream);
  RAW (StreamSynchronize, bench.raw_stream);
  return (bench_now () - start) / N_FILLS;
}

static double
upload (gpointer data)
{
  Memory *self = data;
  double start = bench_now ();

  for (guint i = 0; i < self->n_transfers; i++)
    assert_ok (
        cug_buffer_write_data (self->buffer, self->original, self->size, bench.stream, &error));
  return (bench_now () - start) / self->n_transfers;
}

static double
download (gpointer data)
{
  Memory *self = data;
  double start = bench_now ();

  for (guint i = 0; i < self->n_transfers; i++)
    assert_ok (cug_buffer_read_data (self->buffer, self->copy, self->size, bench.stream, &error));
  return (bench_now () - start) / self->n_transfers;
}

static double
transfer_raw (Memory *self, CUdeviceptr destination, CUdeviceptr source)
{
  double start = bench_now ();

  for (guint i = 0; i < self->n_transfers; i++)
    {
      RAW (MemcpyAsync, destination, source, self->size, bench.raw_stream);
      RAW (StreamSynchronize, bench.raw_stream);
    }
  return (bench_now () - start) / self->n_transfers;
}

static double
upload_raw (gpointer data)
{
  Memory *self = data;

  return transfer_raw (self, cug_buffer_get_address (self->buffer),
                       cug_pointer_to_address (self->original));
}

static double
download_raw (gpointer data)
{
  Memory *self = data;

  return transfer_raw (self, cug_pointer_to_address (self->copy),
                       cug_buffer_get_address (self->buffer));
}

/* Each check starts from other contents, since the raw side has been at the buffer too. */
static void
check_fill (Memory *self)
{
  assert_ok (cug_buffer_fill (self->buffer, 0, 1, bench.stream, &error));
  fill (self);
  download (self);
  g_assert_cmpmem (self->copy, self->width, pattern, self->width);
  g_assert_true (memcmp (self->copy, self->copy + self->width, self->size - self->width) == 0);
}

static void
check_transfers (Memory *self)
{
  assert_ok (cug_buffer_fill (self->buffer, 0, 1, bench.stream, &error));
  memset (self->copy, 0, self->size);
  upload (self);
  download (self);
  g_assert_true (memcmp (self->copy, self->original, self->size) == 0);
}

/* No row asks for pinned memory, so all that the driver hands out is staging. */
static __typeof__ (bench.driver->MemHostAlloc) allocate_pinned;
static gsize pinned_bytes;

static CUresult
count_pinned (void **block, size_t size, unsigned flags)
{
  g_atomic_pointer_add (&pinned_bytes, size);
  return allocate_pinned (block, size, flags);
}

gsize
get_pinned_bytes (void)
{
  return pinned_bytes;
}

static double
weigh_staging (gpointer self)
{
  check_transfers (self);
  return (double) pinned_bytes / MIB;
}

/* Sets @memory up when a row first needs it. */
static gboolean
measure (Row row, const char *what, gsize size, Memory **memory, guint width)
{
  g_autofree char *amount = size >= 1024 * MIB ? g_strdup_printf ("%zu GiB", size / MIB / 1024)
                            : size >= MIB      ? g_strdup_printf ("%zu MiB", size / MIB)
                                               : g_strdup_printf ("%zu KiB", size / 1024);
  g_autofree char *name = g_strconcat (what, " ", amount, row.name, NULL);

  if (!table_wants (name))
    return FALSE;

  if (*memory == NULL)
    *memory = memory_new (size);
  (*memory)->width = width;
  row.name = name;
  return table_measure (&row, *memory);
}

static void
measure_transfers (gsize size, Memory **memory)
{
  gboolean is_large = size > MIB;
  Row writes = {
    "", "us", is_large ? 5 : 51, upload, upload_raw, .target = TARGET_FASTER, is_large ? 4 : 1
  };
  Row reads = {
    "", "us", writes.repeats, download, download_raw, .target = TARGET_FASTER, is_large ? 3 : 1
  };
  gboolean wrote = measure (writes, "write", size, memory, 0);

  if (measure (reads, "read", size, memory, 0) || wrote)
    check_transfers (*memory);
}

void
measure_memory (void)
{
  gsize size = bench.on_gpu ? 1024 * MIB : 32 * MIB;
  g_autoptr (Memory) small = NULL, medium = NULL, large = NULL;
  Row staging = { ": staging", "MiB", 1, weigh_staging, .target = TARGET_AT_MOST, 128 };

  if (!bench.is_alone)
    {
      allocate_pinned = bench.driver->MemHostAlloc;
      bench.driver->MemHostAlloc = count_pinned;
    }

  for (guint width = 1; width <= sizeof pattern; width *= 2)
    {
      g_autofree char *detail = g_strdup_printf (", width %u", width);
      Row row = {
        detail, "us", bench.on_gpu ? 21 : 5, fill, fill_raw, .target = TARGET_TIMES, 1.05
      };

      if (measure (row, "fill", size, &large, width))
        check_fill (large);
    }

  measure_transfers (1024, &small);
  measure_transfers (MIB, &medium);
  measure_transfers (size, &large);
  if (!bench.is_alone)
    measure (staging, "write and read", size, &large, 0);
}
