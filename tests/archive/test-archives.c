/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Several graphs in a file, the lives of the objects, and the asynchronous forms. */

#include "archive/fixture.h"
#include "promises/fixture.h"

#include <unistd.h>

typedef struct
{
  GThread *thread;
  goffset done;
  goffset total;
  guint n_destroys;
} Progress;

static void
note_progress (goffset done, goffset total, gpointer data)
{
  Progress *self = data;

  g_assert_true (g_thread_self () == self->thread);
  g_assert_cmpuint (self->n_destroys, ==, 0);
  g_assert_cmpint (done, >=, self->done);
  g_assert_cmpint (done, <=, total);
  self->done = done;
  self->total = total;
}

static void
note_end (gpointer data)
{
  Progress *self = data;

  g_assert_true (g_thread_self () == self->thread);
  self->n_destroys++;
}

/* The last arguments of an asynchronous call. */
#define REPORT(progress, result)                                                                   \
  note_progress, (*(progress) = (Progress){ .thread = g_thread_self () }, progress), note_end,     \
      store_result, result

static void
assert_complete (const Progress *progress)
{
  g_assert_cmpint (progress->total, >, 0);
  g_assert_cmpint (progress->done, ==, progress->total);
  g_assert_cmpuint (progress->n_destroys, ==, 1);
}

/* It makes “y” one more than @value. */
static CugGraph *
new_sum (int value)
{
  g_autoptr (CugBuffer) x = new_number (value), y = new_number (0);

  return new_step_graph (x, y);
}

static void
assert_sum (CugGraph *graph, int value)
{
  test_run (graph);
  assert_port (graph, "y", value + 1);
}

static void
assert_archive_sum (CugArchive *archive, int value)
{
  g_autoptr (CugGraph) graph = checked (cug_archive_get_graph (archive, "main", &error));

  assert_sum (graph, value);
}

static void
check_shared_memory (GFile *file)
{
  g_autoptr (CugArchive) archive =
      checked (cug_archive_new_from_file (test_get_device (), file, NULL, &error));
  g_autoptr (CugGraph) writer = checked (cug_archive_get_graph (archive, "writer", &error));
  g_autoptr (CugGraph) reader = checked (cug_archive_get_graph (archive, "main", &error));
  g_autoptr (CugGraph) apart = load_graph (file);
  g_auto (GStrv) names = cug_archive_list_graphs (archive);

  g_assert_cmpstrv (names, CUG_NAMES ("writer", "main"));
  g_clear_object (&archive);
  test_run (writer);
  assert_sum (reader, 123);
  assert_sum (apart, 12);
}

static void
test_graphs_share_memory (void)
{
  g_autoptr (CugBuffer) weights = NULL, last = NULL, y = NULL;
  g_autoptr (CugGraph) writer = NULL, reader = NULL;
  g_autoptr (CugArchive) archive = NULL;
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (GVariant) facts = NULL;
  g_autoptr (GFile) file = NULL;
  guint64 stored;

  if (get_handed_file () != NULL)
    {
      check_shared_memory (get_handed_file ());
      return;
    }

  weights = new_numbers (0, 12);
  last = slice_of (weights, 4, 4);
  y = new_number (0);
  writer = new_append_graph (last, 3);
  add_input (writer, "weights", weights);
  reader = new_step_graph (last, y);

  archive = checked (cug_archive_new (test_get_device (), &error));
  assert_ok (cug_archive_add_graph (archive, "writer", writer, &error));
  assert_ok (cug_archive_add_graph (archive, "main", reader, &error));
  stream = test_new_stream ();
  file = new_scratch_file ();
  assert_ok (cug_archive_save (archive, file, stream, NULL, &error));
  run_in_fresh_process (file, NULL, NULL);

  facts = checked (cug_archive_inspect (file, NULL, &error));
  g_assert_true (g_variant_lookup (facts, "memory", "t", &stored));
  g_assert_cmpuint (stored, ==, 8 + 4);
}

static void
test_names (void)
{
  g_autoptr (CugArchive) archive = checked (cug_archive_new (test_get_device (), &error));
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GFile) file = new_scratch_file ();
  g_autoptr (CugGraph) graph = new_graph ();

  assert_ok (cug_archive_save (archive, file, stream, NULL, &error));
  assert_fails (cug_graph_new_from_file (test_get_device (), file, NULL, &error), INVALID_ARGUMENT,
                "*graph.cug: *no graph “main”: it has none");

  assert_ok (cug_archive_add_graph (archive, "größe", graph, &error));
  assert_fails (cug_archive_add_graph (archive, "größe", graph, &error), INVALID_ARGUMENT,
                "*already*");
  assert_fails (cug_archive_add_graph (archive, "", graph, &error), INVALID_ARGUMENT,
                "*not empty*");
  assert_fails (cug_archive_add_graph (archive, "\xff", graph, &error), INVALID_ARGUMENT,
                "*UTF-8*");
  assert_fails (cug_archive_get_graph (archive, "\xff", &error), INVALID_ARGUMENT, "*are “größe”");

  assert_ok (cug_archive_save (archive, file, stream, NULL, &error));
  assert_fails (cug_graph_new_from_file (test_get_device (), file, NULL, &error), INVALID_ARGUMENT,
                "*no graph “main”: its graphs are “größe”");
}

static void
test_close (void)
{
  g_autoptr (CugGraph) graph = new_sum (1);
  g_autoptr (CugArchive) archive = new_archive_of (graph), other = new_archive_of (graph);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_auto (GStrv) names = NULL;

  cug_archive_close (archive);
  cug_archive_close (archive);
  names = cug_archive_list_graphs (archive);
  g_assert_null (names[0]);
  assert_fails (cug_archive_get_graph (archive, "main", &error), CLOSED, "*archive*");
  assert_fails (cug_archive_add_graph (archive, "next", graph, &error), CLOSED, "*archive*");
  assert_fails (cug_archive_to_bytes (archive, stream, &error), CLOSED, "*archive*");
  assert_sum (graph, 1);

  cug_graph_close (graph);
  assert_fails (cug_archive_to_bytes (other, stream, &error), CLOSED, "*“main”*");
}

static void
test_made_without_constructor (void)
{
  g_autoptr (CugArchive) archive = g_object_new (CUG_TYPE_ARCHIVE, NULL);
  g_autoptr (CugGraph) graph = new_sum (1);

  assert_ok (cug_archive_add_graph (archive, "main", graph, &error));
  g_assert_true (cug_archive_get_device (archive) == test_get_device ());
}

static void
test_saving_changes_nothing (void)
{
  g_autoptr (CugGraph) graph = new_sum (5);
  g_autofree char *before = checked (cug_graph_to_dot (graph, &error)), *after = NULL;
  g_autoptr (GBytes) first = graph_to_bytes (graph), second = graph_to_bytes (graph);
  g_autoptr (GFile) file = save_graph (graph);
  g_autoptr (GBytes) written = checked (g_file_load_bytes (file, NULL, NULL, &error));

  after = checked (cug_graph_to_dot (graph, &error));
  g_assert_cmpstr (after, ==, before);
  assert_port (graph, "y", 0);
  g_assert_true (g_bytes_equal (first, second));
  g_assert_true (g_bytes_equal (first, written));
}

static void
test_loaded_graph_needs_no_file (void)
{
  g_autoptr (CugGraph) graph = new_sum (5);
  g_autoptr (GFile) file = save_graph (graph);
  g_autoptr (CugGraph) loaded = load_graph (file);

  g_assert_no_errno (truncate (g_file_peek_path (file), 0));
  assert_sum (loaded, 5);
  g_bytes_unref (graph_to_bytes (loaded));
}

static void
save_load_and_run (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) x = allocate_from (tracker, 4), y = test_allocate_pinned (4);
  g_autoptr (CugGraph) graph = new_chain_graph (x, y, 2, 4), loaded = NULL;
  g_autoptr (GBytes) bytes = graph_to_bytes (graph);

  loaded = graph_from_bytes (bytes);
  g_clear_object (&graph);
  g_clear_object (&x);
  assert_all_released (tracker);
  test_run (loaded);
}

static void
test_nothing_is_left (void)
{
  CugCpuCounts before;

  save_load_and_run ();
  before = take_census ();
  save_load_and_run ();
  assert_census (&before);
}

static void
test_async_graph (void)
{
  g_autoptr (CugGraph) graph = new_sum (5), loaded = NULL;
  g_autoptr (GAsyncResult) saving = NULL, loading = NULL;
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GFile) file = new_scratch_file ();
  Progress progress;

  cug_graph_save_async (graph, file, stream, NULL, REPORT (&progress, &saving));
  assert_ok (cug_graph_save_finish (graph, await_result (&saving), &error));
  assert_complete (&progress);

  cug_graph_new_from_file_async (test_get_device (), file, NULL, REPORT (&progress, &loading));
  loaded = checked (cug_graph_new_from_file_finish (await_result (&loading), &error));
  assert_complete (&progress);
  assert_sum (loaded, 5);
}

static void
test_async_archive (void)
{
  g_autoptr (CugGraph) graph = new_sum (5);
  g_autoptr (CugArchive) first = new_archive_of (graph), second = NULL, third = NULL;
  g_autoptr (GAsyncResult) saving = NULL, loading = NULL, packing = NULL, unpacking = NULL;
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GFile) file = new_scratch_file ();
  g_autoptr (GBytes) bytes = NULL;
  Progress progress;

  cug_archive_save_async (first, file, stream, NULL, REPORT (&progress, &saving));
  assert_ok (cug_archive_save_finish (first, await_result (&saving), &error));
  assert_complete (&progress);

  cug_archive_new_from_file_async (test_get_device (), file, NULL, REPORT (&progress, &loading));
  second = checked (cug_archive_new_from_file_finish (await_result (&loading), &error));
  assert_complete (&progress);

  cug_archive_to_bytes_async (second, stream, NULL, REPORT (&progress, &packing));
  bytes = checked (cug_archive_to_bytes_finish (second, await_result (&packing), &error));
  assert_complete (&progress);

  cug_archive_new_from_bytes_async (test_get_device (), bytes, NULL,
                                    REPORT (&progress, &unpacking));
  third = checked (cug_archive_new_from_bytes_finish (await_result (&unpacking), &error));
  assert_complete (&progress);
  assert_archive_sum (third, 5);
}

/* The file has the graph as it was at the call, and memory as it is when the stream gets there. */
static void
test_async_waits_for_the_stream (void)
{
  g_autoptr (CugGraph) graph = new_sum (5), loaded = NULL;
  g_autoptr (CugBuffer) x = cug_port_get_buffer (port_of (graph, "x"));
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GFile) file = new_scratch_file ();
  g_autoptr (GAsyncResult) result = NULL;
  Gate *gate = gate_new ();

  gate_hold (gate, stream);
  assert_ok (cug_buffer_fill (x, 70, 4, stream, &error));
  cug_graph_save_async (graph, file, stream, NULL, NULL, NULL, NULL, store_result, &result);
  set_port (graph, "k", 1000);
  cug_graph_close (graph);
  gate_open (gate);
  assert_ok (cug_graph_save_finish (graph, await_result (&result), &error));

  loaded = load_graph (file);
  assert_sum (loaded, 70);
}

static void
test_async_wait_is_cancelled (void)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GFile) file = new_scratch_file ();
  g_autoptr (CugGraph) graph = new_sum (5);
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GError) error = NULL;
  Gate *gate = gate_new ();
  Progress progress;

  gate_hold (gate, stream);
  cug_graph_save_async (graph, file, stream, cancellable, REPORT (&progress, &result));
  g_cancellable_cancel (cancellable);
  g_assert_false (cug_graph_save_finish (graph, await_result (&result), &error));
  gate_open (gate);

  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_assert_cmpuint (progress.n_destroys, ==, 1);
  g_assert_false (g_file_query_exists (file, NULL));
}

static void
test_async_failures (void)
{
  g_autoptr (GBytes) text = g_bytes_new_static ("text", 4);
  g_autoptr (GAsyncResult) saving = NULL, loading = NULL;
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GFile) file = new_scratch_file ();
  g_autoptr (CugGraph) graph = new_graph ();
  Progress progress;

  cug_graph_close (graph);
  cug_graph_save_async (graph, file, stream, NULL, REPORT (&progress, &saving));
  g_assert_null (saving);
  assert_fails (cug_graph_save_finish (graph, await_result (&saving), &error), CLOSED, "*");
  g_assert_cmpuint (progress.n_destroys, ==, 1);

  cug_archive_new_from_bytes_async (test_get_device (), text, NULL, REPORT (&progress, &loading));
  assert_fails (cug_archive_new_from_bytes_finish (await_result (&loading), &error),
                INVALID_ARGUMENT, "*another format*");
  g_assert_cmpuint (progress.n_destroys, ==, 1);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/archive/graphs-share-memory", test_graphs_share_memory);
  g_test_add_func ("/archive/names", test_names);
  g_test_add_func ("/archive/close", test_close);
  g_test_add_func ("/archive/made-without-constructor", test_made_without_constructor);
  g_test_add_func ("/archive/saving-changes-nothing", test_saving_changes_nothing);
  g_test_add_func ("/archive/loaded-graph-needs-no-file", test_loaded_graph_needs_no_file);
  g_test_add_func ("/archive/nothing-is-left", test_nothing_is_left);
  g_test_add_func ("/archive/async/graph", test_async_graph);
  g_test_add_func ("/archive/async/archive", test_async_archive);
  g_test_add_func ("/archive/async/waits-for-the-stream", test_async_waits_for_the_stream);
  g_test_add_func ("/archive/async/wait-is-cancelled", test_async_wait_is_cancelled);
  g_test_add_func ("/archive/async/failures", test_async_failures);

  return g_test_run ();
}
