/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/cug-cpu-call-private.h"

#include "cpu/cug-cpu-context-private.h"
#include "cpu/streams/cug-cpu-capture-private.h"

/* Waking a thread that sleeps takes longer than most operations do. */
#define SPIN_MICROSECONDS 20

/* POSIX's lock rather than GLib's, which ThreadSanitizer cannot see. */
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
#else
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
#endif

static GHashTable *handles[CUG_CPU_N_HANDLE_KINDS];
static CugCpuDebugFlags debug_flags;
static GRand *generator;

static _Thread_local const char *current_function;
static _Thread_local gboolean in_host_function;

void
cug_cpu_lock (void)
{
  pthread_mutex_lock (&lock);
}

void
cug_cpu_unlock (void)
{
  pthread_mutex_unlock (&lock);
}

static void
sleep_until (CugCpuSignal *self, gint64 deadline)
{
  gint64 real_time = g_get_real_time () + (deadline - g_get_monotonic_time ());
  struct timespec end = { .tv_sec = real_time / G_USEC_PER_SEC,
                          .tv_nsec = real_time % G_USEC_PER_SEC * 1000 };

  pthread_cond_timedwait (&self->condition, &lock, &end);
}

void
cug_cpu_signal_wait_until (CugCpuSignal *self, gint64 deadline)
{
  guint generation = self->generation;
  gint64 end_of_spin = g_get_monotonic_time () + SPIN_MICROSECONDS;

  cug_cpu_unlock ();
  while (g_atomic_int_get (&self->generation) == (int) generation &&
         g_get_monotonic_time () < end_of_spin)
    continue;
  cug_cpu_lock ();

  if (self->generation != generation)
    return;

  if (deadline == CUG_CPU_NO_DEADLINE)
    pthread_cond_wait (&self->condition, &lock);
  else
    sleep_until (self, deadline);
}

void
cug_cpu_signal_wait (CugCpuSignal *self)
{
  cug_cpu_signal_wait_until (self, CUG_CPU_NO_DEADLINE);
}

void
cug_cpu_signal_emit (CugCpuSignal *self)
{
  g_atomic_int_inc (&self->generation);
  pthread_cond_broadcast (&self->condition);
}

CugCpuCall
cug_cpu_call_begin (const char *function)
{
  cug_cpu_lock ();
  current_function = function;
  return function;
}

CUresult
cug_cpu_call_check (CugCpuCallFlags flags)
{
  CUcontext context = cug_cpu_context_get_current ();

  if (in_host_function)
    return cug_cpu_forbid (CUDA_ERROR_NOT_PERMITTED, "was called in a host function");

  if (flags & (CUG_CPU_CALL_CONTEXT | CUG_CPU_CALL_HEALTHY | CUG_CPU_CALL_LAUNCH))
    {
      if (context == NULL)
        return cug_cpu_forbid (CUDA_ERROR_INVALID_CONTEXT, "was called with no current context");
      if (context->error == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return cug_cpu_forbid (context->error, "was called in a destroyed context");
    }

  while ((flags & CUG_CPU_CALL_LAUNCH) && context->n_freeing > 0)
    cug_cpu_signal_wait (&context->freed);

  if (flags & (CUG_CPU_CALL_HEALTHY | CUG_CPU_CALL_LAUNCH))
    CUG_CPU_TRY (context->error);

  return flags & CUG_CPU_CALL_UNSAFE ? cug_cpu_check_unsafe_call () : CUDA_SUCCESS;
}

void
cug_cpu_begin_host_function (void)
{
  in_host_function = TRUE;
  cug_cpu_unlock ();
}

void
cug_cpu_end_host_function (void)
{
  cug_cpu_lock ();
  in_host_function = FALSE;
}

CUresult
cug_cpu_forbid (CUresult result, const char *reason)
{
  const char *name = current_function;

  if (!cug_cpu_is_debugging (CUG_CPU_DEBUG_FORBIDDEN))
    return result;

  if (g_str_has_prefix (name, "cug_cpu_"))
    g_critical ("Forbidden call: cu%s %s", name + strlen ("cug_cpu_"), reason);
  else
    g_critical ("Forbidden call: %s %s", name, reason);
  return result;
}

void
cug_cpu_read_debug_settings (void)
{
  static const GDebugKey keys[] = {
    { "poison", CUG_CPU_DEBUG_POISON },
    { "kernels", CUG_CPU_DEBUG_KERNELS },
    { "forbidden", CUG_CPU_DEBUG_FORBIDDEN },
    { "delay", CUG_CPU_DEBUG_DELAY },
  };
  const char *seed = g_getenv ("CUG_CPU_SEED");

  debug_flags = g_parse_debug_string (g_getenv ("CUG_CPU_DEBUG"), keys, G_N_ELEMENTS (keys));
  generator = g_rand_new_with_seed (seed != NULL ? g_ascii_strtoull (seed, NULL, 10) : 0);
}

gboolean
cug_cpu_is_debugging (CugCpuDebugFlags flag)
{
  return (debug_flags & flag) != 0;
}

guint
cug_cpu_get_random (guint limit)
{
  return g_rand_int_range (generator, 0, limit);
}

guint64
cug_cpu_next_id (void)
{
  static guint64 last;

  return ++last;
}

static GHashTable *
get_handles (CugCpuHandleKind kind)
{
  if (handles[kind] == NULL)
    handles[kind] = g_hash_table_new (NULL, NULL);
  return handles[kind];
}

void
cug_cpu_handle_add (CugCpuHandleKind kind, gpointer handle)
{
  g_hash_table_add (get_handles (kind), handle);
}

void
cug_cpu_handle_remove (CugCpuHandleKind kind, gpointer handle)
{
  g_hash_table_remove (get_handles (kind), handle);
}

gboolean
cug_cpu_handle_is_live (CugCpuHandleKind kind, gconstpointer handle)
{
  return g_hash_table_contains (get_handles (kind), handle);
}

CUresult
cug_cpu_handle_check (CugCpuHandleKind kind, gconstpointer handle)
{
  CUresult result = CUDA_ERROR_INVALID_VALUE;

  if (cug_cpu_handle_is_live (kind, handle))
    return CUDA_SUCCESS;

  if (kind == CUG_CPU_HANDLE_CONTEXT)
    result = CUDA_ERROR_INVALID_CONTEXT;
  else if (kind == CUG_CPU_HANDLE_STREAM || kind == CUG_CPU_HANDLE_EVENT)
    result = CUDA_ERROR_INVALID_HANDLE;

  return cug_cpu_forbid (result, "was given a null or dead handle");
}

guint
cug_cpu_count_handles (CugCpuHandleKind kind)
{
  return g_hash_table_size (get_handles (kind));
}

GList *
cug_cpu_list_handles (CugCpuHandleKind kind)
{
  return g_hash_table_get_keys (get_handles (kind));
}
