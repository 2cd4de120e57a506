/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

static CUgraph *
add_conditional (CUgraph target,
                 CUgraphConditionalNodeType type,
                 guint n_bodies,
                 guint value,
                 CUgraphConditionalHandle *handle)
{
  CUgraphNodeParams *node = start_node (CU_GRAPH_NODE_TYPE_CONDITIONAL);

  assert_ok (cu->GraphConditionalHandleCreate (&node->conditional.handle, graph, context, value,
                                               CU_GRAPH_COND_ASSIGN_DEFAULT));
  node->conditional.type = type;
  node->conditional.size = n_bodies;
  node->conditional.ctx = context;
  add (target, NULL, node);
  if (handle != NULL)
    *handle = node->conditional.handle;
  return node->conditional.phGraph_out;
}

static void
test_empty_graph_launches (void)
{
  launch ();
  assert_ok (cu->StreamSynchronize (stream));
}

static void
test_empty_copy_or_fill_is_refused (void)
{
  CUgraphNodeParams *fill;

  assert_error (try_add (graph, NULL, copy_of (a, b, 0)), INVALID_VALUE);
  fill = fill_of (a, 1);
  fill->memset.width = 0;
  assert_error (try_add (graph, NULL, fill), INVALID_VALUE);
}

static void
test_edges_decide_the_order (void)
{
  CUgraphNode copy = add (graph, NULL, copy_of (b, a, 4));
  CUgraphNode fill = add (graph, NULL, fill_of (a, 1));

  assert_ok (cu->GraphAddDependencies (graph, &fill, &copy, NULL, 1));
  assert_error (cu->GraphAddDependencies (graph, &fill, &copy, NULL, 1), INVALID_VALUE);
  launch ();
  g_assert_cmpuint (peek (b), ==, 1);
}

static void
test_cycle_fails_at_instantiation (void)
{
  CUgraphNode first = add (graph, NULL, fill_of (a, 1));
  CUgraphNode second = add (graph, first, fill_of (a, 2));

  assert_ok (cu->GraphAddDependencies (graph, &second, &first, NULL, 1));
  assert_error (cu->GraphInstantiateWithFlags (&executable, graph, 0), INVALID_VALUE);
}

static void
test_long_chain_runs (void)
{
  CUgraphNode last = NULL;

  for (guint i = 1; i <= 100000; i++)
    last = add (graph, last, fill_of (a, i));
  launch ();
  g_assert_cmpuint (peek (a), ==, 100000);
}

static void
test_running_launch_outlives_everything (void)
{
  add (graph, NULL, fill_of (a, 1));
  instantiate ();
  assert_ok (cu->GraphDestroy (g_steal_pointer (&graph)));
  assert_ok (cu->GraphUpload (executable, stream));
  hold (stream);
  launch ();
  assert_ok (cu->GraphExecDestroy (g_steal_pointer (&executable)));
  let_go ();
  g_assert_cmpuint (peek (a), ==, 1);
}

static void
test_launches_never_overlap (void)
{
  add (graph, NULL, fill_of (a, 1));
  launch ();
  hold (other);
  assert_ok (cu->MemsetD32Async (b, 2, 1, other));
  assert_ok (cu->GraphLaunch (executable, other));
  launch ();
  assert_error (cu->StreamQuery (stream), NOT_READY);
  let_go ();
  g_assert_cmpuint (peek (b), ==, 2);
}

static void
test_updates_affect_later_launches (void)
{
  CUgraphNode fill = add (graph, NULL, fill_of (a, 1));

  instantiate ();
  assert_ok (cu->GraphUpload (executable, stream));
  hold (stream);
  launch ();
  assert_ok (cu->GraphExecNodeSetParams (executable, fill, fill_of (b, 2)));
  launch ();
  assert_ok (cu->GraphExecNodeSetParams (executable, fill, fill_of (b, 3)));
  assert_ok (cu->GraphNodeSetEnabled (executable, fill, FALSE));
  launch ();
  let_go ();
  g_assert_cmpuint (peek (a), ==, 1);
  g_assert_cmpuint (peek (b), ==, 2);
}

static void
test_only_work_can_be_disabled (void)
{
  CUgraphNode empty = add (graph, NULL, start_node (CU_GRAPH_NODE_TYPE_EMPTY));

  instantiate ();
  assert_error (cu->GraphNodeSetEnabled (executable, empty, FALSE), INVALID_VALUE);
}

static void
test_copy_update_keeps_class_and_tag (void)
{
  CUgraphNode copy = add (graph, NULL, copy_of (a, b, 8));
  CUgraphNodeParams *retagged;
  CUdeviceptr pooled;

  assert_ok (cu->MemAllocAsync (&pooled, SIZE, stream));
  instantiate ();
  words[0] = 6;
  assert_ok (cu->GraphExecNodeSetParams (executable, copy,
                                         copy_of (a, cug_pointer_to_address (words), SIZE)));
  assert_error (cu->GraphExecNodeSetParams (executable, copy, copy_of (a, pooled, 8)),
                INVALID_VALUE);
  retagged = copy_of (a, b, 8);
  retagged->memcpy.copyParams.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  assert_error (cu->GraphExecNodeSetParams (executable, copy, retagged), INVALID_VALUE);
  assert_ok (cu->GraphNodeSetParams (copy, copy_of (a, pooled, 8)));
  launch ();
  g_assert_cmpuint (peek (a), ==, 6);
  assert_ok (cu->MemFreeAsync (pooled, stream));
}

static void
test_child_is_copied_and_updated_by_topology (void)
{
  CUgraphNode fill, node;
  CUgraph child;

  assert_ok (cu->GraphCreate (&child, 0));
  fill = add (child, NULL, fill_of (a, 1));
  node = add (graph, NULL, child_of (child));
  assert_ok (cu->GraphNodeSetParams (fill, fill_of (a, 2)));
  launch ();
  g_assert_cmpuint (peek (a), ==, 1);

  assert_ok (cu->GraphExecNodeSetParams (executable, node, child_of (child)));
  add (child, fill, fill_of (a, 3));
  assert_refused (cu->GraphExecNodeSetParams (executable, node, child_of (child)));
  assert_ok (cu->GraphDestroy (child));
  launch ();
  g_assert_cmpuint (peek (a), ==, 2);
}

static void
test_launch_records_its_events_at_once (void)
{
  CUgraphNodeParams *record = start_node (CU_GRAPH_NODE_TYPE_EVENT_RECORD);

  record->eventRecord.event = event;
  add (graph, NULL, record);
  launch ();
  hold (stream);
  launch ();
  assert_error (cu->EventQuery (event), NOT_READY);
  let_go ();
  assert_ok (cu->EventSynchronize (event));
}

static void
test_branches_nest (void)
{
  CUgraph *branches = add_conditional (graph, CU_GRAPH_COND_TYPE_IF, 2, 0, NULL);
  CUgraph *cases;

  if (branches == NULL)
    return;

  add (branches[0], NULL, fill_of (b, 1));
  cases = add_conditional (branches[1], CU_GRAPH_COND_TYPE_SWITCH, 3, 2, NULL);
  for (guint i = 0; cases != NULL && i < 3; i++)
    add (cases[i], NULL, fill_of (a, 10 + i));
  launch ();
  g_assert_cmpuint (peek (a), ==, 12);
  g_assert_cmpuint (peek (b), ==, 0);
}

/* The body shifts a 1 out of a queue of words, so it runs twice; it shifts 7s into another. */
static void
test_loop_starts_from_its_default (void)
{
  CUfunction set_condition = get_builtin (CUG_BUILTIN_SET_CONDITION);
  CUgraphConditionalHandle handle;
  CUgraph *bodies = add_conditional (graph, CU_GRAPH_COND_TYPE_WHILE, 1, 1, &handle);
  void *arguments[] = { &handle, &a, &(guint32){ 0 } };
  CUgraphNodeParams *kernel;
  CUgraphNode last;

  if (bodies == NULL)
    return;

  last = add (bodies[0], NULL, copy_of (a, a + 4, 4));
  last = add (bodies[0], last, fill_of (a + 4, 0));
  last = add (bodies[0], last, copy_of (b, b + 4, 4));
  last = add (bodies[0], last, fill_of (b + 4, 7));
  kernel = start_node (CU_GRAPH_NODE_TYPE_KERNEL);
  kernel->kernel = (CUDA_KERNEL_NODE_PARAMS_v3){ set_condition, 1, 1, 1, 1, 1, 1, 0, arguments };
  add (bodies[0], last, kernel);

  for (guint32 repeats = 0; repeats < 2; repeats++)
    {
      assert_ok (cu->MemsetD32Async (a + 4, repeats, 1, stream));
      assert_ok (cu->MemsetD32Async (b, 0, 2, stream));
      launch ();
      g_assert_cmpuint (peek (b), ==, 7 * repeats);
    }
}

static void
test_node_in_body_is_updated (void)
{
  CUgraph *bodies = add_conditional (graph, CU_GRAPH_COND_TYPE_IF, 1, 1, NULL);
  CUgraphNode fill;

  if (bodies == NULL)
    return;

  fill = add (bodies[0], NULL, fill_of (a, 1));
  instantiate ();
  assert_ok (cu->GraphExecNodeSetParams (executable, fill, fill_of (a, 2)));
  launch ();
  g_assert_cmpuint (peek (a), ==, 2);
}

static void
test_clone_is_a_separate_copy (void)
{
  CUgraphNode copy = add (graph, NULL, copy_of (b, a, 4));
  CUgraphNode fill = add (graph, NULL, fill_of (a, 1));
  CUgraph original = graph;
  CUgraphNode nodes[3];
  size_t n_nodes = G_N_ELEMENTS (nodes);

  assert_ok (cu->GraphAddDependencies (original, &fill, &copy, NULL, 1));
  assert_ok (cu->GraphClone (&graph, original));
  assert_ok (cu->GraphNodeSetParams (fill, fill_of (a, 2)));
  add (original, copy, fill_of (b, 3));
  assert_ok (cu->GraphGetNodes (graph, nodes, &n_nodes));
  g_assert_cmpuint (n_nodes, ==, 2);
  g_assert_true (nodes[0] != copy && nodes[0] != fill);
  assert_ok (cu->GraphDestroy (original));

  launch ();
  g_assert_cmpuint (peek (b), ==, 1);
}

static void
assert_exclusive (void)
{
  CUgraphExec second;
  CUgraph parent, clone;

  assert_error (cu->GraphClone (&clone, graph), NOT_SUPPORTED);
  instantiate ();
  assert_error (cu->GraphInstantiateWithFlags (&second, graph, 0), NOT_SUPPORTED);
  assert_ok (cu->GraphExecDestroy (g_steal_pointer (&executable)));
  instantiate ();

  assert_ok (cu->GraphCreate (&parent, 0));
  assert_error (try_add (parent, NULL, child_of (graph)), NOT_SUPPORTED);
  assert_ok (cu->GraphDestroy (parent));
}

static void
test_conditional_graph_is_exclusive (void)
{
  add_conditional (graph, CU_GRAPH_COND_TYPE_IF, 1, 1, NULL);
  assert_exclusive ();
}

static void
test_allocating_graph_is_exclusive (void)
{
  add_allocation (NULL, &(CUdeviceptr){ 0 });
  assert_exclusive ();
}

static void
test_relaunch_needs_a_free (void)
{
  CUdeviceptr address;

  add_allocation (NULL, &address);
  launch ();
  assert_error (cu->GraphLaunch (executable, stream), INVALID_VALUE);
  assert_ok (cu->MemFreeAsync (address, stream));
  launch ();
  assert_ok (cu->MemFreeAsync (address, stream));
}

static void
test_relaunch_can_free_by_itself (void)
{
  CUdeviceptr address;
  cuuint64_t used = 0;

  add_allocation (NULL, &address);
  assert_ok (cu->GraphInstantiateWithFlags (&executable, graph,
                                            CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
  launch ();
  launch ();
  assert_ok (cu->DeviceGetGraphMemAttribute (0, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &used));
  g_assert_cmpuint (used, >=, SIZE);
  assert_ok (cu->MemFreeAsync (address, stream));
}

static void
test_address_is_reused_only_after_its_free (void)
{
  CUdeviceptr first, beside, after;
  CUgraphNode allocation = add_allocation (NULL, &first);
  CUgraphNode freeing = add (graph, allocation, free_of (first));

  add_allocation (allocation, &beside);
  add_allocation (freeing, &after);
  g_assert_cmpuint (beside, !=, first);
  g_assert_cmpuint (after, ==, first);
}

static void
test_fill_cannot_be_added_after_the_free (void)
{
  CUdeviceptr address;
  CUgraphNode allocation = add_allocation (NULL, &address), node;
  CUgraphNode filling = add (graph, allocation, fill_of (address, 1));

  add (graph, filling, free_of (address));
  assert_error (cu->GraphAddNode (&node, graph, &allocation, NULL, 1, fill_of (address, 2)),
                INVALID_VALUE);
}

static void
test_user_object_lives_as_long_as_the_executable (void)
{
  static int n_destroyed;
  CUuserObject object;

  add (graph, NULL, fill_of (a, 1));
  assert_ok (cu->UserObjectCreate (&object, &n_destroyed, count_call, 1,
                                   CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  assert_ok (cu->GraphRetainUserObject (graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  launch ();
  assert_ok (cu->GraphDestroy (g_steal_pointer (&graph)));
  assert_ok (cu->StreamSynchronize (stream));
  g_assert_cmpint (g_atomic_int_get (&n_destroyed), ==, 0);

  assert_ok (cu->GraphExecDestroy (g_steal_pointer (&executable)));
  for (guint i = 0; i < 10000 && g_atomic_int_get (&n_destroyed) == 0; i++)
    g_usleep (1000);
  g_assert_cmpint (g_atomic_int_get (&n_destroyed), ==, 1);
}

int
main (int argc, char **argv)
{
  fixture_init (&argc, &argv, "delay");

  fixture_add ("/graphs/empty-graph-launches", test_empty_graph_launches);
  fixture_add ("/graphs/empty-copy-or-fill-is-refused", test_empty_copy_or_fill_is_refused);
  fixture_add ("/graphs/edges-decide-the-order", test_edges_decide_the_order);
  fixture_add ("/graphs/cycle-fails-at-instantiation", test_cycle_fails_at_instantiation);
  fixture_add ("/graphs/long-chain-runs", test_long_chain_runs);
  fixture_add ("/graphs/running-launch-outlives-everything",
               test_running_launch_outlives_everything);
  fixture_add ("/graphs/launches-never-overlap", test_launches_never_overlap);
  fixture_add ("/graphs/updates-affect-later-launches", test_updates_affect_later_launches);
  fixture_add ("/graphs/only-work-can-be-disabled", test_only_work_can_be_disabled);
  fixture_add ("/graphs/copy-update-keeps-class-and-tag", test_copy_update_keeps_class_and_tag);
  fixture_add ("/graphs/child-is-copied-and-updated-by-topology",
               test_child_is_copied_and_updated_by_topology);
  fixture_add ("/graphs/launch-records-its-events-at-once", test_launch_records_its_events_at_once);
  fixture_add ("/graphs/branches-nest", test_branches_nest);
  fixture_add ("/graphs/loop-starts-from-its-default", test_loop_starts_from_its_default);
  fixture_add ("/graphs/node-in-body-is-updated", test_node_in_body_is_updated);
  fixture_add ("/graphs/conditional-graph-is-exclusive", test_conditional_graph_is_exclusive);
  fixture_add ("/graphs/allocating-graph-is-exclusive", test_allocating_graph_is_exclusive);
  fixture_add ("/graphs/relaunch-needs-a-free", test_relaunch_needs_a_free);
  fixture_add ("/graphs/relaunch-can-free-by-itself", test_relaunch_can_free_by_itself);
  fixture_add ("/graphs/fill-cannot-be-added-after-the-free",
               test_fill_cannot_be_added_after_the_free);
  fixture_add ("/graphs/address-is-reused-only-after-its-free",
               test_address_is_reused_only_after_its_free);
  fixture_add ("/graphs/user-object-lives-as-long-as-the-executable",
               test_user_object_lives_as_long_as_the_executable);
  fixture_add ("/graphs/clone-is-a-separate-copy", test_clone_is_a_separate_copy);

  return g_test_run ();
}
