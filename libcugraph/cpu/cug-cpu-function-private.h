/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-backend-private.h"

/* Where the CPU device's streams and graphs meet the code that runs its kernels. */

#define CUG_CPU_MAX_THREADS_PER_BLOCK 1024
#define CUG_CPU_MAX_BLOCK_DEPTH 64
#define CUG_CPU_MAX_GRID_WIDTH G_MAXINT32
#define CUG_CPU_MAX_GRID_HEIGHT 65535 /* and depth */
#define CUG_CPU_SHARED_MEMORY (48 * 1024)
#define CUG_CPU_SHARED_MEMORY_OPT_IN (227 * 1024)
#define CUG_CPU_WARP_SIZE 32

typedef struct
{
  guint grid[3];
  guint block[3];
  guint shared_memory;
  gboolean cooperative;
} CugCpuShape;

/* What a kernel's cudaGraphSetConditional() calls. */
typedef void (*CugCpuSetConditional) (guint64 handle, guint value);

/* The first offset from @end on at which a kernel's arguments can have @parameter. */
static inline gsize
cug_cpu_align_parameter (const CugParameter *parameter, gsize end)
{
  gsize alignment =
      parameter->kind == CUG_PARAMETER_KIND_POINTER ? parameter->size : parameter->alignment;

  return (end + alignment - 1) / alignment * alignment;
}

/* How many blocks run at once. */
guint cug_cpu_get_multiprocessor_count (void);

/* What the driver answers to a launch of this shape. */
CUresult cug_cpu_function_check_shape (CUfunction function, const CugCpuShape *shape);

/* Runs the whole grid, and returns when it has ended. Several threads may call it at once, and none
 * waits for another's kernel. A trap or a failed assertion gives the driver's fatal error. */
CUresult cug_cpu_function_run (CUfunction function,
                               const CugCpuShape *shape,
                               void **parameters,
                               CugCpuSetConditional set_conditional);

/* Whether @address lies in a global variable of a loaded module, and which range that takes. */
gboolean cug_cpu_find_variable (guint64 address, guint64 *start, gsize *size);

/* A kernel that is part of the library. It is called once for a launch, whatever the shape. */
typedef struct
{
  const char *name;
  guint parameter_sizes[5]; /* ends at the first 0 */
  void (*run) (void **parameters, CugCpuSetConditional set_conditional);
} CugCpuNativeKernel;

/* Ends with a NULL name. Its address is an image that ModuleLoadDataEx takes. */
extern const CugCpuNativeKernel cug_cpu_native_kernels[];
