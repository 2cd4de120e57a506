/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <pthread.h>

#include "core/cug-context-private.h"

static gboolean forked;
static CUG_THREAD_LOCAL gboolean inside_callback;

static void
note_fork (void)
{
  forked = TRUE;
}

void
cug_process_watch_forks (void)
{
  static gsize once;

  if (g_once_init_enter (&once))
    {
      pthread_atfork (NULL, NULL, note_fork);
      g_once_init_leave (&once, 1);
    }
}

void
cug_thread_set_in_callback (gboolean in_callback)
{
  inside_callback = in_callback;
}

gboolean
cug_thread_check (GError **error)
{
  if (G_UNLIKELY (forked))
    return cug_fail (error, FORKED,
                     "A device cannot be used in a child of fork(): fork before opening one, or "
                     "start a new program");
  if (G_UNLIKELY (inside_callback))
    return cug_fail (
        error, NOT_SUPPORTED,
        "An inline callback cannot call the library: add it with the main-context mode instead");

  return TRUE;
}

static CUresult
make_current (CugScope *self, CugContext *context)
{
  CUcontext current = NULL;
  CUresult result;

  self->driver = context->driver;
  self->driver->CtxGetCurrent (&current);
  if (current == context->handle)
    return CUDA_SUCCESS;

  result = self->driver->CtxPushCurrent (context->handle);
  self->pushed = result == CUDA_SUCCESS;
  return result;
}

static CUresult
relax (CugScope *self)
{
  CUresult result;

  self->mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  result = self->driver->ThreadExchangeStreamCaptureMode (&self->mode);
  self->relaxed = result == CUDA_SUCCESS;
  return result;
}

gboolean
cug_scope_enter_quickly (CugScope *self, CugContext *context, GError **error)
{
  if (!cug_thread_check (error))
    return FALSE;

  if (G_UNLIKELY (cug_context_is_lost (context)))
    {
      g_propagate_error (error, g_error_copy (context->loss));
      return FALSE;
    }

  return cug_context_check (context, make_current (self, context), "use the device's context",
                            error);
}

gboolean
cug_scope_enter (CugScope *self, CugContext *context, GError **error)
{
  return cug_scope_enter_quickly (self, context, error) &&
         cug_context_check (context, relax (self), "relax the thread's capture mode", error);
}

void
cug_scope_enter_anyway (CugScope *self, CugContext *context)
{
  make_current (self, context);
  relax (self);
}
