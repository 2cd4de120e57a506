/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-context-private.h"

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

/* For calls that only enqueue. */
static inline gboolean
cug_scope_enter_quickly (CugScope *self, CugContext *context, GError **error)
{
  return cug_thread_check (error) && cug_context_check_alive (context, error) &&
         cug_context_check (context, cug_scope_make_current (self, context),
                            "use the device's context", error);
}

/* Also relaxes the thread's capture mode, without which most other calls break a strict capture. */
gboolean cug_scope_enter (CugScope *self, CugContext *context, GError **error);

/* The same for clean-up, which goes on after the device is lost. */
void cug_scope_enter_anyway (CugScope *self, CugContext *context);

static inline void
cug_scope_leave (CugScope *self)
{
  CUcontext popped;

  if (self->relaxed)
    self->driver->ThreadExchangeStreamCaptureMode (&self->mode);
  if (self->pushed)
    self->driver->CtxPopCurrent (&popped);
  self->relaxed = self->pushed = FALSE;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugScope, cug_scope_leave)
