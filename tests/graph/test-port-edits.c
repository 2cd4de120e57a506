/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Ports beside the other ways of changing an executable. */

#include "ports.h"

/* The driver cannot change a copy to pageable memory, so that value waits for the launch. */
static void
test_setter_sees_a_pending_value (CugInstantiateFlags flags)
{
  static int in = 20;
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), host = wrap_host (&in);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer copy = checked (cug_graph_add_memcpy (graph, ROOT, y, x, -1, &error));
  g_autoptr (CugGraphExec) exec = NULL;

  add_input (graph, "x", x);
  exec = instantiate (graph, flags | ALLOW_REBUILD);
  set_port (exec, "x", host);
  assert_ok (cug_memcpy_node_update (get_exec_node (exec, copy), y, x, 4, &error));
  g_assert_cmpint (launch_and_take (exec, y), ==, 10);
}

static void
test_fill_joins_a_pending_value (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0), next = new_number (0);
  g_autoptr (CugBuffer) other = new_number (0), pinned = test_allocate_pinned (4);
  g_autoptr (GBytes) pattern = g_bytes_new (&(int){ 7 }, 4);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer fill = checked (cug_graph_add_memset_pattern (graph, ROOT, other, pattern, &error));
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_memcpy (graph, CUG_AFTER (fill), y, x, -1, &error));
  add_input (graph, "x", x);
  exec = instantiate (graph, flags | ALLOW_REBUILD);
  set_port (exec, "x", pinned);
  assert_ok (cug_memset_node_set_destination (get_exec_node (exec, fill), pinned, &error));
  set_port (exec, "x", next);
  g_assert_cmpint (launch_and_take (exec, y), ==, 7);
}

static void
test_pending_value_outlives_its_buffer (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = test_allocate_filled (8, 0), half = slice_of (x, 4, 4);
  g_autoptr (CugBuffer) y = new_number (0), pinned = test_allocate_pinned (8);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_memcpy (graph, ROOT, y, half, -1, &error));
  add_input (graph, "x", x);
  exec = instantiate (graph, flags);
  fill_now (pinned, 1);
  set_port (exec, "x", pinned);
  cug_buffer_close (pinned);
  g_assert_cmphex (launch_and_take (exec, y), ==, 0x01010101);
}

static void
test_address_from_a_setter_moves (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (1), other = new_number (2), next = new_number (3);
  g_autoptr (CugBuffer) y = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer node = add_last (graph, "read_address", CUG_ARGS (cug_buffer_get_address (other), y));
  g_autoptr (CugGraphExec) exec = NULL;

  add_input (graph, "x", x);
  exec = instantiate (graph, flags);
  node = get_exec_node (exec, node);

  /* Only a node's second change takes the fast path for numbers. */
  assert_ok (cug_kernel_node_set_argument (node, 0, CUG_ARG (cug_buffer_get_address (y)), &error));
  assert_ok (cug_kernel_node_set_argument (node, 0, CUG_ARG (cug_buffer_get_address (x)), &error));
  set_port (exec, "x", next);
  g_assert_cmpint (launch_and_take (exec, y), ==, 3);
}

static void
test_rebind_passes_a_port_that_is_used_through_a_wrapper (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = test_allocate_filled (8, 0), y = new_number (0), y2 = new_number (0);
  g_autoptr (CugBuffer) half = checked (cug_buffer_new_from_address (
      test_get_device (), cug_buffer_get_address (x), 4, G_OBJECT (x), &error));
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  add_step (graph, half, y, 5);
  add_input (graph, "x", x);
  exec = instantiate (graph, flags);
  assert_ok (cug_graph_exec_rebind (exec, &y, 1, &y2, 1, &error));
  g_assert_cmpint (launch_and_take (exec, y2), ==, 5);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_flag ("/port-edits/setter-sees-a-pending-value",
                          test_setter_sees_a_pending_value);
  add_test_for_each_flag ("/port-edits/fill-joins-a-pending-value",
                          test_fill_joins_a_pending_value);
  add_test_for_each_flag ("/port-edits/pending-value-outlives-its-buffer",
                          test_pending_value_outlives_its_buffer);
  add_test_for_each_flag ("/port-edits/address-from-a-setter-moves",
                          test_address_from_a_setter_moves);
  add_test_for_each_flag ("/port-edits/rebind-passes-a-port-that-is-used-through-a-wrapper",
                          test_rebind_passes_a_port_that_is_used_through_a_wrapper);

  return g_test_run ();
}
