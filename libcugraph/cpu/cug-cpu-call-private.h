/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <pthread.h>

#include "cpu/cug-cpu-backend-private.h"
#include "cpu/cug-cpu-debug-private.h"

/* One lock guards all of the CPU driver's state. Each driver function holds it, and so does each
 * stream's worker except while it runs an operation. Internal functions expect it to be held, and
 * those that wait let go of it meanwhile. */
void cug_cpu_lock (void);
void cug_cpu_unlock (void);

/* A condition variable for that lock. Waiting may end early, so it belongs in a loop. */
typedef struct
{
  pthread_cond_t condition;
  guint generation;
} CugCpuSignal;

#define CUG_CPU_SIGNAL_INIT ((CugCpuSignal){ .condition = PTHREAD_COND_INITIALIZER })

/* A deadline is a monotonic time in microseconds. This one never comes. */
#define CUG_CPU_NO_DEADLINE G_MAXINT64

void cug_cpu_signal_wait (CugCpuSignal *self);
void cug_cpu_signal_wait_until (CugCpuSignal *self, gint64 deadline);
void cug_cpu_signal_emit (CugCpuSignal *self);

typedef enum
{
  CUG_CPU_CALL_PLAIN = 0,
  CUG_CPU_CALL_CONTEXT = 1 << 0, /* needs a current context */
  CUG_CPU_CALL_HEALTHY = 1 << 1, /* and one that has not faulted */
  CUG_CPU_CALL_UNSAFE = 1 << 2,  /* breaks strict captures */
  CUG_CPU_CALL_LAUNCH = 1 << 3,  /* is held up by a thread that waits to free memory */
} CugCpuCallFlags;

typedef const char *CugCpuCall;

CugCpuCall cug_cpu_call_begin (const char *function);
CUresult cug_cpu_call_check (CugCpuCallFlags flags);

static inline void
cug_cpu_call_end (CugCpuCall *call)
{
  cug_cpu_unlock ();
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugCpuCall, cug_cpu_call_end)

#define CUG_CPU_TRY(expression)                                                                    \
  G_STMT_START                                                                                     \
  {                                                                                                \
    CUresult tried = (expression);                                                                 \
    if (tried != CUDA_SUCCESS)                                                                     \
      return tried;                                                                                \
  }                                                                                                \
  G_STMT_END

#define CUG_CPU_REQUIRE(condition)                                                                 \
  CUG_CPU_TRY ((condition) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)

/* Checks the reserved part of a caller's struct. */
static inline gboolean
cug_cpu_is_zero (gconstpointer data, gsize size)
{
  for (gsize i = 0; i < size; i++)
    if (((const guint8 *) data)[i] != 0)
      return FALSE;

  return TRUE;
}

/* Opens each driver function, and holds the lock until it returns. */
#define CUG_CPU_ENTER(flags)                                                                       \
  G_GNUC_UNUSED g_auto (CugCpuCall) entered = cug_cpu_call_begin (__func__);                       \
  CUG_CPU_TRY (cug_cpu_call_check (flags))

/* Bracket a caller's function on a worker: the lock is free, and driver calls are refused. */
void cug_cpu_begin_host_function (void);
void cug_cpu_end_host_function (void);

/* Returns @result. In strict mode, reports that the current call @reason. */
CUresult cug_cpu_forbid (CUresult result, const char *reason);

void cug_cpu_read_debug_settings (void);
guint cug_cpu_get_random (guint limit);

/* A number that is not 0 and never repeats. */
guint64 cug_cpu_next_id (void);

/* Handles are pointers. Each is listed while callers may use it, so a dead one is never followed. */
typedef enum
{
  CUG_CPU_HANDLE_CONTEXT,
  CUG_CPU_HANDLE_STREAM,
  CUG_CPU_HANDLE_EVENT,
  CUG_CPU_HANDLE_POOL,
  CUG_CPU_HANDLE_PHYSICAL_MEMORY,
  CUG_CPU_HANDLE_GRAPH,
  CUG_CPU_HANDLE_NODE,
  CUG_CPU_HANDLE_CONDITION,
  CUG_CPU_HANDLE_USER_OBJECT,
  CUG_CPU_HANDLE_EXECUTABLE,
  CUG_CPU_N_HANDLE_KINDS
} CugCpuHandleKind;

void cug_cpu_handle_add (CugCpuHandleKind kind, gpointer handle);
void cug_cpu_handle_remove (CugCpuHandleKind kind, gpointer handle);
gboolean cug_cpu_handle_is_live (CugCpuHandleKind kind, gconstpointer handle);
CUresult cug_cpu_handle_check (CugCpuHandleKind kind, gconstpointer handle);
guint cug_cpu_count_handles (CugCpuHandleKind kind);
GList *cug_cpu_list_handles (CugCpuHandleKind kind);

#define CUG_CPU_CHECK_HANDLE(kind, handle)                                                         \
  CUG_CPU_TRY (cug_cpu_handle_check (CUG_CPU_HANDLE_##kind, handle))
