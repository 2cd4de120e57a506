/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

/* Eight threads at once, on objects of their own and on shared ones. */

#define N_THREADS 8
#define N_ROUNDS 150
#define ONE CUG_LAUNCH_CONFIG (1, 1)

static const char source[] =
    "__global__ void add (int *sum, const int *step) { atomicAdd (sum, *step); }\n"
    "struct Input { const int *x; };\n"
    "__global__ void offset (Input input, int *y, int k) { *y = *input.x + k; }\n";

typedef struct
{
  CugMemoryResource *memory;
  CugKernel *add;
  CugBuffer *sum;
  CugGraph *graph;
  CugGraphExec *exec;
  CugNode *node; /* of the graph */
  CugWorkspace *workspace;
  CugGraphExec *with_ports; /* in that workspace */
  int n_arrived;
  int n_launches;
} Shared;

typedef void (*WorkFunc) (Shared *shared, CugStream *stream, int thread);

typedef struct
{
  Shared *shared;
  WorkFunc work;
} Job;

static CugBuffer *
new_number (Shared *shared, CugStream *stream, int value)
{
  CugBuffer *buffer;

  assert_ok (buffer = cug_memory_resource_allocate (shared->memory, sizeof value, stream, &error));
  assert_ok (cug_buffer_write_data (buffer, &value, sizeof value, stream, &error));
  return buffer;
}

static void
assert_number (CugBuffer *buffer, CugStream *stream, int expected)
{
  int value;

  assert_ok (cug_buffer_read_data (buffer, &value, sizeof value, stream, &error));
  g_assert_cmpint (value, ==, expected);
}

/* Makes “y” the sum of “x” and “k”, by way of a temporary of @size bytes. */
static CugGraphExec *
new_with_ports (Shared *shared, CugStream *stream, guint64 size, CugInstantiateFlags flags)
{
  g_autoptr (CugKernel) offset = test_get_kernel (source, "offset");
  g_autoptr (CugGraph) graph = checked (cug_graph_new (test_get_device (), &error));
  g_autoptr (CugBuffer) x = new_number (shared, stream, 0), y = new_number (shared, stream, 0);
  g_autoptr (CugBuffer) hidden = checked (cug_graph_add_temporary (graph, size, &error));
  CugPort *k = checked (cug_graph_add_input (graph, "k", CUG_ARG (0), &error));
  guint64 address = cug_buffer_get_address (x);
  g_autoptr (GBytes) input = g_bytes_new (&address, sizeof address);
  gpointer node = checked (
      cug_graph_add_kernel (graph, NULL, 0, offset, ONE, CUG_ARGS (input, hidden, k), &error));

  assert_ok (cug_node_declare_access (node, CUG_BUFFERS (x), NULL, 0, &error));
  assert_ok (cug_graph_add_memcpy (graph, CUG_AFTER (node), y, hidden, sizeof (int), &error));
  assert_ok (cug_graph_add_input (graph, "x", CUG_ARG (x), &error));
  assert_ok (cug_graph_add_output (graph, "y", CUG_ARG (y), &error));
  return checked (cug_graph_instantiate_with_workspace (graph, flags, shared->workspace, &error));
}

static gpointer
run_job (gpointer data)
{
  Job *job = data;
  g_autoptr (CugStream) stream = test_new_stream ();
  int thread = g_atomic_int_add (&job->shared->n_arrived, 1);

  while (g_atomic_int_get (&job->shared->n_arrived) < N_THREADS)
    g_thread_yield ();

  job->work (job->shared, stream, thread);
  assert_ok (cug_stream_synchronize (stream, &error));
  return NULL;
}

/* The shared executable adds 1 to the sum, which must in the end be the number of launches. */
static void
run_threads (WorkFunc work)
{
  g_autoptr (CugMemoryResource) upstream = cug_device_get_memory_resource (test_get_device ());
  g_autoptr (CugMemoryResource) memory = new_tracker_of (upstream);
  g_autoptr (CugKernel) add = test_get_kernel (source, "add");
  g_autoptr (CugStream) stream = test_new_stream ();
  Shared shared = { memory, add };
  CugBuffer *one = new_number (&shared, stream, 1);
  Job job = { &shared, work };
  GThread *threads[N_THREADS];

  shared.sum = new_number (&shared, stream, 0);
  assert_ok (shared.graph = cug_graph_new (test_get_device (), &error));
  assert_ok (shared.node = CUG_NODE (cug_graph_add_kernel (shared.graph, NULL, 0, add, ONE,
                                                           CUG_ARGS (shared.sum, one), &error)));
  assert_ok (shared.exec =
                 cug_graph_instantiate (shared.graph, CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD, &error));
  g_object_unref (one);
  shared.workspace = checked (cug_workspace_new (test_get_device (), &error));
  shared.with_ports =
      new_with_ports (&shared, stream, sizeof (int), CUG_INSTANTIATE_FLAGS_OPTIMIZE);

  for (guint i = 0; i < N_THREADS; i++)
    threads[i] = g_thread_new ("worker", run_job, &job);
  for (guint i = 0; i < N_THREADS; i++)
    g_thread_join (threads[i]);

  assert_number (shared.sum, stream, shared.n_launches);
  g_object_unref (shared.with_ports);
  g_object_unref (shared.workspace);
  g_object_unref (shared.exec);
  g_object_unref (shared.graph);
  g_object_unref (shared.sum);
  assert_all_released (memory);
}

static void
launch_shared (Shared *shared, CugGraphExec *exec, CugStream *stream)
{
  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  g_atomic_int_inc (&shared->n_launches);
}

static void
capture_and_update (Shared *shared, CugStream *stream, int thread)
{
  g_autoptr (CugGraphBuilder) builder = NULL;

  assert_ok (builder = cug_graph_builder_new (test_get_device (), &error));
  for (int round = 0; round < N_ROUNDS; round++)
    {
      g_autoptr (CugBuffer) sum = new_number (shared, stream, thread);
      g_autoptr (CugBuffer) other = new_number (shared, stream, 1000);
      g_autoptr (CugBuffer) step = NULL;
      g_autoptr (CugGraph) graph = NULL;
      g_autoptr (CugGraphExec) exec = NULL;

      assert_ok (cug_graph_builder_begin (builder, (thread + round) % 3, &error));
      step = new_number (shared, CUG_STREAM (builder), round);
      assert_ok (
          cug_kernel_launch (shared->add, CUG_STREAM (builder), ONE, CUG_ARGS (sum, step), &error));
      assert_ok (graph = cug_graph_builder_end (builder, &error));
      g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 2);

      assert_ok (exec = cug_graph_instantiate (graph, round % 4, &error));
      assert_ok (cug_graph_exec_launch (exec, stream, &error));
      assert_ok (cug_graph_exec_rebind (exec, &sum, 1, &other, 1, &error));
      cug_buffer_close (step);
      assert_ok (cug_graph_exec_launch (exec, stream, &error));
      cug_graph_exec_close (exec);
      cug_graph_close (graph);
      launch_shared (shared, shared->exec, stream);

      assert_number (sum, stream, thread + round);
      assert_number (other, stream, 1000 + round);
      if (round % 16 == thread)
        assert_ok (cug_device_collect (test_get_device (), round % 32 < 16, &error));
    }
}

static void
test_captures (void)
{
  run_threads (capture_and_update);
}

/* Each step is overwritten as soon as the library lets its memory go. */
static void
update_shared (Shared *shared, CugStream *stream, int thread)
{
  for (int round = 0; round < N_ROUNDS; round++)
    {
      g_autoptr (CugBuffer) step = new_number (shared, stream, 1);
      g_autoptr (CugBuffer) decoy = NULL;
      CugNode *node;

      assert_ok (node = cug_graph_exec_get_node (shared->exec, shared->node, &error));
      if (round % 8 == thread)
        assert_ok (cug_graph_exec_update (shared->exec, shared->graph, &error));
      else
        assert_ok (
            cug_kernel_node_set_argument (CUG_KERNEL_NODE (node), 1, CUG_ARG (step), &error));

      cug_buffer_close (step);
      launch_shared (shared, shared->exec, stream);
      decoy = new_number (shared, stream, 1 << 16);
    }
}

static void
test_shared_executable (void)
{
  run_threads (update_shared);
}

static void
instantiate_shared (Shared *shared, CugStream *stream, int thread)
{
  for (int round = 0; round < N_ROUNDS; round++)
    {
      g_autoptr (CugGraph) clone = NULL;
      g_autoptr (CugGraphExec) exec = NULL;

      assert_ok (clone = cug_graph_clone (shared->graph, &error));
      assert_ok (exec = cug_graph_instantiate (shared->graph, round % 4, &error));
      assert_ok (cug_graph_exec_update (exec, clone, &error));
      launch_shared (shared, exec, stream);
    }
}

static void
test_shared_graph (void)
{
  run_threads (instantiate_shared);
}

static void
note_launch (Shared *shared, gboolean launched, GError **error)
{
  if (launched)
    g_atomic_int_inc (&shared->n_launches);
  else
    g_assert_error (*error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_CLOSED);
  g_clear_error (error);
}

static void
close_executable (Shared *shared, CugStream *stream, int thread)
{
  GError *error = NULL;

  for (int round = 0; round < 8; round++)
    {
      note_launch (shared, cug_graph_exec_launch (shared->exec, stream, &error), &error);
      g_thread_yield ();
    }
  cug_graph_exec_close (shared->exec);
}

static void
test_close_executable (void)
{
  for (guint i = 0; i < 20; i++)
    run_threads (close_executable);
}

/* The threads take turns to publish a buffer, and close it while the others launch with it. */
static void
close_buffers (Shared *shared, CugStream *stream, int thread)
{
  static GWeakRef published;
  GError *error = NULL;

  for (int round = 0; round < N_ROUNDS; round++)
    {
      g_autoptr (CugBuffer) own = new_number (shared, stream, 1);
      g_autoptr (CugBuffer) step = g_weak_ref_get (&published) ?: g_object_ref (own);
      g_autoptr (CugBuffer) decoy = NULL;

      g_weak_ref_set (&published, own);
      for (guint i = 0; i < 3; i++)
        note_launch (
            shared,
            cug_kernel_launch (shared->add, stream, ONE, CUG_ARGS (shared->sum, step), &error),
            &error);

      cug_buffer_close (step);
      decoy = new_number (shared, stream, 1 << 16);
    }
}

static void
test_close_buffers (void)
{
  run_threads (close_buffers);
}

/* The result is wrong if another thread comes between the setting and the launch, or uses the
 * workspace at the same time. */
static void
launch_with_own_values (
    Shared *shared, CugGraphExec *exec, CugStream *stream, int thread, int round)
{
  g_autoptr (CugBuffer) x = new_number (shared, stream, 1000 * thread),
                        y = new_number (shared, stream, -1);
  g_autoptr (CugBuffer) decoy = NULL;

  assert_ok (cug_graph_exec_launch_with (exec, stream, CUG_NAMES ("x", "y", "k"),
                                         CUG_ARGS (x, y, round), &error));
  cug_buffer_close (x);
  decoy = new_number (shared, stream, 1 << 16);
  assert_number (y, stream, 1000 * thread + round);
}

static void
set_shared_ports (Shared *shared, CugStream *stream, int thread)
{
  CugPort *x = checked (cug_graph_exec_get_port (shared->with_ports, "x", &error));
  CugPort *k = checked (cug_graph_exec_get_port (shared->with_ports, "k", &error));

  for (int round = 0; round < N_ROUNDS; round++)
    {
      g_autoptr (CugBuffer) stray = new_number (shared, stream, 1 << 20),
                            latest = cug_port_get_buffer (x);

      g_assert_cmpuint (cug_buffer_get_size (latest), ==, sizeof (int));
      g_assert_cmpfloat (cug_port_get_number (k), <, N_ROUNDS);
      assert_ok (cug_port_set_buffer (x, stray, &error));
      g_object_set (k, "number", -1.0, NULL);
      launch_with_own_values (shared, shared->with_ports, stream, thread, round);
    }
}

static void
test_shared_ports (void)
{
  run_threads (set_shared_ports);
}

static void
grow_workspace (Shared *shared, CugStream *stream, int thread)
{
  g_autoptr (CugGraphExec) own = NULL;

  for (int round = 0; round < N_ROUNDS; round++)
    {
      guint64 size = 256 * (1 + round * N_THREADS + thread);

      if (own == NULL || round % N_THREADS == thread)
        {
          g_clear_object (&own);
          own = new_with_ports (shared, stream, size, round % 4);
          g_assert_cmpuint (cug_workspace_get_size (shared->workspace), >=, size);
        }

      launch_with_own_values (shared, round % 3 ? own : shared->with_ports, stream, thread, round);
    }
}

static void
test_shared_workspace (void)
{
  run_threads (grow_workspace);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_and_strict_twin ("/threads/captures", test_captures);
  add_test_and_strict_twin ("/threads/shared-executable", test_shared_executable);
  add_test_and_strict_twin ("/threads/shared-graph", test_shared_graph);
  add_test_and_strict_twin ("/threads/close-executable", test_close_executable);
  add_test_and_strict_twin ("/threads/close-buffers", test_close_buffers);
  add_test_and_strict_twin ("/threads/shared-ports", test_shared_ports);
  add_test_and_strict_twin ("/threads/shared-workspace", test_shared_workspace);

  return g_test_run ();
}
