/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-lifetime-private.h"
#include "core/cug-thread-private.h"
#include "driver/cug-backend-private.h"

typedef struct _CugFence CugFence;

/* A driver context and all that we keep for it. Lifetimes hold it, never the CugDevice, so that
 * queued releases form no cycle with their device. */
struct _CugContext
{
  CugLifetime lifetime;
  const CugBackend *backend;
  const CugDriver *driver;
  CUcontext handle;
  CUdevice device;
  GError *loss; /* the first fatal error; atomic */

  /* Whether every device can use unified memory while the host does. One that cannot restricts all. */
  gboolean all_concurrent;

  CUstream service; /* always idle: for pool calls, which must name a stream */
  CUdeviceptr sink; /* a word that nothing reads */
  CUfunction builtins[CUG_N_BUILTINS];
  CUmodule builtin_modules[CUG_N_BUILTINS];
  CUresult builtin_results[CUG_N_BUILTINS];

  GMutex lock;
  GQueue timelines; /* those not yet released */
  GPtrArray *caches;

  CugFence *spare_fences;     /* see cug-fence.c */
  CugLifetime *awaiting_idle; /* see cug-releases.c */
};

/* @wrapped says that the handle is someone else's, so that the context may be dropped. */
CugContext *
cug_context_new (const CugBackend *backend, CUcontext handle, gboolean wrapped, GError **error);

void cug_context_foreach_wrapped (GFunc func, gpointer data);

int cug_context_get_attribute (CugContext *self, CUdevice_attribute attribute);

/* Where a pool of pinned memory is, if the caller does not mind. */
CUmemLocation cug_context_get_pinned_location (CugContext *self);

CUfunction cug_context_get_builtin (CugContext *self, CugBuiltin builtin, GError **error);

/* Both lists are weak: a member removes itself when it is released. */
void cug_context_add_timeline (CugContext *self, CugTimeline *timeline);
void cug_context_remove_timeline (CugContext *self, CugTimeline *timeline);
void cug_context_add_cache (CugContext *self, gpointer lifetime);
void cug_context_remove_cache (CugContext *self, gpointer lifetime);

void cug_context_shed_caches (CugContext *self, gboolean out_of_memory);

/* Returns references. */
GPtrArray *cug_context_list_timelines (CugContext *self);

/* These cover the work that we enqueued, and leave captures alone. */
gboolean cug_context_is_idle (CugContext *self);
gboolean cug_context_wait (CugContext *self, GError **error);

__attribute__ ((cold)) gboolean
cug_context_fail (CugContext *self, CUresult result, const char *action, GError **error);

/* Turns the result of a driver call into a GError. @action completes "Cannot …". */
static inline gboolean
cug_context_check (CugContext *self, CUresult result, const char *action, GError **error)
{
  return G_LIKELY (result == CUDA_SUCCESS) || cug_context_fail (self, result, action, error);
}

static inline gboolean
cug_context_is_lost (CugContext *self)
{
  return g_atomic_pointer_get (&self->loss) != NULL;
}

static inline gboolean
cug_context_check_alive (CugContext *self, GError **error)
{
  if (G_LIKELY (!cug_context_is_lost (self)))
    return TRUE;

  g_propagate_error (error, g_error_copy (self->loss));
  return FALSE;
}

/* Makes a context current until the end of the block, and then restores the caller's. */
typedef struct
{
  const CugDriver *driver;
  gboolean pushed;
  gboolean relaxed;
  CUstreamCaptureMode mode;
} CugScope;

static inline CUresult
cug_scope_make_current (CugScope *self, CugContext *context)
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

/* For calls that only enqueue: it leaves the thread's capture mode alone. */
static inline gboolean
cug_scope_enter_quickly (CugScope *self, CugContext *context, GError **error)
{
  return cug_thread_check (error) && cug_context_check_alive (context, error) &&
         cug_context_check (context, cug_scope_make_current (self, context),
                            "use the device's context", error);
}

/* For all other calls. It relaxes the thread's capture mode, or they would break a strict capture. */
gboolean cug_scope_enter (CugScope *self, CugContext *context, GError **error);

/* As cug_scope_enter(), but for clean-up: it checks nothing, and goes on after the device is lost. */
void cug_scope_enter_anyway (CugScope *self, CugContext *context);

static inline void
cug_scope_leave (CugScope *self)
{
  CUcontext popped;

  if (self->relaxed)
    self->driver->ThreadExchangeStreamCaptureMode (&self->mode);
  if (self->pushed)
    self->driver->CtxPopCurrent (&popped);
  self->relaxed = FALSE;
  self->pushed = FALSE;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugScope, cug_scope_leave)
