/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device-private.h"
#include "support/support.h"

/* What the core and memory suites share. Each helper asserts that it succeeded. */

#define KIB ((guint64) 1 << 10)
#define MIB ((guint64) 1 << 20)
#define GIB ((guint64) 1 << 30)

/* The result of a call that takes `&error` and must not set it. */
#define checked(call)                                                                              \
  ({                                                                                               \
    g_autoptr (GError) error = NULL;                                                               \
    __auto_type result_ = (call);                                                                  \
    g_assert_no_error (error);                                                                     \
    result_;                                                                                       \
  })

/* A shape or strides, and their number. */
#define DIMENSIONS(...)                                                                            \
  (const gint64[]){ __VA_ARGS__ }, (sizeof ((const gint64[]){ __VA_ARGS__ }) / sizeof (gint64))

/* A resource of the test device, with construct properties. */
#define try_resource(type, ...)                                                                    \
  g_initable_new (CUG_TYPE_##type##_MEMORY_RESOURCE, NULL, &error, "device", test_get_device (),   \
                  __VA_ARGS__ __VA_OPT__ (, ) NULL)
#define new_resource(...) checked (try_resource (__VA_ARGS__))

/* Calls the driver as another library would, in the context that is current. */
#define call_driver(call)                                                                          \
  g_assert_cmpint (test_get_device ()->context->driver->call, ==, CUDA_SUCCESS)

void push_context (void);
void pop_context (void);
CUcontext get_current_context (void);

CugBuffer *allocate_from (gpointer resource, guint64 size);
CugBuffer *slice_of (CugBuffer *buffer, guint64 offset, guint64 size);
GBytes *new_random_bytes (gsize size);
void write_now (CugBuffer *buffer, gconstpointer data, gsize size);
void assert_contents (CugBuffer *buffer, gconstpointer expected, gsize size);
void wait_for (CugStream *stream);

/* Ends a capture, and runs its graph once. */
void run_capture (CugGraphBuilder *builder);

/* Counts what comes from the default resource. */
CugMemoryResource *new_tracker (void);
/* Releases what can go without waiting, and tells how many bytes are left. */
guint64 count_live_bytes (CugMemoryResource *tracker);

/* Keeps @stream busy until the gate is opened. */
TestGate *hold_stream (CugStream *stream);

/* Adds one to an int, as a callback or a destroy function. */
void count_call (gpointer counter);

/* A GAsyncReadyCallback that stores its result in @slot, and a main loop that runs until it has. */
void store_result (GObject *source, GAsyncResult *result, gpointer slot);
GAsyncResult *await_result (GAsyncResult **slot);
void dispatch_pending (void);

void run_on_thread (GThreadFunc func, gpointer data);

/* Runs the test again in a process that has not opened a device, and asserts that it passes without
 * output. Returns TRUE there. */
gboolean enter_subprocess (void);
