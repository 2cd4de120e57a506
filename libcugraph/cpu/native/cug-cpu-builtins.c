/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/native/cug-cpu-gemm-private.h"

#define VECTOR_SIZE 16

/* A launch promises no alignment for its parameters. */
#define READ_PARAMETER(variable, index) memcpy (&(variable), parameters[index], sizeof (variable))

static void
run_fill_vectors (void **parameters, CugCpuSetConditional set_conditional)
{
  guint64 address, size, words[2];
  guint8 vector[VECTOR_SIZE];
  guint8 *cursor;

  READ_PARAMETER (address, 0);
  READ_PARAMETER (size, 1);
  READ_PARAMETER (words[0], 2);
  READ_PARAMETER (words[1], 3);
  if (size == 0)
    return;

  /* Rotated to start at the first address, the pattern needs no aligned head. */
  for (gsize i = 0; i < VECTOR_SIZE; i++)
    vector[i] = ((const guint8 *) words)[(address + i) % VECTOR_SIZE];

  for (cursor = cug_address_to_pointer (address); size >= VECTOR_SIZE; size -= VECTOR_SIZE)
    cursor = mempcpy (cursor, vector, VECTOR_SIZE);
  memcpy (cursor, vector, size);
}

static inline void
copy_units (guint64 to, gint64 to_stride, guint64 from, gint64 from_stride, gsize n, gsize unit)
{
  for (gsize i = 0; i < n; i++, to += to_stride, from += from_stride)
    memcpy (cug_address_to_pointer (to), cug_address_to_pointer (from), unit);
}

/* With a constant size, each copy is one instruction instead of a call. */
static void
copy_row (guint64 to, gint64 to_stride, guint64 from, gint64 from_stride, gsize n, gsize unit)
{
  if (unit == 1)
    copy_units (to, to_stride, from, from_stride, n, 1);
  else if (unit == 2)
    copy_units (to, to_stride, from, from_stride, n, 2);
  else if (unit == 4)
    copy_units (to, to_stride, from, from_stride, n, 4);
  else if (unit == 8)
    copy_units (to, to_stride, from, from_stride, n, 8);
  else
    copy_units (to, to_stride, from, from_stride, n, 16);
}

static void
run_copy_strided (void **parameters, CugCpuSetConditional set_conditional)
{
  CugStridedCopy copy;
  guint64 source, row_length;
  guint last;

  READ_PARAMETER (copy, 0);
  source = copy.source != 0 ? copy.source : cug_pointer_to_address (copy.value);
  last = MAX (copy.n_dimensions, 1) - 1;
  row_length = copy.n_dimensions > 0 ? copy.shape[last] : 1;

  for (guint64 done = 0; done < copy.count; done += row_length)
    {
      guint64 to = copy.destination;
      guint64 from = source;
      guint64 rest = done / row_length;

      for (guint i = last; i-- > 0; rest /= copy.shape[i])
        {
          to += rest % copy.shape[i] * copy.destination_strides[i];
          from += rest % copy.shape[i] * copy.source_strides[i];
        }

      copy_row (to, copy.destination_strides[last], from, copy.source_strides[last],
                MIN (row_length, copy.count - done), copy.unit);
    }
}

static void
run_set_condition (void **parameters, CugCpuSetConditional set_conditional)
{
  guint64 handle, address;
  guint32 value;

  READ_PARAMETER (handle, 0);
  READ_PARAMETER (address, 1);
  READ_PARAMETER (value, 2);
  if (address != 0)
    memcpy (&value, cug_address_to_pointer (address), sizeof value);

  set_conditional (handle, value);
}

const CugCpuNativeKernel cug_cpu_native_kernels[] = {
  { .name = "cug_fill_vectors", .parameter_sizes = { 8, 8, 8, 8 }, .run = run_fill_vectors },
  { .name = "cug_copy_strided",
    .parameter_sizes = { sizeof (CugStridedCopy) },
    .run = run_copy_strided },
  { .name = "cug_set_condition", .parameter_sizes = { 8, 8, 4 }, .run = run_set_condition },
  { .name = CUG_CPU_GEMM_NAME, .parameter_sizes = { sizeof (CugGemm) }, .run = cug_cpu_run_gemm },
  { .name = NULL },
};

const CugBuiltinKernel cug_cpu_builtins[CUG_N_BUILTINS] = {
  [CUG_BUILTIN_FILL_VECTORS] = { .image = cug_cpu_native_kernels, .name = "cug_fill_vectors" },
  [CUG_BUILTIN_COPY_STRIDED] = { .image = cug_cpu_native_kernels, .name = "cug_copy_strided" },
  [CUG_BUILTIN_SET_CONDITION] = { .image = cug_cpu_native_kernels, .name = "cug_set_condition" },
};
