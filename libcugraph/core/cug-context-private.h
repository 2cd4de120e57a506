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
