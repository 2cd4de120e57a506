/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-scope-private.h"

#include "core/cug-device-private.h"

static CUG_THREAD_LOCAL guint n_user_pushes;

static CUresult
relax_capture_mode (CugScope *self)
{
  CUresult result;

  self->mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  result = self->driver->ThreadExchangeStreamCaptureMode (&self->mode);
  self->relaxed = result == CUDA_SUCCESS;
  return result;
}

gboolean
cug_scope_enter (CugScope *self, CugContext *context, GError **error)
{
  return cug_scope_enter_quickly (self, context, error) &&
         cug_context_check (context, relax_capture_mode (self), "relax the thread's capture mode",
                            error);
}

void
cug_scope_enter_anyway (CugScope *self, CugContext *context)
{
  cug_scope_make_current (self, context);
  relax_capture_mode (self);
}

/**
 * cug_device_push_current:
 * @self: a device
 * @error: return location for an error
 *
 * Makes the device's context current on this thread, until [method@Device.pop_current].
 *
 * No call of this library needs that, but each is slightly quicker when it finds the context
 * current. Code that calls the driver itself does need it.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_device_push_current (CugDevice *self, GError **error)
{
  CugContext *context;

  g_return_val_if_fail (CUG_IS_DEVICE (self), FALSE);

  if ((context = cug_device_resolve (&self, error)) == NULL ||
      !cug_context_check (context, context->driver->CtxPushCurrent (context->handle),
                          "use the device's context", error))
    return FALSE;

  n_user_pushes++;
  return TRUE;
}

/**
 * cug_device_pop_current:
 * @self: a device
 * @error: return location for an error
 *
 * Undoes this thread's last [method@Device.push_current], which must have been for this device.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_device_pop_current (CugDevice *self, GError **error)
{
  CUcontext current = NULL;
  CugContext *context;

  g_return_val_if_fail (CUG_IS_DEVICE (self), FALSE);

  if ((context = cug_device_resolve (&self, error)) == NULL)
    return FALSE;

  context->driver->CtxGetCurrent (&current);
  if (n_user_pushes == 0 || current != context->handle)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The device is not the last that this thread gave to push_current(): pop "
                     "devices in the reverse order of pushing them");

  n_user_pushes--;
  return cug_context_check (context, context->driver->CtxPopCurrent (&current),
                            "restore the thread's context", error);
}
