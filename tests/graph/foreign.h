/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device-private.h"
#include "fixture.h"

/* Plays another library: calls the device's driver with its context current, and gives the result. */
#define try_foreign(call)                                                                          \
  G_GNUC_EXTENSION ({                                                                              \
    CugContext *context_ = test_get_device ()->context;                                            \
    CUcontext popped_;                                                                             \
    CUresult status_;                                                                              \
    context_->driver->CtxPushCurrent (context_->handle);                                           \
    status_ = context_->driver->call;                                                              \
    context_->driver->CtxPopCurrent (&popped_);                                                    \
    status_;                                                                                       \
  })

#define foreign(call) g_assert_cmpint (try_foreign (call), ==, CUDA_SUCCESS)

static inline CUstream
get_handle (gpointer stream)
{
  return cug_address_to_pointer (checked (cug_stream_get_handle (stream, &error)));
}

static inline void
foreign_append (CUstream stream, guint64 log, int digit)
{
  g_autoptr (CugKernel) append = get_kernel ("append");
  CUfunction function = cug_address_to_pointer (checked (cug_kernel_get_handle (append, &error)));
  void *parameters[] = { &log, &digit };

  foreign (LaunchKernel (function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL));
}

static inline void
foreign_wait (CUstream waiter, CUstream other)
{
  CUevent event;

  foreign (EventCreate (&event, CU_EVENT_DISABLE_TIMING));
  foreign (EventRecord (event, other));
  foreign (StreamWaitEvent (waiter, event, 0));
  foreign (EventDestroy (event));
}

static inline void
append_with_attribute (CUstream stream, CugBuffer *log, int digit, CUlaunchAttribute attribute)
{
  g_autoptr (CugKernel) append = get_kernel ("append");
  CUfunction function = cug_address_to_pointer (checked (cug_kernel_get_handle (append, &error)));
  CUlaunchConfig config = { 1, 1, 1, 1, 1, 1, 0, stream, &attribute, 1 };
  guint64 address = cug_buffer_get_address (log);
  void *parameters[] = { &address, &digit };

  foreign (LaunchKernelEx (&config, function, parameters, NULL));
}
