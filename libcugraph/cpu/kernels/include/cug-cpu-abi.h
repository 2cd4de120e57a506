/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the library and a compiled program know of each other. Both include this file. */

#pragma once

/* Counts up with every change here, so that an older image is refused. */
#define CUG_CPU_ABI_VERSION 1

typedef enum
{
  CUG_CPU_WARP_SHUFFLE, /* gives the value of the lane that was asked for */
  CUG_CPU_WARP_BALLOT,  /* gives the lanes whose value is not 0 */
  CUG_CPU_WARP_MATCH,   /* gives the lanes whose value is the caller's */
  CUG_CPU_WARP_ACTIVE,  /* the same, among the lanes that get here without waiting for the caller */
} CugCpuWarpOperation;

/* A running block. A thread is known by its rank in it. */
typedef struct CugCpuBlock CugCpuBlock;
struct CugCpuBlock
{
  unsigned grid[3];
  unsigned size[3];
  unsigned index[3];
  int cooperative;
  void **parameters;

  /* These three let other threads run. A barrier gives the number of true predicates. */
  unsigned (*barrier) (CugCpuBlock *self, unsigned thread, int predicate, int whole_grid);
  unsigned long (*exchange) (CugCpuBlock *self,
                             unsigned thread,
                             CugCpuWarpOperation operation,
                             unsigned mask,
                             unsigned long value,
                             unsigned lane);
  void (*sleep) (CugCpuBlock *self, unsigned thread, unsigned nanoseconds);

  void (*fail) (CugCpuBlock *self, int is_assertion); /* does not return */
  long (*get_time) (void);                            /* in nanoseconds */
  void (*set_conditional) (unsigned long handle, unsigned value);
};

/* Runs the threads from @first on, until all have ended or one that has let others run ends. */
typedef void (*CugCpuEntry) (CugCpuBlock *block, unsigned first);

typedef struct
{
  const char *symbol;
  CugCpuEntry entry;
  const void *signature; /* the words of cug-signature.cuh */
  unsigned shared_memory;
  unsigned max_threads; /* 0 without __launch_bounds__ */
} CugCpuKernelRecord;

typedef struct
{
  const char *symbol;
  const volatile void *address;
  unsigned long size;
} CugCpuVariableRecord;

/* One source file of a program. Each list ends with a NULL symbol. */
typedef struct
{
  const CugCpuKernelRecord *kernels;
  const CugCpuVariableRecord *variables;
  int prints;
} CugCpuUnit;

/* A program's only export, `__cug_get_unit`. NULL past the last one. */
typedef const CugCpuUnit *(*CugCpuGetUnit) (unsigned index);
