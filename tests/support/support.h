/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>

/* What the suites of the public API share. Each helper asserts that it succeeded. */

/* Runs a call that takes `&error`, and asserts that it succeeds. */
#define assert_ok(call)                                                                            \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_autoptr (GError) error = NULL;                                                               \
    gboolean succeeded_ = !!(call);                                                                \
    g_assert_no_error (error);                                                                     \
    g_assert_true (succeeded_);                                                                    \
  }                                                                                                \
  G_STMT_END

/* The result of a call that takes `&error` and must not set it. */
#define result_of(call)                                                                            \
  G_GNUC_EXTENSION ({                                                                              \
    g_autoptr (GError) error = NULL;                                                               \
    __auto_type result_ = (call);                                                                  \
    g_assert_no_error (error);                                                                     \
    result_;                                                                                       \
  })

/* The same for a result that must not be 0 either. */
#define checked(call)                                                                              \
  G_GNUC_EXTENSION ({                                                                              \
    __auto_type checked_ = result_of (call);                                                       \
    if (!checked_)                                                                                 \
      g_error ("%s gave nothing", #call);                                                          \
    checked_;                                                                                      \
  })

/* Asserts that it fails with CUG_CUDA_ERROR_<code>, and a message that matches a glob pattern. */
#define assert_fails(call, code, pattern)                                                          \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_autoptr (GError) error = NULL;                                                               \
    gboolean succeeded_ = !!(call);                                                                \
    g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_##code);                                 \
    assert_matches (error->message, pattern);                                                      \
    g_assert_false (succeeded_);                                                                   \
  }                                                                                                \
  G_STMT_END

#define assert_matches(text, pattern)                                                              \
  G_STMT_START                                                                                     \
  {                                                                                                \
    const char *text_ = (text);                                                                    \
    if (!g_pattern_match_simple (pattern, text_))                                                  \
      g_assert_cmpstr (text_, ==, pattern);                                                        \
  }                                                                                                \
  G_STMT_END

/* Skips the test unless the device has CUG_FEATURE_<feature>. */
#define require_feature(feature)                                                                   \
  G_STMT_START                                                                                     \
  {                                                                                                \
    if (!cug_device_has_feature (test_get_device (), CUG_FEATURE_##feature))                       \
      {                                                                                            \
        g_test_skip ("The device lacks the feature " #feature);                                    \
        return;                                                                                    \
      }                                                                                            \
  }                                                                                                \
  G_STMT_END

/* Skips the test unless the OVERLAP flag can change anything on the device. */
#define require_overlap()                                                                          \
  G_STMT_START                                                                                     \
  {                                                                                                \
    if (!test_can_overlap ())                                                                      \
      {                                                                                            \
        g_test_skip ("Only a GPU of compute capability 9.0 or later can overlap kernels");         \
        return;                                                                                    \
      }                                                                                            \
  }                                                                                                \
  G_STMT_END

/* Starts GTest. With no CUG_DEVICE, the tests run on the CPU device. */
void test_init (int *argc, char ***argv);

CugDevice *test_get_device (void);
gboolean test_can_overlap (void);
CugStream *test_new_stream (void);

/* A builder that is capturing in the relaxed mode. */
CugGraphBuilder *test_begin_capture (void);

CugBuffer *test_allocate (guint64 size);
CugBuffer *test_allocate_pinned (guint64 size);

/* Device memory with each byte set to @byte, which is done when this returns. */
CugBuffer *test_allocate_filled (guint64 size, guint8 byte);

CugBuffer *allocate_from (gpointer resource, guint64 size);
CugBuffer *slice_of (CugBuffer *buffer, guint64 offset, guint64 size);

/* Counts what comes from the default resource. */
CugMemoryResource *new_tracker (void);
CugMemoryResource *new_tracker_of (CugMemoryResource *upstream);

/* Each source is compiled once for the process. */
CugKernel *test_get_kernel (const char *source, const char *name);

/* Reads on a stream of its own: synchronize the one that writes first. */
void test_read (CugBuffer *buffer, gpointer data, gsize size);
void test_assert_bytes (CugBuffer *buffer, guint64 offset, guint64 size, guint8 byte);

/* Launches on a new stream, and waits. */
void test_launch (CugGraphExec *exec);

/* Instantiates, launches once, and waits. */
void test_run (CugGraph *graph);

/* Waits for all that was dropped, and releases it. */
void test_collect (void);

/* A GAsyncReadyCallback that stores its result in @slot, and a main loop that runs until it has. */
void store_result (GObject *source, GAsyncResult *result, gpointer slot);
GAsyncResult *await_result (GAsyncResult **slot);

/* A kernel that spins on a stream until the gate is opened, so that a race is certain. Loading code
 * waits for running kernels on a GPU, so get and launch every other kernel once before. */
typedef struct _TestGate TestGate;

TestGate *test_gate_new (void);
void test_gate_hold (TestGate *self, CugStream *stream);
void test_gate_open (TestGate *self);

/* Opens the gate, too. */
void test_gate_free (TestGate *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TestGate, test_gate_free)
