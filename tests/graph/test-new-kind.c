/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Operations describe themselves: this file alone adds a kind of work, which stamps a number. */

#include "core/cug-stream-private.h"
#include "fixture.h"
#include "graph/cug-graph-add-private.h"
#include "graph/nodes/cug-node-private.h"
#include "memory/cug-buffer-private.h"
#include "promises/dot-order.h"

typedef struct
{
  CugOperation operation;
  CugOperand operands[1];
  guint value;
} Stamp;

static gboolean
enqueue_stamp (const CugOperation *operation, const CugSite *site, GError **error)
{
  const Stamp *self = (const Stamp *) operation;
  CUresult result =
      site->driver->MemsetD32Async (self->operands[0].address, self->value, 1, site->stream);

  return cug_context_check (site->context, result, "stamp the number", error);
}

static void
describe_stamp (const CugOperation *operation, CugContext *context, CugDescription *description)
{
  const Stamp *self = (const Stamp *) operation;

  description->node.type = CU_GRAPH_NODE_TYPE_MEMSET;
  description->node.memset = (CUDA_MEMSET_NODE_PARAMS_v2){
    .dst = self->operands[0].address,
    .value = self->value,
    .elementSize = 4,
    .width = 1,
    .height = 1,
    .ctx = context->handle,
  };
}

static void
print_stamp (const CugOperation *operation, GString *text)
{
  g_string_append_printf (text, "the number %u", ((const Stamp *) operation)->value);
}

typedef struct _StampNode StampNode;
typedef struct _StampNodeClass StampNodeClass;

GType stamp_node_get_type (void);
CUG_DEFINE_NODE_TYPE (StampNode, stamp_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)

static void
stamp_node_class_init (StampNodeClass *klass)
{
}

#define STAMP_CLASS(class_name, class_flags)                                                       \
  {                                                                                                \
    .name = (class_name), .flags = (class_flags), .colour = "#123456", .enqueue = enqueue_stamp,   \
    .describe = describe_stamp, .print = print_stamp                                               \
  }

static const CugOperationClass stamp_class = STAMP_CLASS ("stamp", CUG_OPERATION_DEVICE_WORK);
CUG_REGISTER_KIND (&stamp_class, stamp_node)

/* The same work and class of node, under another name and with one flag left out. */
#define DEFINE_VARIANT(variant, flag)                                                              \
  static const CugOperationClass variant##_class =                                                 \
      STAMP_CLASS (#variant, CUG_OPERATION_DEVICE_WORK & ~CUG_OPERATION_##flag);                   \
  static GType variant##_get_type (void) { return stamp_node_get_type (); }                        \
  CUG_REGISTER_KIND (&variant##_class, variant)

DEFINE_VARIANT (unrecordable, RECORDABLE)
DEFINE_VARIANT (immovable, REORDERABLE)
DEFINE_VARIANT (outermost, FITS_BODY)
DEFINE_VARIANT (mandatory, OPTIONAL)
DEFINE_VARIANT (constant, UPDATABLE)

static const CugOperation *
init_stamp (Stamp *self, const CugOperationClass *klass, CugBuffer *number, guint value)
{
  CUG_OPERATION_INIT (self, klass);
  self->value = value;
  assert_ok (cug_buffer_to_operand (number, CUG_ACCESS_WRITE, &self->operands[0], &error));
  return &self->operation;
}

#define STAMP(kind, number, value) init_stamp (&(Stamp){ 0 }, &kind##_class, number, value)

static gboolean
set_stamp (gpointer node, const CugOperation *stamp, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };

  if (cug_node_enter (&visit, node, stamp_node_get_type (), error) == NULL)
    return FALSE;

  return cug_node_replace (&visit, stamp, error);
}

static CugGraph *
new_stamp_graph (const CugOperation *stamp)
{
  CugGraph *graph = new_graph ();

  assert_ok (cug_graph_add_operation (graph, ROOT, stamp, &error));
  return graph;
}

static void
test_is_recorded_cloned_and_drawn (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL, clone = NULL;
  g_autofree char *dot = NULL;

  assert_ok (cug_stream_submit (CUG_STREAM (builder), STAMP (stamp, log, 4), &error));
  enqueue_append (builder, log, 2);
  graph = end_capture (builder);
  g_assert_cmpint (read_number (log), ==, 0);
  g_assert_cmpint (run_and_take (graph, log), ==, 42);

  clone = checked (cug_graph_clone (graph, &error));
  g_clear_object (&builder);
  g_clear_object (&graph);
  g_assert_true (G_OBJECT_TYPE (get_node (clone, 0)) == stamp_node_get_type ());
  assert_prints (get_node (clone, 0), "*stamp*: the number 4");
  dot = checked (cug_graph_to_dot (clone, &error));
  assert_matches (dot, "*n0 [label=\"stamp\\nthe number 4\", fillcolor=\"#123456\"]*n0 -> n1*");
  g_assert_cmpint (run_and_take (clone, log), ==, 42);
}

static void
test_is_changed_in_place (Subject *subject, gconstpointer way)
{
  g_autoptr (CugBuffer) first = new_number (0), second = new_number (0);
  gpointer node =
      checked (cug_graph_add_operation (subject->graph, ROOT, STAMP (stamp, first, 1), &error));

  assert_ok (set_stamp (subject_edit (subject, node), STAMP (stamp, second, 2), &error));
  subject_run (subject);
  g_assert_cmpint (read_number (first), ==, 0);
  g_assert_cmpint (read_number (second), ==, 2);
  if (subject->exec != NULL)
    g_assert_cmpuint (cug_graph_exec_get_rebuild_count (subject->exec), ==, 0);
}

static void
test_is_rebound (void)
{
  g_autoptr (CugBuffer) old = new_number (0), new = new_number (0);
  g_autoptr (CugGraph) graph = new_stamp_graph (STAMP (stamp, old, 7));
  g_autoptr (CugGraphExec) exec = instantiate (graph, OPTIMIZE);

  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (old), BUFFERS (new), &error));
  g_assert_cmpint (launch_and_take (exec, new), ==, 7);
}

static void
test_is_captured_only_with_its_flag (void)
{
  g_autoptr (CugBuffer) number = new_number (0);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;

  assert_fails (cug_stream_submit (CUG_STREAM (builder), STAMP (unrecordable, number, 7), &error),
                CAPTURE, "*unrecordable cannot be captured*");
  graph = end_capture (builder);
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 0);

  assert_ok (cug_stream_submit (stream, STAMP (unrecordable, number, 7), &error));
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (read_number (number), ==, 7);
}

static gboolean
parallel_keeps_it_first (const CugOperation *stamp)
{
  g_autoptr (CugBuffer) other = new_number (0);
  g_autoptr (CugGraph) graph = new_stamp_graph (stamp);
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (DotOrder) order = NULL;

  add_last (graph, "append", CUG_ARGS (other, 1));
  exec = instantiate (graph, PARALLEL);
  order = dot_order_new_for_executable (exec);
  return dot_order_has_path (order, 0, 1);
}

static void
test_is_reordered_only_with_its_flag (void)
{
  g_autoptr (CugBuffer) number = new_number (0);

  g_assert_false (parallel_keeps_it_first (STAMP (stamp, number, 7)));
  g_assert_true (parallel_keeps_it_first (STAMP (immovable, number, 7)));
}

static void
test_is_in_a_body_only_with_its_flag (void)
{
  g_autoptr (CugBuffer) number = new_number (0);
  g_autoptr (CugGraph) fit = new_stamp_graph (STAMP (stamp, number, 7)),
                       unfit = new_stamp_graph (STAMP (outermost, number, 8)), graph = new_graph ();
  g_autoptr (CugCondition) always = cug_condition_new (1);

  require_feature (CONDITIONALS);
  assert_fails (cug_graph_add_if (graph, ROOT, always, unfit, &error), INVALID_ARGUMENT,
                "*cannot hold outermost nodes*");
  assert_ok (cug_graph_add_if (graph, ROOT, always, fit, &error));
  g_assert_cmpint (run_and_take (graph, number), ==, 7);
}

static void
test_is_disabled_only_with_its_flag (void)
{
  g_autoptr (CugBuffer) number = new_number (0);
  g_autoptr (CugGraph) graph = new_stamp_graph (STAMP (mandatory, number, 1));
  CugNode *first = get_node (graph, 0);
  CugNode *second = checked (
      cug_graph_add_operation (graph, CUG_AFTER (first), STAMP (stamp, number, 2), &error));

  assert_fails (cug_node_set_enabled (first, FALSE, &error), NOT_SUPPORTED, "*cannot disable*");
  assert_ok (cug_node_set_enabled (second, FALSE, &error));
  g_assert_cmpint (run_and_take (graph, number), ==, 1);
}

static void
test_is_updated_by_a_rebuild_without_its_flag (void)
{
  g_autoptr (CugBuffer) number = new_number (0);
  g_autoptr (CugGraph) graph = new_stamp_graph (STAMP (constant, number, 1));
  g_autoptr (CugGraphExec) strict = instantiate (graph, IN_PLACE),
                           lenient = instantiate (graph, ALLOW_REBUILD);

  assert_ok (set_stamp (get_node (graph, 0), STAMP (constant, number, 2), &error));
  assert_fails (cug_graph_exec_update (strict, graph, &error), UPDATE_REFUSED, "*allow-rebuild*");
  g_assert_cmpint (launch_and_take (strict, number), ==, 1);
  assert_ok (cug_graph_exec_update (lenient, graph, &error));
  g_assert_cmpint (launch_and_take (lenient, number), ==, 2);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (lenient), ==, 1);
}

static void
test_needs_to_be_registered (void)
{
  static const CugOperationClass stranger_class =
      STAMP_CLASS ("stranger", CUG_OPERATION_DEVICE_WORK);
  g_autoptr (CugBuffer) number = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();

  assert_fails (cug_graph_add_operation (graph, ROOT, STAMP (stranger, number, 1), &error),
                NOT_SUPPORTED, "*no node for a stranger*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/new-kind/is-recorded-cloned-and-drawn", test_is_recorded_cloned_and_drawn);
  g_test_add_func ("/new-kind/is-rebound", test_is_rebound);
  g_test_add_func ("/new-kind/is-captured-only-with-its-flag", test_is_captured_only_with_its_flag);
  g_test_add_func ("/new-kind/is-reordered-only-with-its-flag",
                   test_is_reordered_only_with_its_flag);
  g_test_add_func ("/new-kind/is-in-a-body-only-with-its-flag",
                   test_is_in_a_body_only_with_its_flag);
  g_test_add_func ("/new-kind/is-disabled-only-with-its-flag", test_is_disabled_only_with_its_flag);
  g_test_add_func ("/new-kind/is-updated-by-a-rebuild-without-its-flag",
                   test_is_updated_by_a_rebuild_without_its_flag);
  g_test_add_func ("/new-kind/needs-to-be-registered", test_needs_to_be_registered);
  add_test_for_each_way ("/new-kind/is-changed-in-place", test_is_changed_in_place);

  return g_test_run ();
}
