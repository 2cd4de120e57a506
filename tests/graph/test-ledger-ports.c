/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The blocks that a ledger makes ports of: when they move or are copied, and what setting one changes. */

#include "core/cug-device-private.h"
#include "framework.h"

static CugDriver real_driver;
static guint n_nodes_set;

static CUresult
count_node_set (CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *parameters)
{
  n_nodes_set++;
  return real_driver.GraphExecNodeSetParams (exec, node, parameters);
}

static void
test_port_sets_only_kernels_that_are_given_it (CugInstantiateFlags flags)
{
  CugDriver *table = (CugDriver *) test_get_device ()->context->driver;
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *sum, *y;

  framework_begin (fw);
  sum = framework_allocate (fw, BLOCK_SIZE, ARRAY);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "step", WORDS (x->address, sum->address, 1));
  for (guint i = 0; i < 8; i++)
    framework_launch (fw, "step", WORDS (sum->address, sum->address, 1));
  framework_launch (fw, "step", WORDS (sum->address, y->address, 1));
  sum->is_free = TRUE;
  framework_report (fw, "layer", EXHAUSTIVE, WORDS (x->address), NO_WORDS);
  framework_relocate (fw, NULL);

  real_driver = *table;
  n_nodes_set = 0;
  table->GraphExecNodeSetParams = count_node_set;
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 30);
  table->GraphExecNodeSetParams = real_driver.GraphExecNodeSetParams;

  /* The first kernel for “x”, and the last for “y”. */
  g_assert_cmpuint (n_nodes_set, ==, 2);
}

static void
test_port_sets_a_kernel_that_is_given_it_later (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *sum = framework_new_number (fw, 0, ARRAY), *y;

  framework_begin (fw);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "step", WORDS (x->address, sum->address, 1));
  framework_launch (fw, "step", WORDS (sum->address, sum->address, 1));
  framework_launch (fw, "step", WORDS (sum->address, y->address, 1));
  framework_report (fw, "layer", EXHAUSTIVE, WORDS (x->address), WORDS (sum->address));
  framework_relocate (fw, NULL);

  assert_ok (cug_kernel_node_set_argument (CUG_KERNEL_NODE (get_node (fw->graph, 1)), 0,
                                           CUG_ARG (x->address), &error));
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 22);
}

static void
test_port_is_written_in_place_and_another_is_unused (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugBuffer) value = new_block (20), ignored = new_block (0);
  g_autoptr (CugGraphExec) exec = NULL;
  Array *x = framework_new_number (fw, 0, PORT), *unused = framework_new_number (fw, 0, PORT);

  framework_begin (fw);
  framework_add_to (fw, x, 1);
  framework_relocate (fw, NULL);

  assert_fate (fw, x, PORT);
  assert_fate (fw, unused, UNUSED);
  add_input (fw->graph, "x", framework_get_port_memory (fw, x));
  add_input (fw->graph, "unused", framework_get_port_memory (fw, unused));
  exec = instantiate (fw->graph, flags);
  set_port (exec, "x", value);
  set_port (exec, "unused", ignored);
  test_launch (exec);
  test_launch (exec);
  g_assert_cmpint (framework_read (fw, cug_buffer_get_address (value)), ==, 22);
  g_assert_cmpuint (cug_graph_get_node_count (fw->graph), ==, 1);
}

static void
test_output_has_the_address_of_a_freed_input (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *middle, *y;

  framework_begin (fw);
  middle = framework_step (fw, x, 1, ARRAY);
  x->is_free = TRUE;
  y = framework_step (fw, middle, 1, PORT);
  middle->is_free = TRUE;
  framework_relocate (fw, NULL);

  g_assert_cmphex (y->address, ==, x->address);
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 22);
}

static void
test_output_has_the_address_of_a_freed_constant (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *constant = framework_new_number (fw, 7, ARRAY), *x = framework_new_number (fw, 0, PORT);
  Array *middle, *y;

  framework_begin (fw);
  middle = framework_step (fw, constant, 1, ARRAY);
  constant->is_free = TRUE;
  y = framework_step (fw, middle, 1, PORT);
  middle->is_free = TRUE;
  framework_relocate (fw, NULL);

  g_assert_cmphex (y->address, ==, constant->address);
  assert_fate (fw, constant, IN_PLACE);
  g_assert_cmpint (framework_run (fw, flags, x, y, 0), ==, 9);
}

static void
test_ports_of_an_opaque_operator_are_copied (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *y;

  framework_begin (fw);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "step", WORDS (x->address, y->address, 1));
  framework_report (fw, "all_reduce", CUG_OPERATOR_FLAGS_OPAQUE, WORDS (x->address), NO_WORDS);
  framework_relocate (fw, NULL);

  assert_fate (fw, x, IN_PLACE);
  assert_fate (fw, y, IN_PLACE);
  assert_ledger_explains (fw, "*1 of 1 nodes*need a copy: 2*cannot be changed may use them: 2*");
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 21);
}

static void
test_freed_input_is_not_copied_back (void)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugBuffer) input = new_block (20);
  g_autoptr (CugGraphExec) exec = NULL;
  Array *x = framework_new_number (fw, 0, PORT), *sum = framework_new_number (fw, 0, ARRAY), *later;

  framework_begin (fw);
  framework_launch (fw, "step", WORDS (x->address, sum->address, 1));
  x->is_free = TRUE;
  framework_report (fw, NULL, CUG_OPERATOR_FLAGS_OPAQUE, WORDS (x->address), WORDS (sum->address));
  later = framework_step (fw, sum, 1, ARRAY);
  framework_relocate (fw, NULL);

  g_assert_cmphex (later->address, ==, x->address);
  add_input (fw->graph, "x", framework_get_port_memory (fw, x));
  exec = instantiate (fw->graph, IN_PLACE);
  set_port (exec, "x", input);
  test_launch (exec);
  g_assert_cmpint (framework_read (fw, later->address), ==, 22);
  g_assert_cmpint (framework_read (fw, cug_buffer_get_address (input)), ==, 20);
}

static void
test_output_is_part_of_a_block (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *whole, *y;

  framework_begin (fw);
  whole = framework_allocate (fw, 2 * BLOCK_SIZE, ARRAY);
  whole->is_free = TRUE;
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "step", WORDS (x->address, whole->address + BLOCK_SIZE, 1));
  framework_launch (fw, "step", WORDS (whole->address + BLOCK_SIZE, y->address, 1));
  framework_report (fw, NULL, EXHAUSTIVE, WORDS (x->address), NO_WORDS);
  framework_relocate (fw, NULL);

  assert_ledger_explains (fw, "*ports that need a copy: 1*");
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 22);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_flag ("/ledger/ports/port-sets-only-kernels-that-are-given-it",
                          test_port_sets_only_kernels_that_are_given_it);
  add_test_for_each_flag ("/ledger/ports/port-sets-a-kernel-that-is-given-it-later",
                          test_port_sets_a_kernel_that_is_given_it_later);
  add_test_for_each_flag ("/ledger/ports/port-is-written-in-place-and-another-is-unused",
                          test_port_is_written_in_place_and_another_is_unused);
  add_test_for_each_flag ("/ledger/ports/output-has-the-address-of-a-freed-input",
                          test_output_has_the_address_of_a_freed_input);
  add_test_for_each_flag ("/ledger/ports/output-has-the-address-of-a-freed-constant",
                          test_output_has_the_address_of_a_freed_constant);
  add_test_for_each_flag ("/ledger/ports/ports-of-an-opaque-operator-are-copied",
                          test_ports_of_an_opaque_operator_are_copied);
  g_test_add_func ("/ledger/ports/freed-input-is-not-copied-back",
                   test_freed_input_is_not_copied_back);
  add_test_for_each_flag ("/ledger/ports/output-is-part-of-a-block",
                          test_output_is_part_of_a_block);

  return g_test_run ();
}
