/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/operations/cug-cpu-fill-private.h"

#include "cpu/streams/cug-cpu-stream-private.h"

/* A row is filled from its own start, in pieces that stay in the cache. */
#define MAX_PIECE_SIZE (16 * 1024)

CUresult
cug_cpu_fill_prepare (CugCpuOperation *self)
{
  const CUDA_MEMSET_NODE_PARAMS_v2 *fill = &self->parameters.memset;
  guint unit = fill->elementSize;
  CugCpuBlock *block;
  gsize width;

  CUG_CPU_REQUIRE (unit == 1 || unit == 2 || unit == 4);
  CUG_CPU_REQUIRE (fill->dst % unit == 0 && (guint64) fill->value >> (8 * unit) == 0);
  CUG_CPU_REQUIRE (g_size_checked_mul (&width, fill->width, unit));
  CUG_CPU_REQUIRE (fill->height <= 1 || (fill->pitch >= width && fill->pitch % unit == 0));

  self->destination.span.start = fill->dst;
  self->destination.pitch = fill->pitch;
  CUG_CPU_TRY (cug_cpu_operand_resolve (&self->destination, width, fill->height, 1));
  CUG_CPU_REQUIRE (self->destination.kind != CUG_CPU_MEMORY_PAGEABLE);

  block = cug_cpu_block_find (fill->dst);
  CUG_CPU_REQUIRE (block == NULL || cug_cpu_block_is_accessible (block, self->context));
  return CUDA_SUCCESS;
}

static void
fill_row (guint8 *row, gsize size, guint unit, guint32 value)
{
  guint16 half = value;

  /* The host may be watching a single word. */
  if (unit == 4 && size == 4)
    {
      g_atomic_int_set ((guint *) row, value);
      return;
    }

  if (unit == 1 || value == 0)
    {
      memset (row, value, size);
      return;
    }

  memcpy (row, unit == 2 ? (gpointer) &half : (gpointer) &value, unit);
  for (gsize done = unit, piece; done < size; done += piece)
    {
      piece = MIN (MIN (done, size - done), MAX_PIECE_SIZE);
      memcpy (row + done, row, piece);
    }
}

void
cug_cpu_fill_run (const CugCpuOperation *self)
{
  const CUDA_MEMSET_NODE_PARAMS_v2 *fill = &self->parameters.memset;

  for (gsize y = 0; y < fill->height; y++)
    fill_row (cug_address_to_pointer (fill->dst + y * fill->pitch), fill->width * fill->elementSize,
              fill->elementSize, fill->value);
}

static CUresult
submit_fill (CUstream stream,
             CUdeviceptr address,
             gsize pitch,
             guint value,
             guint element_size,
             gsize width,
             gsize height)
{
  CUgraphNodeParams parameters = {
    .type = CU_GRAPH_NODE_TYPE_MEMSET,
    .memset = { .dst = address,
                .pitch = pitch,
                .value = value,
                .elementSize = element_size,
                .width = width,
                .height = height },
  };

  CUG_CPU_TRY (cug_cpu_stream_check_for_work (stream));
  if (width == 0 || height == 0)
    return CUDA_SUCCESS;

  parameters.memset.ctx = stream->context;
  return cug_cpu_submit (stream, &parameters);
}

CUresult
cug_cpu_StreamWriteValue32 (CUstream stream, CUdeviceptr address, cuuint32_t value, guint flags)
{
  const CugCpuBlock *block;

  CUG_CPU_ENTER (CUG_CPU_CALL_LAUNCH);
  block = cug_cpu_block_find (address);
  CUG_CPU_REQUIRE (flags == 0 && block != NULL);
  CUG_CPU_REQUIRE (block->kind != CUG_CPU_MEMORY_PINNED || block->origin != CUG_CPU_ORIGIN_POOL);
  return submit_fill (stream, address, 0, value, sizeof value, 1, 1);
}

/* clang-format off */
#define DEFINE_FILL(bits, Type)                                                                    \
  CUresult                                                                                         \
  cug_cpu_MemsetD##bits##Async (CUdeviceptr address, Type value, size_t width, CUstream stream)    \
  {                                                                                                \
    CUG_CPU_ENTER (CUG_CPU_CALL_LAUNCH);                                                           \
    return submit_fill (stream, address, 0, value, bits / 8, width, 1);                            \
  }

#define DEFINE_PITCHED_FILL(bits, Type)                                                            \
  CUresult                                                                                         \
  cug_cpu_MemsetD2D##bits##Async (CUdeviceptr address, size_t pitch, Type value, size_t width,     \
                                  size_t height, CUstream stream)                                  \
  {                                                                                                \
    CUG_CPU_ENTER (CUG_CPU_CALL_LAUNCH);                                                           \
    return submit_fill (stream, address, pitch, value, bits / 8, width, height);                   \
  }

DEFINE_FILL (8, unsigned char)
DEFINE_FILL (16, unsigned short)
DEFINE_FILL (32, unsigned int)
DEFINE_PITCHED_FILL (8, unsigned char)
DEFINE_PITCHED_FILL (16, unsigned short)
/* clang-format on */
