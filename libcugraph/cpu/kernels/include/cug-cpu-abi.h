/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the library and a compiled program know of each other. Both include this file. */

#pragma once

/* Counts up with every change here, so that an older image is refused. */
#define CUG_CPU_ABI_VERSION 3

typedef enum
{
  CUG_CPU_WARP_SHUFFLE, /* gives the value of the lane that was asked for */
  CUG_CPU_WARP_BALLOT,  /* gives the lanes whose value is not 0 */
  CUG_CPU_WARP_MATCH,   /* gives the lanes whose value is the caller's */
  CUG_CPU_WARP_ACTIVE,  /* the same, among the lanes that get here without waiting for the caller */
} CugCpuWarpOperation;

/* What a watched kernel is about to do: see cug-cpu-hooks.cuh. */
typedef enum
{
  CUG_CPU_NOTICE_READ,
  CUG_CPU_NOTICE_WRITE,
  CUG_CPU_NOTICE_VOLATILE_READ,
  CUG_CPU_NOTICE_VOLATILE_WRITE,
  CUG_CPU_NOTICE_ATOMIC,
  CUG_CPU_NOTICE_BRANCH,
  CUG_CPU_NOTICE_CALL,
  CUG_CPU_NOTICE_ALLOCATION,
  CUG_CPU_NOTICE_RELEASE,
  CUG_CPU_NOTICE_MISALIGNMENT,

  /* For these, the address is the name of a source file, and the size is a line in it. */
  CUG_CPU_NOTICE_DIVISION,
  CUG_CPU_NOTICE_DIVISION_OVERFLOW,
  CUG_CPU_NOTICE_WIDE_SHIFT,
  CUG_CPU_NOTICE_CONVERSION,
} CugCpuNoticeKind;

typedef struct
{
  CugCpuNoticeKind kind;
  unsigned thread;
  const volatile void *address;
  unsigned long size;
  const void *code;  /* where the kernel is */
  const void *frame; /* and how far down its stack */
} CugCpuNotice;

/* A running block. A thread is known by its rank in it. */
typedef struct CugCpuThreadBlock CugCpuThreadBlock;
struct CugCpuThreadBlock
{
  unsigned grid[3];
  unsigned size[3];
  unsigned index[3];
  int cooperative;
  void **parameters;

  /* These three let other threads run. A barrier gives the number of true predicates. */
  unsigned (*barrier) (CugCpuThreadBlock *self, unsigned thread, int predicate, int whole_grid);
  unsigned long (*exchange) (CugCpuThreadBlock *self,
                             unsigned thread,
                             CugCpuWarpOperation operation,
                             unsigned mask,
                             unsigned long value,
                             unsigned lane);
  void (*sleep) (CugCpuThreadBlock *self, unsigned thread, unsigned nanoseconds);

  /* Returns whether other threads have run. */
  int (*notify) (CugCpuThreadBlock *self, const CugCpuNotice *notice);

  /* These two do not return. A reason is a sentence. */
  void (*fail) (CugCpuThreadBlock *self, unsigned thread, int is_assertion);
  void (*refuse) (CugCpuThreadBlock *self, const char *reason);

  long (*get_time) (void); /* in nanoseconds */
  void (*set_conditional) (unsigned long handle, unsigned value);
};

/* Runs the threads from @first on, until all have ended or one that has let others run ends. */
typedef void (*CugCpuEntry) (CugCpuThreadBlock *block, unsigned first);

typedef struct
{
  const char *symbol;
  CugCpuEntry entry;
  const void *signature; /* the words of cug-signature.cuh */
  unsigned shared_memory;
  unsigned max_threads;               /* 0 without __launch_bounds__ */
  int runs_in_step;                   /* its warps do, since it may access volatile memory */
  void *(*get_dynamic_shared) (void); /* NULL if the program has none */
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
  int is_strict;
} CugCpuUnit;

/* A program's only export, `__cug_get_unit`. NULL past the last one. */
typedef const CugCpuUnit *(*CugCpuGetUnit) (unsigned index);
