/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "scenes.h"

#include "driver/cug-cupti-private.h"
#include "faults.h"

#define SIZE 96
#define ONE CUG_LAUNCH_CONFIG (1, 1)

/* It adds, so that work which is lost or done twice shows. */
static const char source[] = "__device__ int total;\n"
                             "__global__ void add (int *sum, int step) { *sum += step; }\n"
                             "struct Target { int *sum; };\n"
                             "__global__ void add_within (Target target) { *target.sum += 1; }\n";

guint n_reported_faults;

static gboolean
must_repeat (gboolean succeeded, GError **error, guint attempt, const char *call)
{
  if (succeeded && *error == NULL)
    return FALSE;

  if (succeeded || *error == NULL || (*error)->domain != CUG_CUDA_ERROR || attempt > 0 ||
      faults_get_victim () == NULL)
    g_error ("With a fault in %s, attempt %u at %s gave %d and: %s",
             faults_get_victim () ?: "nothing", attempt + 1, call, succeeded,
             *error != NULL ? (*error)->message : "no error");

  n_reported_faults++;
  g_clear_error (error);
  return TRUE;
}

#define insist(call)                                                                               \
  G_STMT_START                                                                                     \
  {                                                                                                \
    GError *error = NULL;                                                                          \
    for (guint attempt = 0; must_repeat (!!(call), &error, attempt, #call); attempt++)             \
      continue;                                                                                    \
  }                                                                                                \
  G_STMT_END

#define has(feature) cug_device_has_feature (test_get_device (), CUG_FEATURE_##feature)

#define insist_with(feature, call)                                                                 \
  G_STMT_START                                                                                     \
  {                                                                                                \
    if (has (feature))                                                                             \
      insist (call);                                                                               \
    else                                                                                           \
      assert_fails (call, NOT_SUPPORTED, "*");                                                     \
  }                                                                                                \
  G_STMT_END

static CugStream *
new_stream (void)
{
  CugStream *stream;

  insist (stream = cug_stream_new (test_get_device (), &error));
  return stream;
}

static CugBuffer *
new_zeros (CugMemoryResource *resource, CugStream *stream)
{
  g_autoptr (CugMemoryResource) usual = cug_device_get_memory_resource (test_get_device ());
  CugBuffer *buffer;

  insist (buffer = cug_memory_resource_allocate (resource ?: usual, SIZE, stream, &error));
  insist (cug_buffer_fill (buffer, 0, 4, stream, &error));
  return buffer;
}

static CugKernel *
new_kernel (void)
{
  g_autoptr (CugProgram) program = NULL;
  CugKernel *kernel;

  insist (program = cug_program_new (test_get_device (), source, &error));
  insist (kernel = cug_program_get_kernel (program, "add", &error));
  return kernel;
}

static void
assert_first (CugBuffer *buffer, CugStream *stream, int expected)
{
  g_autoptr (GBytes) bytes = NULL;

  insist (bytes = cug_buffer_read (buffer, stream, &error));
  g_assert_cmpint (*(const int *) g_bytes_get_data (bytes, NULL), ==, expected);
}

static void
use_resource (GType type, gboolean pooled)
{
  g_autoptr (GBytes) pattern = g_bytes_new ((int[SIZE / 4]){ 6 }, SIZE);
  g_autoptr (CugStream) stream = new_stream ();
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) a = NULL;
  g_autoptr (CugBuffer) b = NULL;

  insist (resource = g_initable_new (type, NULL, &error, "device", test_get_device (), "pooled",
                                     pooled, NULL));
  a = new_zeros (resource, stream);
  b = new_zeros (NULL, stream);

  insist (cug_buffer_write_data (a, (int[SIZE / 4]){ 5 }, SIZE, stream, &error));
  insist (cug_buffer_copy_to (a, b, stream, &error));
  assert_first (b, stream, 5);
  insist (cug_buffer_fill_pattern (b, pattern, stream, &error));
  insist (cug_buffer_copy_batch (&a, 1, &b, 1, stream, &error));
  assert_first (a, stream, 6);
  insist (cug_buffer_fill (a, 7, 8, stream, &error));
  assert_first (a, stream, 7);

  if (type == CUG_TYPE_UNIFIED_MEMORY_RESOURCE)
    {
      insist_with (PREFETCH, cug_buffer_prefetch (a, test_get_device (), stream, &error));
      insist_with (DISCARD, cug_buffer_discard (a, stream, &error));
    }
  insist (cug_pool_memory_resource_trim (CUG_POOL_MEMORY_RESOURCE (resource), 0, &error));
}

static void
play_device_memory (void)
{
  use_resource (CUG_TYPE_DEVICE_MEMORY_RESOURCE, TRUE);
  use_resource (CUG_TYPE_DEVICE_MEMORY_RESOURCE, FALSE);
}

static void
play_pinned_memory (void)
{
  use_resource (CUG_TYPE_PINNED_MEMORY_RESOURCE, TRUE);
  use_resource (CUG_TYPE_PINNED_MEMORY_RESOURCE, FALSE);
}

static void
play_unified_memory (void)
{
  if (!has (UNIFIED_MEMORY))
    {
      assert_fails (cug_unified_memory_resource_new (test_get_device (), &error), NOT_SUPPORTED,
                    "*");
      return;
    }

  use_resource (CUG_TYPE_UNIFIED_MEMORY_RESOURCE, TRUE);
  use_resource (CUG_TYPE_UNIFIED_MEMORY_RESOURCE, FALSE);
}

static void
play_virtual_memory (void)
{
  g_autoptr (CugStream) stream = new_stream ();
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) buffer = NULL;

  insist_with (VIRTUAL_MEMORY,
               resource = cug_virtual_memory_resource_new (test_get_device (), &error));
  if (resource == NULL)
    return;

  buffer = new_zeros (resource, stream);
  insist (cug_buffer_fill (buffer, 9, 4, stream, &error));
  insist (cug_virtual_memory_resource_grow (CUG_VIRTUAL_MEMORY_RESOURCE (resource), buffer, 3 << 20,
                                            &error));
  assert_first (buffer, stream, 9);
}

static void
count (gpointer counter)
{
  g_atomic_int_inc ((int *) counter);
}

static void
play_streams (void)
{
  g_autoptr (CugStream) first = new_stream ();
  g_autoptr (CugStream) second = new_stream ();
  g_autoptr (CugKernel) add = new_kernel ();
  g_autoptr (CugBuffer) sum = NULL;
  g_autoptr (CugEvent) event = NULL;
  g_autoptr (CugEvent) shared = NULL;
  int n_calls = 0;

  insist (sum = cug_program_get_global (cug_kernel_get_program (add), "total", &error));
  insist (cug_kernel_launch (add, first, ONE, CUG_ARGS (sum, 1), &error));
  insist (event = cug_stream_record (first, &error));
  insist (cug_stream_wait_event (second, event, &error));
  insist (cug_kernel_launch (add, second, ONE, CUG_ARGS (sum, 2), &error));
  insist (
      cug_stream_add_callback (second, CUG_CALLBACK_MODE_INLINE, count, &n_calls, NULL, &error));
  insist (cug_stream_wait_stream (first, second, &error));
  insist (cug_event_synchronize (event, &error));
  insist (cug_device_synchronize (test_get_device (), &error));
  assert_first (sum, first, 3);
  g_assert_cmpint (g_atomic_int_get (&n_calls), ==, 1);

  insist_with (IPC_EVENTS,
               shared = cug_event_new (test_get_device (), CUG_EVENT_FLAGS_IPC, &error));
}

typedef struct
{
  CugStream *stream;
  CugGraphBuilder *builder;
  CugKernel *add;
  CugBuffer *a, *b;
  CugGraph *graph;
  CugGraphExec *exec;
} Stage;

static Stage
set_stage (void)
{
  Stage self = { new_stream (), .add = new_kernel () };

  self.a = new_zeros (NULL, self.stream);
  self.b = new_zeros (NULL, self.stream);
  insist (self.builder = cug_graph_builder_new (test_get_device (), &error));
  return self;
}

static void
clear_stage (Stage *self)
{
  gpointer objects[] = { self->exec, self->graph, self->builder, self->a,
                         self->b,    self->add,   self->stream };

  for (guint i = 0; i < G_N_ELEMENTS (objects); i++)
    g_clear_object (&objects[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Stage, clear_stage)

static gboolean
capture (Stage *self, gboolean (*record) (Stage *self, GError **error), GError **error)
{
  if (!cug_graph_builder_begin (self->builder, CUG_CAPTURE_MODE_GLOBAL, error))
    return FALSE;
  if (record (self, error))
    return (self->graph = cug_graph_builder_end (self->builder, error)) != NULL;

  cug_graph_builder_abort (self->builder);
  return FALSE;
}

static void
instantiate (Stage *self)
{
  insist (self->exec =
              cug_graph_instantiate (self->graph, CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD, &error));
  insist (cug_graph_exec_upload (self->exec, self->stream, &error));
}

static void
launch_and_expect (Stage *self, CugBuffer *buffer, int expected)
{
  insist (cug_graph_exec_launch (self->exec, self->stream, &error));
  assert_first (buffer, self->stream, expected);
}

static gboolean
record_branches (Stage *self, GError **error)
{
  CugStream *origin = CUG_STREAM (self->builder);
  g_autoptr (CugGraphBuilder) fork = NULL;

  return cug_kernel_launch (self->add, origin, ONE, CUG_ARGS (self->a, 1), error) &&
         (fork = cug_graph_builder_fork (self->builder, error)) != NULL &&
         cug_buffer_fill (self->b, 0, 4, CUG_STREAM (fork), error) &&
         cug_graph_builder_join (self->builder, CUG_STREAM (fork), error) &&
         cug_buffer_copy_to (self->a, self->b, origin, error);
}

static void
play_updates (void)
{
  g_auto (Stage) stage = set_stage ();
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) pinned = NULL;
  g_autoptr (GPtrArray) nodes = NULL;
  CugNode *node;

  insist (capture (&stage, record_branches, &error));
  instantiate (&stage);
  launch_and_expect (&stage, stage.b, 1);

  nodes = cug_graph_get_nodes (stage.graph);
  insist (node = cug_graph_exec_get_node (stage.exec, nodes->pdata[0], &error));
  insist (cug_kernel_node_set_argument (CUG_KERNEL_NODE (node), 1, CUG_ARG (10), &error));
  launch_and_expect (&stage, stage.b, 11);
  insist (cug_node_set_enabled (node, FALSE, &error));
  launch_and_expect (&stage, stage.b, 11);

  insist (resource = cug_pinned_memory_resource_new (test_get_device (), &error));
  pinned = new_zeros (resource, stage.stream);
  insist (cug_graph_exec_rebind (stage.exec, &stage.b, 1, &pinned, 1, &error));
  launch_and_expect (&stage, pinned, 11);

  insist (cug_graph_exec_update (stage.exec, stage.graph, &error));
  launch_and_expect (&stage, stage.b, 12);
}

/* Adds 5 to a for each count in b, and once more if a is then not 0. */
static void
play_conditionals (void)
{
  g_auto (Stage) stage = set_stage ();
  g_autoptr (CugCondition) condition = NULL;
  g_autoptr (CugBuffer) counter = NULL;
  g_autoptr (CugGraph) body = NULL;
  g_autoptr (CugGraph) empty = NULL;
  gpointer node = NULL;

  insist (counter = cug_buffer_slice (stage.b, 0, 4, &error));
  insist (condition = cug_condition_new_from_buffer (counter, &error));
  insist (cug_buffer_fill (counter, 3, 4, stage.stream, &error));
  insist (empty = cug_graph_new (test_get_device (), &error));
  insist (body = cug_graph_clone (empty, &error));
  insist (cug_graph_add_kernel (body, NULL, 0, stage.add, ONE, CUG_ARGS (stage.a, 5), &error));
  insist (cug_graph_add_kernel (body, NULL, 0, stage.add, ONE, CUG_ARGS (counter, -1), &error));

  insist (stage.graph = cug_graph_new (test_get_device (), &error));
  insist_with (CONDITIONALS,
               node = cug_graph_add_while (stage.graph, NULL, 0, condition, body, &error));
  if (node == NULL)
    return;

  insist_with (BRANCHES, cug_graph_add_if_else (stage.graph, CUG_AFTER (node), condition, empty,
                                                body, &error));
  instantiate (&stage);
  launch_and_expect (&stage, stage.a, has (BRANCHES) ? 20 : 15);
}

static gboolean
record_scratch (Stage *self, GError **error)
{
  g_autoptr (CugMemoryResource) memory = cug_graph_memory_resource_new (test_get_device (), error);
  CugStream *stream = CUG_STREAM (self->builder);
  g_autoptr (CugBuffer) scratch = NULL;

  if (memory == NULL ||
      (scratch = cug_memory_resource_allocate (memory, SIZE, stream, error)) == NULL ||
      !cug_buffer_copy_to (self->a, scratch, stream, error) ||
      !cug_kernel_launch (self->add, stream, ONE, CUG_ARGS (scratch, 4), error) ||
      !cug_buffer_copy_to (scratch, self->a, stream, error))
    return FALSE;

  cug_buffer_close (scratch);
  return TRUE;
}

/* A graph with allocation nodes has one try at being instantiated. */
static gboolean
capture_and_instantiate (Stage *self, GError **error)
{
  g_clear_object (&self->graph);
  return capture (self, record_scratch, error) &&
         (self->exec = cug_graph_instantiate (self->graph, CUG_INSTANTIATE_FLAGS_NONE, error));
}

static void
play_graph_memory (void)
{
  g_auto (Stage) stage = set_stage ();

  insist_with (DEVICE_POOLS, capture_and_instantiate (&stage, &error));
  if (stage.exec == NULL)
    return;

  launch_and_expect (&stage, stage.a, 4);
  launch_and_expect (&stage, stage.a, 8);
}

static void
play_products (void)
{
  g_auto (Stage) stage = set_stage ();
  g_autoptr (CugStridedView) a = NULL;
  g_autoptr (CugStridedView) c = NULL;
  g_autoptr (CugBlas) blas = NULL;
  const gint64 shape[] = { 2, 2 };
  const int one = 0x3f800000, two = 0x40000000, four = 0x40800000;

  insist (cug_buffer_fill (stage.a, one, 4, stage.stream, &error));
  insist (a = cug_strided_view_new (stage.a, CUG_DATA_TYPE_FLOAT32, shape, 2, &error));
  insist (c = cug_strided_view_new (stage.b, CUG_DATA_TYPE_FLOAT32, shape, 2, &error));
  insist (blas = cug_blas_new (test_get_device (), &error));
  insist (cug_blas_gemm (blas, a, a, c, 1, 0, stage.stream, &error));
  assert_first (stage.b, stage.stream, two);

  insist (stage.graph = cug_graph_new (test_get_device (), &error));
  insist (cug_graph_add_gemm (stage.graph, NULL, 0, blas, a, a, c, 1, 1, &error));
  instantiate (&stage);
  launch_and_expect (&stage, stage.b, four);
}

/* Makes “y” the sum of “x” and “step”, by way of a temporary. */
static gboolean
record_ports (Stage *self, GError **error)
{
  g_autoptr (CugMemoryResource) memory =
      cug_temporary_memory_resource_new (test_get_device (), error);
  CugStream *stream = CUG_STREAM (self->builder);
  g_autoptr (CugBuffer) hidden = NULL;
  CugPort *step;

  return memory != NULL &&
         (step = cug_graph_builder_add_input (self->builder, "step", CUG_ARG (1), error)) != NULL &&
         cug_graph_builder_add_input (self->builder, "x", CUG_ARG (self->a), error) &&
         cug_graph_builder_add_output (self->builder, "y", CUG_ARG (self->b), error) &&
         cug_graph_builder_push_label (self->builder, "layer", error) &&
         (hidden = cug_memory_resource_allocate (memory, SIZE, stream, error)) != NULL &&
         cug_buffer_copy_to (self->a, hidden, stream, error) &&
         cug_kernel_launch (self->add, stream, ONE, CUG_ARGS (hidden, step), error) &&
         cug_buffer_copy_to (hidden, self->b, stream, error);
}

static void
set_port (Stage *self, const char *name, const GValue *value)
{
  CugPort *port;

  insist (port = cug_graph_exec_get_port (self->exec, name, &error));
  insist (cug_port_set_value (port, value, &error));
}

static gboolean
record_launch (Stage *self, GError **error)
{
  return cug_graph_exec_launch_with (self->exec, CUG_STREAM (self->builder), CUG_NAMES ("step"),
                                     CUG_ARGS (7), error);
}

static void
play_ports (void)
{
  g_auto (Stage) stage = set_stage ();
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) pinned = NULL;

  insist (capture (&stage, record_ports, &error));
  instantiate (&stage);
  launch_and_expect (&stage, stage.b, 1);
  insist (cug_graph_exec_launch_with (stage.exec, stage.stream, CUG_NAMES ("x", "y", "step"),
                                      CUG_ARGS (stage.b, stage.a, 10), &error));
  assert_first (stage.a, stage.stream, 11);

  insist (resource = cug_pinned_memory_resource_new (test_get_device (), &error));
  pinned = new_zeros (resource, stage.stream);
  set_port (&stage, "x", CUG_ARG (stage.a));
  set_port (&stage, "y", CUG_ARG (pinned));
  set_port (&stage, "step", CUG_ARG (100));
  launch_and_expect (&stage, pinned, 111);

  insist (cug_graph_exec_update (stage.exec, stage.graph, &error));
  launch_and_expect (&stage, stage.b, 12);

  g_clear_object (&stage.graph);
  insist (capture (&stage, record_launch, &error));
  g_clear_object (&stage.exec);
  instantiate (&stage);
  launch_and_expect (&stage, stage.b, 18);
}

/* Adds @step to a, by way of the start of a temporary. */
static CugGraphExec *
new_sharer (Stage *self, CugWorkspace *workspace, guint64 size, int step)
{
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugBuffer) hidden = NULL;
  CugGraphExec *exec;
  gpointer load, add;

  insist (graph = cug_graph_new (test_get_device (), &error));
  insist (hidden = cug_graph_add_temporary (graph, size, &error));
  insist (load = cug_graph_add_memcpy (graph, NULL, 0, hidden, self->a, SIZE, &error));
  insist (add = cug_graph_add_kernel (graph, CUG_AFTER (load), self->add, ONE,
                                      CUG_ARGS (hidden, step), &error));
  insist (cug_graph_add_memcpy (graph, CUG_AFTER (add), self->a, hidden, SIZE, &error));
  insist (exec = cug_graph_instantiate_with_workspace (graph, CUG_INSTANTIATE_FLAGS_NONE, workspace,
                                                       &error));
  return exec;
}

static void
play_shared_workspace (void)
{
  g_auto (Stage) stage = set_stage ();
  g_autoptr (CugStream) other = new_stream ();
  g_autoptr (CugWorkspace) workspace = NULL;
  g_autoptr (CugGraphExec) large = NULL;

  insist (workspace = cug_workspace_new (test_get_device (), &error));
  stage.exec = new_sharer (&stage, workspace, SIZE, 1);
  insist (cug_graph_exec_launch (stage.exec, stage.stream, &error));
  large = new_sharer (&stage, workspace, 4096, 10);
  insist (cug_graph_exec_launch (large, other, &error));
  cug_workspace_close (workspace);
  launch_and_expect (&stage, stage.a, 12);
}

static void
play_declared_access (void)
{
  g_auto (Stage) stage = set_stage ();
  guint64 address = cug_buffer_get_address (stage.a);
  g_autoptr (GBytes) target = g_bytes_new (&address, sizeof address);
  g_autoptr (CugKernel) add = NULL;
  gpointer node;

  insist (add = cug_program_get_kernel (cug_kernel_get_program (stage.add), "add_within", &error));
  insist (stage.graph = cug_graph_new (test_get_device (), &error));
  insist (node = cug_graph_add_kernel (stage.graph, NULL, 0, add, ONE, CUG_ARGS (target), &error));
  insist (cug_node_declare_access (node, NULL, 0, CUG_BUFFERS (stage.a), &error));
  insist (cug_node_rebind (node, CUG_BUFFERS (stage.a), CUG_BUFFERS (stage.b), &error));
  insist (cug_graph_add_output (stage.graph, "sum", CUG_ARG (stage.b), &error));
  instantiate (&stage);
  launch_and_expect (&stage, stage.b, 1);
  set_port (&stage, "sum", CUG_ARG (stage.a));
  launch_and_expect (&stage, stage.a, 1);

  insist (node = cug_graph_exec_get_node (stage.exec, node, &error));
  insist (cug_node_rebind (node, CUG_BUFFERS (stage.a), CUG_BUFFERS (stage.b), &error));
  launch_and_expect (&stage, stage.b, 2);
}

/* The file has a program with a variable, a temporary, and memory of two kinds. */
static void
play_files (void)
{
  g_auto (Stage) stage = set_stage ();
  g_autoptr (CugArchive) saved = NULL, loaded = NULL;
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) y = NULL;
  g_autoptr (GBytes) bytes = NULL;
  CugPort *port;

  insist (resource = cug_pinned_memory_resource_new (test_get_device (), &error));
  g_object_unref (stage.b);
  stage.b = new_zeros (resource, stage.stream);
  insist (capture (&stage, record_ports, &error));
  insist (cug_buffer_fill (stage.a, 40, 4, stage.stream, &error));

  insist (saved = cug_archive_new (test_get_device (), &error));
  insist (cug_archive_add_graph (saved, "main", stage.graph, &error));
  insist (bytes = cug_archive_to_bytes (saved, stage.stream, &error));
  insist (loaded = cug_archive_new_from_bytes (test_get_device (), bytes, &error));

  g_clear_object (&stage.graph);
  insist (stage.graph = cug_archive_get_graph (loaded, "main", &error));
  insist (port = cug_graph_get_port (stage.graph, "y", &error));
  y = cug_port_get_buffer (port);
  instantiate (&stage);
  launch_and_expect (&stage, y, 41);
  assert_first (stage.b, stage.stream, 0);
}

/* A profile that fails may have launched, so the graph starts by setting all that it changes. */
static void
profile_and_expect (Stage *self, guint64 most_runs, int expected)
{
  g_autoptr (CugProfile) profile = NULL;
  guint64 runs = 0;

  instantiate (self);
  if (cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA &&
      !cug_cupti_resolve ("cuptiGetVersion", &(gpointer){ NULL }, NULL))
    return;

  insist (profile = cug_graph_exec_profile (self->exec, self->stream, 2, &error));
  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (profile)); i++)
    {
      g_autoptr (CugProfileEntry) entry = g_list_model_get_item (G_LIST_MODEL (profile), i);

      if (cug_profile_entry_get_node (entry) != NULL)
        runs = MAX (runs, cug_profile_entry_get_count (entry));
    }

  g_assert_cmpuint (runs, ==, 2 * most_runs);
  assert_first (self->a, self->stream, expected);
  insist (cug_buffer_fill (self->a, 99, 4, self->stream, &error));
  launch_and_expect (self, self->a, expected);
}

static void
play_profile (void)
{
  g_auto (Stage) stage = set_stage ();
  gpointer fill;

  insist (stage.graph = cug_graph_new (test_get_device (), &error));
  insist (fill = cug_graph_add_memset (stage.graph, NULL, 0, stage.a, 1, 4, &error));
  insist (cug_graph_add_kernel (stage.graph, CUG_AFTER (fill), stage.add, ONE,
                                CUG_ARGS (stage.a, 5), &error));
  profile_and_expect (&stage, 1, 6);
}

/* This one rebuilds its executable, before and after. */
static void
play_profile_of_loop (void)
{
  g_auto (Stage) stage = set_stage ();
  g_autoptr (CugCondition) condition = NULL;
  g_autoptr (CugBuffer) counter = NULL;
  g_autoptr (CugGraph) body = NULL;
  gpointer fill, loop = NULL;

  insist (counter = cug_buffer_slice (stage.a, 0, 4, &error));
  insist (condition = cug_condition_new_from_buffer (counter, &error));
  insist (body = cug_graph_new (test_get_device (), &error));
  insist (cug_graph_add_kernel (body, NULL, 0, stage.add, ONE, CUG_ARGS (counter, -1), &error));

  insist (stage.graph = cug_graph_new (test_get_device (), &error));
  insist (fill = cug_graph_add_memset (stage.graph, NULL, 0, counter, 3, 4, &error));
  insist_with (CONDITIONALS,
               loop = cug_graph_add_while (stage.graph, CUG_AFTER (fill), condition, body, &error));
  if (loop != NULL)
    profile_and_expect (&stage, 3, 0);
}

const Scene scenes[] = {
  { "device-memory", play_device_memory },
  { "pinned-memory", play_pinned_memory },
  { "unified-memory", play_unified_memory },
  { "virtual-memory", play_virtual_memory },
  { "streams", play_streams },
  { "updates", play_updates },
  { "conditionals", play_conditionals },
  { "graph-memory", play_graph_memory },
  { "products", play_products },
  { "ports", play_ports },
  { "shared-workspace", play_shared_workspace },
  { "declared-access", play_declared_access },
  { "files", play_files },
  { "profile", play_profile },
  { "profile-of-loop", play_profile_of_loop },
  { NULL },
};
