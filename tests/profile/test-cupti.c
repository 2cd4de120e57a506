/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The tracer of a GPU. A mock library plays CUPTI, so the tests need no GPU. */

#include "driver/cug-cupti-callbacks-private.h"
#include "driver/cug-cupti-private.h"
#include "driver/cug-tracer-private.h"
#include "profile/fixture.h"
#include "profile/mock-cupti.h"

#if __has_include(<cupti.h>)
#include <cupti.h>
#endif

#ifdef CUPTI_API_VERSION

#define assert_same(name) g_assert_cmpint (CUG_##name, ==, name)

#define assert_member(type, member, offset, ours)                                                  \
  g_assert_cmpuint (G_STRUCT_OFFSET (type, member), ==, offset);                                   \
  g_assert_cmpuint (G_SIZEOF_MEMBER (type, member), ==, sizeof (ours))

#define assert_record(name, type, offset)                                                          \
  assert_same (CUPTI_ACTIVITY_KIND_##name);                                                        \
  assert_member (type, kind, G_STRUCT_OFFSET (CugCuptiRecord, kind), int);                         \
  assert_member (type, start, G_STRUCT_OFFSET (CugCuptiRecord, start), guint64);                   \
  assert_member (type, end, G_STRUCT_OFFSET (CugCuptiRecord, end), guint64);                       \
  assert_member (type, graphNodeId, offset, guint64);

#define assert_same_type(ours, theirs) g_assert_true (__builtin_types_compatible_p (ours, theirs))

static void
test_layouts (void)
{
  assert_same (CUPTI_ERROR_MAX_LIMIT_REACHED);
  assert_same (CUPTI_ERROR_NOT_COMPATIBLE);
  assert_same (CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE_DEVICE_GRAPHS);
  assert_same (CUPTI_ACTIVITY_KIND_KERNEL);
  assert_same (CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  g_assert_cmpint (CUPTI_API_VERSION, <=, CUG_CUPTI_NEWEST_VERSION);

  CUG_CUPTI_RECORDS (assert_record)
  assert_member (CUpti_ActivityKernel9, correlationId, CUG_CUPTI_KERNEL_CORRELATION_OFFSET,
                 guint32);
  assert_member (CUpti_ActivityKernel9, name, CUG_CUPTI_KERNEL_NAME_OFFSET, char *);

#if CUPTI_API_VERSION >= 130000
  assert_record (CONCURRENT_KERNEL, CUpti_ActivityKernel10,
                 G_STRUCT_OFFSET (CUpti_ActivityKernel9, graphNodeId));
  assert_record (MEMCPY, CUpti_ActivityMemcpy6,
                 G_STRUCT_OFFSET (CUpti_ActivityMemcpy5, graphNodeId));
  assert_member (CUpti_ActivityKernel10, correlationId, CUG_CUPTI_KERNEL_CORRELATION_OFFSET,
                 guint32);
  assert_member (CUpti_ActivityKernel10, name, CUG_CUPTI_KERNEL_NAME_OFFSET, char *);
#endif
}

/* We spell an enum as int, and a record as our own struct. All else must be the very same type. */
static void
test_signatures (void)
{
  g_assert_cmpuint (sizeof (CUptiResult), ==, sizeof (int));
  g_assert_cmpuint (sizeof (CUpti_ActivityKind), ==, sizeof (int));
  assert_same_type (CugCuptiRequestFunc, CUpti_BuffersCallbackRequestFunc);
  assert_same_type (CugCuptiDeliveryFunc, CUpti_BuffersCallbackCompleteFunc);

#define assert_signature(name, ...)                                                                \
  assert_same_type (CUptiResult (__VA_ARGS__), __typeof__ (cupti##name));
#define int CUpti_ActivityKind /* NOLINT(clang-diagnostic-keyword-macro) */
#define CugCuptiRecord CUpti_Activity
  assert_signature (GetVersion, guint32 * version);
#if CUPTI_API_VERSION >= CUG_CUPTI_OLDEST_VERSION
  CUG_CUPTI_ACTIVITY_FUNCTIONS (assert_signature)
#endif
#undef CugCuptiRecord
#undef int
}

#else

static void
test_layouts (void)
{
  g_test_skip ("CUPTI's headers are not installed");
}

#define test_signatures test_layouts

#endif

/* The library is opened once, so each of the other tests has a process of its own. */
static void
run_with_mock (gconstpointer test)
{
  MockCupti *mock;

  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
      g_test_trap_assert_passed ();
      return;
    }

  g_setenv ("CUG_DEVICE", "cpu", TRUE);
  g_setenv ("CUG_CUPTI", g_test_get_filename (G_TEST_BUILT, "mock-cupti.so", NULL), TRUE);
  assert_ok (cug_cupti_resolve ("mock_cupti", (gpointer *) &mock, &error));
  ((void (*) (MockCupti *)) test) (mock);
}

/* Profiles an executable of the test's device as if that were a GPU. */
static void
assert_profile_fails (const char *pattern)
{
  g_autoptr (CugBuffer) number = new_number (0);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_memset (graph, ROOT, number, 1, 4, &error));
  exec = instantiate (graph, IN_PLACE);
  ((CugBackend *) test_get_device ()->context->backend)->tracer = &cug_cupti_tracer;

  assert_fails (cug_graph_exec_profile (exec, stream, 1, &error), NOT_SUPPORTED, pattern);
  g_assert_cmpuint (cug_graph_exec_get_launch_count (exec), ==, 0);
  g_assert_cmpint (launch_and_take (exec, number), ==, 1);
}

static void
test_missing_library (void)
{
  if (g_test_subprocess ())
    {
      g_setenv ("CUG_CUPTI", "/nonexistent", TRUE);
      assert_profile_fails ("Cannot load CUPTI*CUG_CUPTI to the library's file");
      return;
    }

  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
  g_test_trap_assert_passed ();
}

static void
begin_watching (void)
{
  assert_ok (cug_cupti_tracer.begin (FALSE, &error));
  assert_ok (cug_cupti_tracer.watch (NULL, &error));
}

static void
assert_traces (MockCupti *mock)
{
  begin_watching ();
  g_assert_cmphex (mock->enabled, !=, 0);
  g_assert_false (mock->enabled & 1 << CUG_CUPTI_ACTIVITY_KIND_KERNEL);
  cug_cupti_tracer.end (NULL);
  g_assert_cmphex (mock->enabled, ==, 0);
}

static void
test_other_version (MockCupti *mock)
{
  mock->version = 21;
  assert_profile_fails ("*version 21: set CUG_CUPTI*CUDA 12.4 to 13");
  mock->version = 140000;
  assert_profile_fails ("*version 140000: set CUG_CUPTI*");
  mock->version = 22;
  assert_traces (mock);
}

static void
test_refusals (MockCupti *mock)
{
  mock->refusal = CUG_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  assert_profile_fails ("*another profiler is using CUPTI: stop that first*");
  mock->refusal = 999;
  assert_profile_fails ("*CUPTI answers MOCK_REFUSAL: set CUG_CUPTI*");
  mock->refusal = 0;
  assert_traces (mock);
}

static void
test_already_tracing (MockCupti *mock)
{
  guint64 theirs = 1 << CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;

  mock->enabled = theirs;
  assert_profile_fails ("*another profiler is using CUPTI: stop that first*");
  g_assert_cmphex (mock->enabled, ==, theirs);
  g_assert_null (mock->receiver);

  mock->enabled = 0;
  assert_traces (mock);
}

/* The record lasts for @time from 100 on, or has no times if that is 0. */
static void
add_record (MockCupti *mock, int kind, guint64 exec, guint32 node, guint64 time)
{
  MockRecord *record = &mock->records[mock->n_records++];

  *record = (MockRecord){ .words = { 0 } };
  record->head = (CugCuptiRecord){ .kind = kind };
  if (time > 0)
    record->head = (CugCuptiRecord){ .kind = kind, .start = 100, .end = 100 + time };

#define SET_NODE(name, type, offset)                                                               \
  if (kind == CUG_CUPTI_ACTIVITY_KIND_##name)                                                      \
    G_STRUCT_MEMBER (guint64, record, offset) = exec << 32 | node;
  CUG_CUPTI_RECORDS (SET_NODE)
  G_STRUCT_MEMBER (const char *, record, CUG_CUPTI_KERNEL_NAME_OFFSET) = "symbol";
}

static void
test_other_executables (MockCupti *mock)
{
  g_autoptr (GArray) records = g_array_new (FALSE, FALSE, sizeof (CugTraceRecord));

  begin_watching ();
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, MOCK_EXEC_ID + 1, 0, 50);
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, MOCK_EXEC_ID, 0, 1);
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, 0, 0, 0);
  add_record (mock, 0, MOCK_EXEC_ID + 1, 0, 0);
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_MEMCPY, MOCK_EXEC_ID, 1, 2);
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_KERNEL, MOCK_EXEC_ID, 1, 50);
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_MEMSET, MOCK_EXEC_ID, 2, 3);
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_MEMCPY2, MOCK_EXEC_ID, 3, 4);
  assert_ok (cug_cupti_tracer.collect (NULL, records, &error));
  assert_ok (cug_cupti_tracer.collect (NULL, records, &error));

  g_assert_cmpuint (records->len, ==, 4);
  for (guint i = 0; i < records->len; i++)
    {
      const CugTraceRecord *record = &g_array_index (records, CugTraceRecord, i);

      g_assert_cmpuint (record->node, ==, i);
      g_assert_cmpuint (record->start, ==, 100);
      g_assert_cmpuint (record->end, ==, 101 + i);
      g_assert_cmpstr (record->symbol, ==, i == 0 ? "symbol" : NULL);
    }

  cug_cupti_tracer.end (NULL);
}

static void
test_lost_records (MockCupti *mock)
{
  g_autoptr (GArray) records = g_array_new (FALSE, FALSE, sizeof (CugTraceRecord));

  /* What was dropped before is not ours. */
  mock->n_dropped = 3;
  begin_watching ();
  assert_ok (cug_cupti_tracer.collect (NULL, records, &error));

  mock->n_dropped = 1;
  assert_fails (cug_cupti_tracer.collect (NULL, records, &error), NOT_SUPPORTED,
                "CUPTI has lost records*lack of memory*");
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, MOCK_EXEC_ID, 0, 0);
  assert_fails (cug_cupti_tracer.collect (NULL, records, &error), NOT_SUPPORTED,
                "CUPTI has lost records*");
  cug_cupti_tracer.end (NULL);
  assert_traces (mock);
}

/* A record of the mock has no correlation id, as those of a body have none. */
static void
test_room_for_bodies (MockCupti *mock)
{
  g_autoptr (GArray) records = g_array_new (FALSE, FALSE, sizeof (CugTraceRecord));
  g_autoptr (GError) refusal = NULL;
  guint64 count = 0;

  assert_ok (cug_cupti_tracer.begin (TRUE, &error));
  assert_ok (cug_cupti_tracer.watch (NULL, &error));
  while (cug_cupti_tracer.collect (NULL, g_array_set_size (records, 0), &refusal))
    {
      for (gsize i = 0; i < G_N_ELEMENTS (mock->records); i++, count++)
        add_record (mock, CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, MOCK_EXEC_ID, 0, 1);
      g_assert_cmpuint (48 * count, <, mock->body_buffer_size);
    }
  cug_cupti_tracer.end (NULL);

  g_assert_cmpuint (count, >, 4000000);
  assert_fails (cug_cupti_tracer.begin (TRUE, &error), NOT_SUPPORTED, "*4000000 runs*new process");
  assert_traces (mock);
}

static void
test_misattributed_bodies (MockCupti *mock)
{
  g_autoptr (GArray) records = g_array_new (FALSE, FALSE, sizeof (CugTraceRecord));

  cug_cupti_tracer.announce (GUINT_TO_POINTER (MOCK_EXEC_ID - 2), TRUE);
  cug_cupti_tracer.announce (GUINT_TO_POINTER (MOCK_EXEC_ID - 1), TRUE);
  cug_cupti_tracer.announce (GUINT_TO_POINTER (MOCK_EXEC_ID - 1), FALSE);
  assert_ok (cug_cupti_tracer.begin (TRUE, &error));
  assert_ok (cug_cupti_tracer.watch (NULL, &error));

  /* These are other threads': the bodies of a newer and of a living executable, and a node of no body. */
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, MOCK_EXEC_ID + 1, 0, 1);
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, MOCK_EXEC_ID - 2, 0, 1);
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, MOCK_EXEC_ID - 3, 0, 1);
  G_STRUCT_MEMBER (guint32, &mock->records[2], CUG_CUPTI_KERNEL_CORRELATION_OFFSET) = 1;
  assert_ok (cug_cupti_tracer.collect (NULL, records, &error));

  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, MOCK_EXEC_ID - 1, 0, 1);
  assert_fails (cug_cupti_tracer.collect (NULL, records, &error), NOT_SUPPORTED,
                "CUPTI takes the nodes within conditionals for*in a new process");
  cug_cupti_tracer.end (NULL);

  /* Such a record cannot be of an executable that has no conditional. */
  begin_watching ();
  add_record (mock, CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, MOCK_EXEC_ID - 1, 0, 1);
  assert_ok (cug_cupti_tracer.collect (NULL, records, &error));
  cug_cupti_tracer.end (NULL);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/cupti/layouts", test_layouts);
  g_test_add_func ("/cupti/signatures", test_signatures);
  g_test_add_func ("/cupti/missing-library", test_missing_library);
  g_test_add_data_func ("/cupti/other-version", test_other_version, run_with_mock);
  g_test_add_data_func ("/cupti/refusals", test_refusals, run_with_mock);
  g_test_add_data_func ("/cupti/already-tracing", test_already_tracing, run_with_mock);
  g_test_add_data_func ("/cupti/other-executables", test_other_executables, run_with_mock);
  g_test_add_data_func ("/cupti/lost-records", test_lost_records, run_with_mock);
  g_test_add_data_func ("/cupti/misattributed-bodies", test_misattributed_bodies, run_with_mock);
  g_test_add_data_func ("/cupti/room-for-bodies", test_room_for_bodies, run_with_mock);

  return g_test_run ();
}
