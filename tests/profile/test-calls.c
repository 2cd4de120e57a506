/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a profile refuses, what it leaves behind, and how it gets on with other work. */

#include "profile/fixture.h"

/* An executable that runs the kernel a, in a loop if the device has loops. */
typedef struct
{
  CugBuffer *stamps;
  CugGraph *graph;
  CugGraphExec *exec;
  CugStream *stream;
  guint runs; /* in one launch */
} Bench;

static Bench
set_up_bench (void)
{
  Bench self = { .stamps = new_stamps (), .stream = test_new_stream (), .runs = 1 };

  self.graph = new_spin_graph (self.stamps, 'a', 20);
  if (cug_device_has_feature (test_get_device (), CUG_FEATURE_CONDITIONALS))
    {
      self.runs = 3;
      self.graph = new_loop (FALSE, 'a', 3, self.graph);
    }

  self.exec = instantiate (self.graph, IN_PLACE);
  return self;
}

static void
clear_bench (Bench *self)
{
  g_clear_object (&self->exec);
  g_clear_object (&self->graph);
  g_clear_object (&self->stream);
  g_clear_object (&self->stamps);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Bench, clear_bench)

static void
assert_profiles (Bench *self)
{
  g_autoptr (CugProfile) profile = profile_exec (self->exec, LAUNCHES);

  assert_runs (profile, "a", self->runs);
}

static CugProfile *
profile_async_and_wait (CugGraphExec *exec, CugStream *stream, guint launches, GError **error)
{
  g_autoptr (GAsyncResult) result = NULL;

  cug_graph_exec_profile_async (exec, stream, launches, NULL, store_result, &result);
  g_assert_null (result);
  return cug_graph_exec_profile_finish (exec, await_result (&result), error);
}

#define assert_refused(bench, stream, launches, code, pattern)                                     \
  G_STMT_START                                                                                     \
  {                                                                                                \
    assert_fails (cug_graph_exec_profile ((bench).exec, stream, launches, &error), code, pattern); \
    assert_fails (profile_async_and_wait ((bench).exec, stream, launches, &error), code, pattern); \
    g_assert_cmpuint (read_stamp ((bench).stamps, 'a').runs, ==, 0);                               \
  }                                                                                                \
  G_STMT_END

static void
test_bad_launches (void)
{
  g_auto (Bench) bench = set_up_bench ();

  assert_refused (bench, bench.stream, 0, INVALID_ARGUMENT, "*0 launches: ask for 1 to*");
  assert_refused (bench, bench.stream, G_MAXUINT, INVALID_ARGUMENT, "*4294967295 launches*");
  assert_profiles (&bench);
}

static void
test_capturing_stream (void)
{
  g_auto (Bench) bench = set_up_bench ();
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) captured = NULL;

  assert_refused (bench, CUG_STREAM (builder), 1, CAPTURE,
                  "Cannot profile*launch its graph on a stream");
  captured = end_capture (builder);
  g_assert_cmpuint (cug_graph_get_node_count (captured), ==, 0);
  assert_profiles (&bench);
}

static void
test_stream_that_other_code_captures (void)
{
  g_auto (Bench) bench = set_up_bench ();
  CUstream handle = get_handle (bench.stream);
  CUgraph captured;

  foreign (StreamBeginCapture (handle, CU_STREAM_CAPTURE_MODE_RELAXED));
  assert_refused (bench, bench.stream, 1, CAPTURE, "Cannot profile*captur*");
  foreign (StreamEndCapture (handle, &captured));
  foreign (GraphDestroy (captured));
  assert_profiles (&bench);
}

static void
test_stream_of_other_device (void)
{
  g_auto (Bench) bench = set_up_bench ();
  CugDevice *other = checked (cug_device_lookup ("cpu:1", &error));
  g_autoptr (CugStream) stream = checked (cug_stream_new (other, &error));

  assert_refused (bench, stream, 1, INVALID_ARGUMENT, "*belongs to another device*");
  assert_profiles (&bench);
}

static void
test_closed (void)
{
  g_auto (Bench) bench = set_up_bench ();
  g_autoptr (CugStream) stream = test_new_stream ();

  cug_stream_close (stream);
  assert_refused (bench, stream, 1, CLOSED, "*closed*");
  cug_graph_exec_close (bench.exec);
  assert_refused (bench, bench.stream, 1, CLOSED, "*closed*");
}

static void
test_launches_are_real (void)
{
  g_auto (Bench) bench = set_up_bench ();

  test_launch (bench.exec);
  assert_profiles (&bench);
  g_assert_cmpuint (cug_graph_exec_get_launch_count (bench.exec), ==, 1 + LAUNCHES);
  test_launch (bench.exec);
  assert_profiles (&bench);
  g_assert_cmpuint (read_stamp (bench.stamps, 'a').runs, ==,
                    (guint64) bench.runs * 2 * (1 + LAUNCHES));
}

/* The first value of a swap overlaps the other port, and so stays pending. */
static void
test_pending_ports (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (20);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, flags);
  g_autoptr (CugProfile) profile = NULL;

  set_port (exec, "x", y);
  set_port (exec, "y", x);
  set_port (exec, "k", 2);
  profile = profile_exec (exec, LAUNCHES);

  g_assert_cmpuint (cug_profile_entry_get_count (get_entry (profile, 0)), ==, LAUNCHES);
  g_assert_cmpint (take_number (x), ==, 22);
  set_port (exec, "k", 3);
  g_assert_cmpint (launch_and_take (exec, x), ==, 23);
}

static void
test_edits_between_profiles (void)
{
  g_auto (Bench) bench = set_up_bench ();
  g_autoptr (CugBuffer) other = new_stamps ();
  g_autoptr (CugProfile) profile = profile_exec (bench.exec, 1);
  CugNode *node = cug_profile_entry_get_node (find_entry (profile, "a"));

  assert_ok (cug_kernel_node_set_argument (CUG_KERNEL_NODE (node), 0, CUG_ARG (other), &error));
  assert_profiles (&bench);
  test_launch (bench.exec);
  g_assert_cmpuint (read_stamp (bench.stamps, 'a').runs, ==, bench.runs);
  g_assert_cmpuint (read_stamp (other, 'a').runs, ==, (guint64) bench.runs * (LAUNCHES + 1));

  assert_ok (cug_kernel_node_set_argument (CUG_KERNEL_NODE (node), 1, CUG_ARG (500), &error));
  g_object_unref (profile);
  profile = profile_exec (bench.exec, 1);
  g_assert_cmpfloat (mean_of (profile, "a"), >, 450);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (bench.exec), ==, 0);
}

/* The executable keeps the edge that its first buffer needed, and so has nothing to change when the second
 * is handed out. What the first profile has planned lacks that edge. */
static void
test_memory_handed_out_between_profiles (void)
{
  static const char source[] =
      "__global__ void count (int *x)\n"
      "{ for (auto start = clock64 (); clock64 () - start < 5000000;); ++*x; }\n"
      "__global__ void peek (const unsigned long long *table, int *seen)\n"
      "{ *seen = *(int *) *table; }\n";
  g_autoptr (CugKernel) count = test_get_kernel (source, "count"),
                        peek = test_get_kernel (source, "peek");
  g_autoptr (CugBuffer) first = new_number (0), second = new_number (0), seen = new_number (0);
  g_autoptr (CugBuffer) table = test_allocate_filled (sizeof (guint64), 0);
  g_autoptr (CugGraph) graph = new_graph (), loop = new_loop (FALSE, 'a', 0, new_graph ());
  guint64 address = cug_buffer_get_address (first);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphExec) exec = NULL;
  gpointer writer, reader;

  assert_ok (cug_buffer_write_data (table, &address, sizeof address, stream, &error));
  writer =
      checked (cug_graph_add_kernel (graph, ROOT, count, ONE_THREAD, CUG_ARGS (first), &error));
  reader = checked (cug_graph_add_kernel (graph, CUG_AFTER (writer), peek, ONE_THREAD,
                                          CUG_ARGS (table, seen), &error));
  assert_ok (cug_graph_add_child_graph (graph, CUG_AFTER (reader), loop, &error));
  exec = instantiate (graph, PARALLEL);
  assert_ok (cug_kernel_node_set_argument (writer, 0, CUG_ARG (second), &error));
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  g_object_unref (profile_exec (exec, 1));

  address = cug_buffer_get_address (second);
  assert_ok (cug_buffer_write_data (table, &address, sizeof address, stream, &error));
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  for (int runs = 2; runs < 12; runs++)
    {
      g_object_unref (profile_exec (exec, 1));
      g_assert_cmpint (take_number (seen), ==, runs);
    }
}

static char *
join_reports (CugProfile *profile)
{
  g_autofree char *table = cug_profile_to_string (profile), *dot = cug_profile_to_dot (profile),
                  *trace = cug_profile_to_trace (profile);

  return g_strconcat (table, dot, trace, NULL);
}

static void
assert_reports (CugProfile *profile, const char *expected)
{
  g_autofree char *reports = join_reports (profile);

  g_assert_cmpstr (reports, ==, expected);
}

static void
test_outlasts_its_executable (void)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = new_spin_graph (stamps, 'a', 1),
                       other = new_spin_graph (stamps, 'b', 1);
  g_autoptr (CugGraphExec) exec = instantiate (graph, ALLOW_REBUILD);
  g_autoptr (CugProfile) profile = profile_exec (exec, LAUNCHES), later = NULL;
  g_autoptr (CugProfileEntry) entry = g_object_ref (get_entry (profile, 0));
  g_autofree char *reports = join_reports (profile);

  g_assert_true (cug_profile_entry_get_node (entry) == get_exec_node (exec, get_node (graph, 0)));
  assert_ok (cug_graph_exec_update (exec, other, &error));
  assert_reports (profile, reports);
  later = profile_exec (exec, LAUNCHES);
  assert_matches (cug_profile_entry_get_description (get_entry (later, 0)), "*: spin_b");

  cug_graph_exec_close (exec);
  assert_reports (profile, reports);
  g_clear_object (&exec);
  g_clear_object (&later);
  test_collect ();
  assert_reports (profile, reports);

  g_clear_object (&profile);
  g_assert_cmpstr (cug_profile_entry_get_description (entry), ==, "“a”: spin_a");
  g_assert_cmpuint (cug_profile_entry_get_count (entry), ==, LAUNCHES);
}

static void
test_keeps_its_executable (void)
{
  g_auto (Bench) bench = set_up_bench ();
  g_autoptr (CugProfile) profile = profile_exec (bench.exec, 1);
  gpointer exec = bench.exec;

  g_object_add_weak_pointer (exec, &exec);
  g_clear_object (&bench.exec);
  assert_runs (profile, "a", bench.runs);
  g_assert_nonnull (exec);
  g_clear_object (&profile);
  g_assert_null (exec);
}

static int is_disturbing;

/* Runs the same kernel by itself, and in another executable of the same shape. */
static gpointer
disturb (gpointer data)
{
  g_autoptr (CugKernel) spin = get_lettered_kernel ("spin", 'a');
  Bench *bench = data;

  while (g_atomic_int_get (&is_disturbing))
    {
      assert_ok (
          cug_kernel_launch (spin, bench->stream, ONE_THREAD, CUG_ARGS (bench->stamps, 5), &error));
      assert_ok (cug_graph_exec_launch (bench->exec, bench->stream, &error));
      assert_ok (cug_stream_synchronize (bench->stream, &error));
    }

  return NULL;
}

static void
test_other_work_is_not_counted (void)
{
  g_auto (Bench) bench = set_up_bench (), other = set_up_bench ();
  GThread *thread;

  g_atomic_int_set (&is_disturbing, TRUE);
  thread = g_thread_new ("disturber", disturb, &other);
  do
    {
      /* An earlier launch of the executable itself is other work, too. */
      assert_ok (cug_graph_exec_launch (bench.exec, bench.stream, &error));
      assert_profiles (&bench);
    }
  while (cug_graph_exec_get_launch_count (other.exec) < 20);

  g_atomic_int_set (&is_disturbing, FALSE);
  g_thread_join (thread);
}

static gpointer
profile_often (gpointer bench)
{
  for (int i = 0; i < 5; i++)
    assert_profiles (bench);

  return NULL;
}

static void
test_threads_at_once (void)
{
  g_auto (Bench) shared = set_up_bench (), own = set_up_bench ();
  GThread *first = g_thread_new ("first", profile_often, &shared);
  GThread *second = g_thread_new ("second", profile_often, &shared);

  profile_often (&own);
  g_thread_join (first);
  g_thread_join (second);
  g_assert_cmpuint (read_stamp (shared.stamps, 'a').runs, ==,
                    2 * read_stamp (own.stamps, 'a').runs);
}

static void
test_async (void)
{
  g_auto (Bench) bench = set_up_bench ();
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (CugProfile) profile = NULL;
  CugGraphExec *exec = bench.exec;

  cug_graph_exec_profile_async (exec, bench.stream, LAUNCHES, NULL, store_result, &result);
  g_clear_object (&bench.exec);
  g_clear_object (&bench.stream);
  profile = checked (cug_graph_exec_profile_finish (exec, await_result (&result), &error));
  g_assert_cmpuint (cug_profile_get_launches (profile), ==, LAUNCHES);
  assert_runs (profile, "a", bench.runs);
}

static void
assert_cancelled (Bench *bench, GCancellable *cancellable, guint64 launches)
{
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GError) error = NULL;

  cug_graph_exec_profile_async (bench->exec, bench->stream, 1000, cancellable, store_result,
                                &result);
  g_assert_null (cug_graph_exec_profile_finish (bench->exec, await_result (&result), &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_assert_cmpuint (cug_graph_exec_get_launch_count (bench->exec), ==, launches);
}

static void
test_cancelled (void)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_auto (Bench) bench = set_up_bench ();

  assert_ok (cug_graph_add_host (bench.graph, CUG_AFTER (get_last_node (bench.graph)), 0,
                                 (CugHostFunc) g_cancellable_cancel, g_object_ref (cancellable),
                                 g_object_unref, &error));
  g_object_unref (bench.exec);
  bench.exec = instantiate (bench.graph, IN_PLACE);

  /* The first launch cancels it, and then it is cancelled from the start. */
  assert_cancelled (&bench, cancellable, 1);
  assert_cancelled (&bench, cancellable, 1);
  assert_profiles (&bench);
}

static void
test_beside_keep_foreign_code (void)
{
  g_autoptr (CugBuffer) in = new_number (1), out = new_number (0);
  g_auto (Bench) bench = set_up_bench ();
  g_autoptr (CugGraphBuilder) builder = NULL;
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugProfile) profile = NULL;

  assert_profiles (&bench);
  assert_ok (cug_keep_foreign_code (&error));
  assert_profiles (&bench);

  builder = test_begin_capture ();
  foreign_step (builder, in, out, 2);
  graph = end_capture (builder);
  named (get_node (graph, 0), "theirs");
  profile = profile_graph (graph, IN_PLACE);
  assert_runs (profile, "theirs", 1);
  assert_ok (cug_keep_foreign_code (&error));
}

int
main (int argc, char **argv)
{
  g_setenv ("CUG_CPU_DEVICES", "2", TRUE);
  test_init (&argc, &argv);

  g_test_add_func ("/calls/bad-launches", test_bad_launches);
  g_test_add_func ("/calls/capturing-stream", test_capturing_stream);
  g_test_add_func ("/calls/stream-that-other-code-captures", test_stream_that_other_code_captures);
  g_test_add_func ("/calls/stream-of-other-device", test_stream_of_other_device);
  g_test_add_func ("/calls/closed", test_closed);
  g_test_add_func ("/calls/launches-are-real", test_launches_are_real);
  add_test_for_each_flag ("/calls/pending-ports", test_pending_ports);
  g_test_add_func ("/calls/edits-between-profiles", test_edits_between_profiles);
  if (cug_device_has_feature (test_get_device (), CUG_FEATURE_CONDITIONALS))
    g_test_add_func ("/calls/memory-handed-out-between-profiles",
                     test_memory_handed_out_between_profiles);
  g_test_add_func ("/calls/outlasts-its-executable", test_outlasts_its_executable);
  g_test_add_func ("/calls/keeps-its-executable", test_keeps_its_executable);
  g_test_add_func ("/calls/other-work-is-not-counted", test_other_work_is_not_counted);
  g_test_add_func ("/calls/threads-at-once", test_threads_at_once);
  g_test_add_func ("/calls/async", test_async);
  g_test_add_func ("/calls/cancelled", test_cancelled);
  g_test_add_func ("/calls/beside-keep-foreign-code", test_beside_keep_foreign_code);

  return run_profile_tests ();
}
