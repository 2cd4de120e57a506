/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "dot-order.h"
#include "fixture.h"

/* The edges that CUG_INSTANTIATE_FLAGS_PARALLEL leaves in small graphs. test-parallel-rules.c
 * checks random ones, and test-model.c the results. */

#define SIZE 64
#define ONE CUG_LAUNCH_CONFIG (1, 1)

static const char source[] = "struct Box { int *inside; };\n"
                             "__global__ void add (int *out, const int *in) { *out += *in; }\n"
                             "__global__ void untyped (void *data) {}\n"
                             "__global__ void indirect (int **data) {}\n"
                             "__global__ void boxed (Box box) {}\n"
                             "__global__ void boxes (const Box *boxes) {}\n";

typedef struct
{
  CugGraphBuilder *builder;
  CugBuffer *a, *b, *c;
  CugGraph *graph;
  CugGraphExec *exec;
} Fixture;

static void
set_up (Fixture *self, gconstpointer unused)
{
  self->a = test_allocate_filled (SIZE, 1);
  self->b = test_allocate_filled (SIZE, 2);
  self->c = test_allocate_filled (SIZE, 3);
  self->builder = test_begin_capture ();
}

static void
tear_down (Fixture *self, gconstpointer unused)
{
  g_clear_object (&self->exec);
  g_clear_object (&self->graph);
  g_object_unref (self->builder);
  g_object_unref (self->a);
  g_object_unref (self->b);
  g_object_unref (self->c);
}

static void
fill (Fixture *self, CugBuffer *buffer, guint offset, guint size)
{
  g_autoptr (CugBuffer) slice = NULL;

  assert_ok (slice = cug_buffer_slice (buffer, offset, size, &error));
  assert_ok (cug_buffer_fill (slice, 7, 1, CUG_STREAM (self->builder), &error));
}

static void
add (Fixture *self, CugBuffer *out, CugBuffer *in)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "add");

  assert_ok (
      cug_kernel_launch (kernel, CUG_STREAM (self->builder), ONE, CUG_ARGS (out, in), &error));
}

static void
instantiate (Fixture *self, CugInstantiateFlags flags)
{
  assert_ok (self->graph = cug_graph_builder_end (self->builder, &error));
  assert_ok (self->exec = cug_graph_instantiate (self->graph,
                                                 CUG_INSTANTIATE_FLAGS_PARALLEL | flags, &error));
}

/* Takes @order. Gives the edges between top-level nodes, sorted, as in `0>1 0>2`. */
static char *
list_edges (DotOrder *order)
{
  GString *edges = g_string_new (NULL);

  for (guint from = 0; from < dot_order_count_nodes (order); from++)
    for (guint to = 0; to < dot_order_count_nodes (order); to++)
      if (dot_order_has_edge (order, from, to))
        g_string_append_printf (edges, "%s%u>%u", edges->len > 0 ? " " : "", from, to);

  dot_order_free (order);
  return g_string_free (edges, FALSE);
}

static void
assert_edges (Fixture *self, const char *expected)
{
  g_autofree char *edges = NULL;

  if (self->exec == NULL)
    instantiate (self, 0);
  edges = list_edges (dot_order_new_for_executable (self->exec));
  g_assert_cmpstr (edges, ==, expected);
}

static void
test_chains (Fixture *self, gconstpointer unused)
{
  g_autofree char *defined = NULL;

  for (guint i = 0; i < 3; i++)
    {
      add (self, self->a, self->c);
      add (self, self->b, self->c);
    }
  assert_edges (self, "0>2 1>3 2>4 3>5");

  defined = list_edges (dot_order_new_for_graph (self->graph));
  g_assert_cmpstr (defined, ==, "0>1 1>2 2>3 3>4 4>5");

  test_launch (self->exec);
  test_assert_bytes (self->a, 0, 4, 10);
  test_assert_bytes (self->b, 0, 4, 11);
}

static void
test_readers (Fixture *self, gconstpointer unused)
{
  fill (self, self->c, 0, SIZE);
  add (self, self->a, self->c);
  assert_ok (cug_buffer_copy_to (self->c, self->b, CUG_STREAM (self->builder), &error));
  fill (self, self->c, 0, SIZE);
  assert_edges (self, "0>1 0>2 1>3 2>3");
}

static void
test_slices (Fixture *self, gconstpointer unused)
{
  fill (self, self->a, 0, 16);
  fill (self, self->a, 16, 16);
  fill (self, self->a, 32, 16);
  fill (self, self->a, 15, 2);
  fill (self, self->a, 40, 0);
  assert_edges (self, "0>3 1>3");
}

static void
test_child (Fixture *self, gconstpointer unused)
{
  g_autoptr (CugGraph) child = NULL;

  assert_ok (child = cug_graph_new (test_get_device (), &error));
  assert_ok (cug_graph_add_memset (child, NULL, 0, self->a, 0, 1, &error));

  fill (self, self->a, 0, SIZE);
  fill (self, self->b, 0, SIZE);
  assert_ok (cug_graph_builder_embed (self->builder, child, &error));
  assert_edges (self, "0>2");
}

static void
do_nothing (gpointer unused)
{
}

static void
record_opaque_node (Fixture *self, const char *kind)
{
  CugStream *stream = CUG_STREAM (self->builder);
  g_autoptr (GBytes) box = g_bytes_new (&(gpointer){ NULL }, sizeof (gpointer));
  g_autoptr (CugCondition) condition = cug_condition_new (0);
  g_autoptr (CugKernel) kernel = NULL;
  g_autoptr (CugEvent) event = NULL;
  g_autoptr (CugGraph) body = NULL;

  if (g_str_equal (kind, "host"))
    assert_ok (
        cug_stream_add_callback (stream, CUG_CALLBACK_MODE_INLINE, do_nothing, NULL, NULL, &error));
  else if (g_str_equal (kind, "event"))
    {
      assert_ok (event = cug_event_new (test_get_device (), CUG_EVENT_FLAGS_NONE, &error));
      assert_ok (cug_stream_record_event (stream, event, &error));
    }
  else if (g_str_equal (kind, "conditional"))
    {
      assert_ok (body = cug_graph_new (test_get_device (), &error));
      assert_ok (cug_graph_add_memset (body, NULL, 0, self->c, 0, 4, &error));
      assert_ok (cug_graph_builder_add_if (self->builder, condition, body, &error));
    }
  else
    {
      kernel = g_str_equal (kind, "global")
                   ? test_get_kernel ("__device__ int n; __global__ void f (int *x) { n++; }", "f")
                   : test_get_kernel (source, kind);
      assert_ok (cug_kernel_launch (kernel, stream, ONE,
                                    g_str_equal (kind, "boxed") ? CUG_ARG (box) : CUG_ARG (self->c),
                                    1, &error));
    }
}

static void
test_opaque (Fixture *self, gconstpointer kind)
{
  if (g_str_equal (kind, "conditional"))
    require_feature (CONDITIONALS);

  fill (self, self->a, 0, 16);
  fill (self, self->a, 16, 16);
  record_opaque_node (self, kind);
  fill (self, self->b, 0, 16);
  fill (self, self->b, 16, 16);
  assert_edges (self, "0>2 1>2 2>3 2>4");
}

/* Records a fill of @a beside `b += c`, and gives the executable's kernel node. */
static CugKernelNode *
prepare_update (Fixture *self, CugInstantiateFlags flags)
{
  CugNode *node;

  fill (self, self->a, 0, SIZE);
  add (self, self->b, self->c);
  node = cug_graph_builder_get_last_node (self->builder);
  instantiate (self, flags);
  assert_edges (self, "");

  assert_ok (node = cug_graph_exec_get_node (self->exec, node, &error));
  return CUG_KERNEL_NODE (node);
}

static void
test_new_overlap_is_refused (Fixture *self, gconstpointer unused)
{
  CugKernelNode *node = prepare_update (self, 0);

  assert_fails (cug_kernel_node_set_argument (node, 1, CUG_ARG (self->a), &error), UPDATE_REFUSED,
                "*overlaps*");
  assert_fails (cug_graph_exec_rebind (self->exec, &self->c, 1, &self->a, 1, &error),
                UPDATE_REFUSED, "*overlaps*");
  assert_edges (self, "");

  test_launch (self->exec);
  test_assert_bytes (self->b, 0, 4, 2 + 3);
}

static void
test_new_overlap_rebuilds (Fixture *self, gconstpointer unused)
{
  CugKernelNode *node = prepare_update (self, CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD);

  assert_ok (cug_kernel_node_set_argument (node, 1, CUG_ARG (self->a), &error));
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (self->exec), ==, 1);
  assert_edges (self, "0>1");

  test_launch (self->exec);
  test_assert_bytes (self->b, 0, 4, 2 + 7);
}

static void
test_harmless_update (Fixture *self, gconstpointer unused)
{
  g_autoptr (CugBuffer) other = test_allocate_filled (SIZE, 40);

  assert_ok (cug_kernel_node_set_argument (prepare_update (self, 0), 1, CUG_ARG (other), &error));
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (self->exec), ==, 0);
  assert_edges (self, "");

  test_launch (self->exec);
  test_assert_bytes (self->b, 0, 4, 2 + 40);
}

int
main (int argc, char **argv)
{
  static const char *const opaque[] = { "host",     "event", "conditional", "untyped",
                                        "indirect", "boxed", "boxes",       "global" };

  test_init (&argc, &argv);

#define ADD(path, test, data) g_test_add (path, Fixture, data, set_up, test, tear_down)
  ADD ("/parallel/chains", test_chains, NULL);
  ADD ("/parallel/readers", test_readers, NULL);
  ADD ("/parallel/slices", test_slices, NULL);
  ADD ("/parallel/child", test_child, NULL);
  ADD ("/parallel/update/new-overlap-is-refused", test_new_overlap_is_refused, NULL);
  ADD ("/parallel/update/new-overlap-rebuilds", test_new_overlap_rebuilds, NULL);
  ADD ("/parallel/update/harmless", test_harmless_update, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (opaque); i++)
    {
      g_autofree char *path = g_strconcat ("/parallel/opaque/", opaque[i], NULL);

      ADD (path, test_opaque, opaque[i]);
    }

  return g_test_run ();
}
