/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device-private.h"
#include "support/support.h"

/* What the core and memory suites share. Each helper asserts that it succeeded. */

#define KIB ((guint64) 1 << 10)
#define MIB ((guint64) 1 << 20)
#define GIB ((guint64) 1 << 30)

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

GBytes *new_random_bytes (gsize size);
void write_now (CugBuffer *buffer, gconstpointer data, gsize size);
void assert_contents (CugBuffer *buffer, gconstpointer expected, gsize size);
void wait_for (CugStream *stream);

/* Ends a capture, and runs its graph once. */
void run_capture (CugGraphBuilder *builder);

/* Releases what can go without waiting, and tells how many bytes are left. */
guint64 count_live_bytes (CugMemoryResource *tracker);

/* Keeps @stream busy until the gate is opened. */
TestGate *hold_stream (CugStream *stream);

/* Adds one to an int, as a callback or a destroy function. */
void count_call (gpointer counter);

void dispatch_pending (void);

void run_on_thread (GThreadFunc func, gpointer data);

/* Runs the test again in a process that has not opened a device, and asserts that it passes without
 * output. Returns TRUE there. */
gboolean enter_subprocess (void);
