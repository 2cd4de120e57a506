/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the driver tells of a kernel, and which launches it takes. */

#include "cpu/kernels/cug-cpu-module-private.h"

/* A multiprocessor is a core. Its limits are an H100's, but for the number of blocks: in a
 * cooperative launch, each is a thread of the host. */
#define MAX_RESIDENT_THREADS 2048
#define MAX_RESIDENT_BLOCKS 8

/* A kernel on the host has no count of registers, but callers divide by that count. */
#define NOMINAL_REGISTERS 32

static guint
count_resident_blocks (CUfunction function, guint n_threads, gsize dynamic_shared_memory)
{
  guint n_warps = (n_threads + CUG_CPU_WARP_SIZE - 1) / CUG_CPU_WARP_SIZE;
  gsize shared_memory = function->static_shared_memory + dynamic_shared_memory;

  if (n_threads > function->max_threads ||
      dynamic_shared_memory > (gsize) g_atomic_int_get (&function->max_dynamic_shared_memory))
    return 0;

  return MIN (MIN (MAX_RESIDENT_BLOCKS, MAX_RESIDENT_THREADS / CUG_CPU_WARP_SIZE / n_warps),
              CUG_CPU_SHARED_MEMORY_OPT_IN / MAX (shared_memory, 1));
}

CUresult
cug_cpu_function_check_shape (CUfunction function, const CugCpuShape *shape)
{
  static const guint max_grid[] = { CUG_CPU_MAX_GRID_WIDTH, CUG_CPU_MAX_GRID_HEIGHT,
                                    CUG_CPU_MAX_GRID_HEIGHT };
  static const guint max_block[] = { CUG_CPU_MAX_THREADS_PER_BLOCK, CUG_CPU_MAX_THREADS_PER_BLOCK,
                                     CUG_CPU_MAX_BLOCK_DEPTH };
  guint64 n_blocks = 1;
  guint n_threads = 1;
  guint n_resident;

  if (function == NULL)
    return CUDA_ERROR_INVALID_HANDLE;

  for (int axis = 0; axis < 3; axis++)
    {
      if (shape->grid[axis] == 0 || shape->grid[axis] > max_grid[axis] || shape->block[axis] == 0 ||
          shape->block[axis] > max_block[axis])
        return CUDA_ERROR_INVALID_VALUE;

      n_blocks *= shape->grid[axis];
      n_threads *= shape->block[axis];
    }

  n_resident = count_resident_blocks (function, n_threads, shape->shared_memory);
  if (n_resident == 0)
    return CUDA_ERROR_INVALID_VALUE;

  if (shape->cooperative && n_blocks > (guint64) n_resident * cug_cpu_get_multiprocessor_count ())
    return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;

  return CUDA_SUCCESS;
}

CUresult
cug_cpu_FuncLoad (CUfunction function)
{
  return function != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult
cug_cpu_FuncGetName (const char **name, CUfunction function)
{
  if (name == NULL || function == NULL)
    return CUDA_ERROR_INVALID_VALUE;

  *name = function->symbol;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_FuncGetParamInfo (CUfunction function, size_t index, size_t *offset, size_t *size)
{
  gsize start = 0;
  gsize end = 0;

  if (function == NULL)
    return CUDA_ERROR_INVALID_HANDLE;
  if (index >= function->parameters->len)
    return CUDA_ERROR_INVALID_VALUE;

  for (gsize i = 0; i <= index; i++)
    {
      const CugParameter *parameter = &g_array_index (function->parameters, CugParameter, i);

      start = cug_cpu_align_parameter (parameter, end);
      end = start + parameter->size;
    }

  if (offset != NULL)
    *offset = start;
  if (size != NULL)
    *size = end - start;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_FuncGetAttribute (int *value, CUfunction_attribute attribute, CUfunction function)
{
  if (function == NULL)
    return CUDA_ERROR_INVALID_HANDLE;
  if (value == NULL || (guint) attribute >= CU_FUNC_ATTRIBUTE_MAX)
    return CUDA_ERROR_INVALID_VALUE;

  switch (attribute)
    {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      *value = function->max_threads;
      break;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      *value = function->static_shared_memory;
      break;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      *value = g_atomic_int_get (&function->max_dynamic_shared_memory);
      break;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      *value = g_atomic_int_get (&function->carveout);
      break;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      *value = NOMINAL_REGISTERS;
      break;
    default:
      *value = 0;
    }

  return CUDA_SUCCESS;
}

CUresult
cug_cpu_FuncSetAttribute (CUfunction function, CUfunction_attribute attribute, int value)
{
  if (function == NULL)
    return CUDA_ERROR_INVALID_HANDLE;

  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
      value + function->static_shared_memory <= CUG_CPU_SHARED_MEMORY_OPT_IN)
    g_atomic_int_set (&function->max_dynamic_shared_memory, value);
  else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 &&
           value <= 100)
    g_atomic_int_set (&function->carveout, value);
  else
    return CUDA_ERROR_INVALID_VALUE;

  return CUDA_SUCCESS;
}

CUresult
cug_cpu_OccupancyMaxActiveBlocksPerMultiprocessor (int *n_blocks,
                                                   CUfunction function,
                                                   int block_size,
                                                   size_t dynamic_shared_memory)
{
  if (function == NULL)
    return CUDA_ERROR_INVALID_HANDLE;
  if (n_blocks == NULL || block_size <= 0)
    return CUDA_ERROR_INVALID_VALUE;

  *n_blocks = count_resident_blocks (function, block_size, dynamic_shared_memory);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_OccupancyMaxPotentialBlockSize (int *grid_size,
                                        int *block_size,
                                        CUfunction function,
                                        CUoccupancyB2DSize get_shared_memory,
                                        size_t dynamic_shared_memory,
                                        int limit)
{
  guint most_threads = 0;
  guint size;

  if (function == NULL)
    return CUDA_ERROR_INVALID_HANDLE;
  if (grid_size == NULL || block_size == NULL || limit < 0)
    return CUDA_ERROR_INVALID_VALUE;

  *grid_size = *block_size = 0;
  size = limit > 0 ? MIN ((guint) limit, function->max_threads) : function->max_threads;
  for (; size > 0; size = (size - 1) / CUG_CPU_WARP_SIZE * CUG_CPU_WARP_SIZE)
    {
      guint n_blocks = count_resident_blocks (
          function, size, get_shared_memory ? get_shared_memory (size) : dynamic_shared_memory);

      if (n_blocks * size > most_threads)
        {
          most_threads = n_blocks * size;
          *grid_size = n_blocks * cug_cpu_get_multiprocessor_count ();
          *block_size = size;
        }
    }

  return CUDA_SUCCESS;
}
