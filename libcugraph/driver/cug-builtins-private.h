/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* Kernels that every back end brings along, so that they need no compiler. Each loops over its
 * grid, so any one-dimensional launch configuration gives the same result. */
typedef enum
{
  /* cug_fill_vectors (guint64 address, guint64 size, guint64 low, guint64 high)
   * Stores byte `a % 16` of the 16 bytes (low, high) at each address `a` of the range. */
  CUG_BUILTIN_FILL_VECTORS,

  /* cug_copy_strided (CugStridedCopy copy) */
  CUG_BUILTIN_COPY_STRIDED,

  /* cug_set_condition (guint64 handle, guint64 address, guint32 value)
   * Sets a conditional handle to the 32 bits at @address, or to @value if that is 0. */
  CUG_BUILTIN_SET_CONDITION,

  CUG_N_BUILTINS
} CugBuiltin;

typedef struct
{
  gconstpointer image; /* for ModuleLoadDataEx; neighbours may share one */
  const char *name;
} CugBuiltinKernel;

/* A view's eight dimensions, and one more to split an element into units. */
#define CUG_STRIDED_COPY_DIMENSIONS 9

/* Moves @count units of @unit bytes (1, 2, 4, 8 or 16), each aligned to its size. The last
 * dimension runs fastest, and strides are in bytes. If @source is 0 the units come from @value. */
typedef struct
{
  _Alignas(16) guint8 value[64];
  guint64 destination;
  guint64 source;
  guint64 count;
  guint32 unit;
  guint32 n_dimensions;
  guint64 shape[CUG_STRIDED_COPY_DIMENSIONS];
  gint64 destination_strides[CUG_STRIDED_COPY_DIMENSIONS];
  gint64 source_strides[CUG_STRIDED_COPY_DIMENSIONS];
} CugStridedCopy;

extern const CugBuiltinKernel cug_cuda_builtins[CUG_N_BUILTINS];
