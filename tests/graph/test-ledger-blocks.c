/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a ledger makes of blocks: temporaries, those that stay in place, and scratch memory. */

#include "framework.h"
#include "promises/dot-order.h"

#define SCRATCH_OPERATOR (EXHAUSTIVE | CUG_OPERATOR_FLAGS_SCRATCH)

static void
test_one_address_becomes_several_temporaries (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *first, *second, *left, *y;

  framework_begin (fw);
  first = framework_step (fw, x, 1, ARRAY);
  left = framework_step (fw, first, 10, ARRAY);
  first->is_free = TRUE;
  second = framework_step (fw, x, 2, ARRAY);
  y = framework_step (fw, second, 20, PORT);
  framework_launch (fw, "mix", WORDS (left->address, y->address, y->address, 1, 0));
  framework_report (fw, "mix", EXHAUSTIVE, WORDS (left->address), WORDS (y->address));
  second->is_free = left->is_free = TRUE;
  framework_relocate (fw, NULL);

  g_assert_cmphex (first->address, ==, second->address);
  assert_fate (fw, first, TEMPORARY);
  assert_fate (fw, second, TEMPORARY);
  assert_fate (fw, x, PORT);
  assert_fate (fw, y, PORT);
  assert_ledger_explains (fw, "*0 of 5 nodes*temporaries: 3; ports that need a copy: 0*");
  g_assert_false (framework_keeps_order (fw, 1, 2));
  g_assert_cmpint (framework_run (fw, flags, x, y, 100), ==, 3 * 111 + 5 * 122 + 1);
  g_assert_cmphex ((guint) framework_read (fw, first->address), ==, 0xeeeeeeee);
}

static void
test_fills_and_copies_move_too (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *pair, *y;

  framework_begin (fw);
  pair = framework_allocate (fw, BLOCK_SIZE, ARRAY);
  foreign (MemsetD32Async (pair->address, 7, 2, fw->handle));
  foreign (MemcpyAsync (pair->address + 4, x->address, 4, fw->handle));
  framework_report (fw, "pad", EXHAUSTIVE, WORDS (x->address), NO_WORDS);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "mix", WORDS (pair->address, pair->address + 4, y->address, 1, 0));
  framework_report (fw, "mix", EXHAUSTIVE, WORDS (pair->address, pair->address + 4), NO_WORDS);
  pair->is_free = TRUE;
  framework_relocate (fw, NULL);

  assert_fate (fw, pair, TEMPORARY);
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 3 * 7 + 5 * 20 + 1);
}

static void
test_table_within_an_operator_moves (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *table, *y;

  framework_begin (fw);
  table = framework_allocate (fw, BLOCK_SIZE, ARRAY);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "write_table", WORDS (table->address, x->address));
  framework_launch (fw, "read_table", WORDS (table->address, y->address));
  table->is_free = TRUE;
  framework_report (fw, "gather", PLAIN, WORDS (x->address), NO_WORDS);
  framework_add_to (fw, x, 1);
  framework_relocate (fw, NULL);

  assert_fate (fw, table, TEMPORARY);
  assert_fate (fw, x, PORT);
  g_assert_true (framework_keeps_order (fw, 1, 2));
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 20);
}

static void
test_undeclared_kernel_holds_blocks_but_not_ports (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *middle, *later, *y;

  framework_begin (fw);
  middle = framework_allocate (fw, BLOCK_SIZE, ARRAY);
  framework_launch (fw, "step", WORDS (x->address, middle->address, 1));
  later = framework_step (fw, middle, 1, ARRAY);
  middle->is_free = TRUE;
  y = framework_step (fw, later, 1, PORT);
  later->is_free = TRUE;
  framework_relocate (fw, NULL);

  g_assert_cmphex (y->address, ==, middle->address);
  assert_fate (fw, x, PORT);
  assert_fate (fw, middle, IN_PLACE);
  assert_fate (fw, later, TEMPORARY);
  assert_fate (fw, y, PORT);
  assert_ledger_explains (fw, "*a node that is not declared runs while they are allocated: 1*");
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 23);
}

static void
do_nothing (gpointer data)
{
}

static void
test_host_function_holds_all_that_is_allocated (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *middle, *y;

  framework_begin (fw);
  middle = framework_step (fw, x, 1, ARRAY);
  foreign (LaunchHostFunc (fw->handle, do_nothing, NULL));
  y = framework_step (fw, middle, 1, PORT);
  middle->is_free = TRUE;
  framework_relocate (fw, NULL);

  assert_fate (fw, middle, IN_PLACE);
  assert_fate (fw, y, PORT);
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 22);
}

static void
test_array_that_no_argument_names_stays (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugBuffer) table = NULL;
  Array *x = framework_new_number (fw, 0, PORT), *middle, *y;

  framework_begin (fw);
  middle = framework_step (fw, x, 1, ARRAY);
  table = new_table (middle->address);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "read_table", WORDS (cug_buffer_get_address (table), y->address));
  framework_report (fw, NULL, PLAIN, WORDS (middle->address), NO_WORDS);
  middle->is_free = TRUE;
  framework_relocate (fw, NULL);

  assert_fate (fw, middle, IN_PLACE);
  assert_ledger_explains (fw, "*may find them by other means*");
  g_assert_true (framework_keeps_order (fw, 0, 1));
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 21);
}

static void
test_array_that_is_reached_from_below_stays (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *middle, *y;

  framework_begin (fw);
  middle = framework_step (fw, x, 1, ARRAY);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "step_before", WORDS (middle->address - 8, y->address, -2));
  framework_report (fw, NULL, EXHAUSTIVE, WORDS (middle->address), NO_WORDS);
  middle->is_free = TRUE;
  framework_relocate (fw, NULL);

  assert_fate (fw, middle, IN_PLACE);
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 22);
}

static void
test_end_of_an_array_is_not_taken_for_the_next (CugInstantiateFlags flags)
{
  static const CugOperatorFlags kinds[] = { PLAIN, EXHAUSTIVE };

  for (guint i = 0; i < G_N_ELEMENTS (kinds); i++)
    {
      g_autoptr (Framework) fw = framework_new ();
      Array *x = framework_new_number (fw, 0, PORT), *first, *next, *y;

      framework_begin (fw);
      first = framework_step (fw, x, 1, ARRAY);
      next = framework_step (fw, x, 2, ARRAY);
      y = framework_allocate (fw, BLOCK_SIZE, PORT);
      framework_launch (fw, "measure",
                        WORDS (first->address, first->address + BLOCK_SIZE, y->address));
      framework_report (fw, NULL, kinds[i], WORDS (first->address), NO_WORDS);
      first->is_free = next->is_free = TRUE;
      framework_relocate (fw, NULL);

      g_assert_cmpint (framework_run (fw, flags, x, y, 0), ==, BLOCK_SIZE);
    }
}

static void
test_word_that_may_be_a_number_is_left_alone (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *large, *y;
  guint64 word;

  framework_begin (fw);
  large = framework_allocate (fw, 2 * MIB, ARRAY);
  framework_launch (fw, "step", WORDS (x->address, large->address, 1));
  framework_report (fw, NULL, EXHAUSTIVE, WORDS (x->address), NO_WORDS);
  word = (large->address / MIB + 1) * MIB;
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "keep_low_half", WORDS (large->address, y->address, word));
  framework_report (fw, NULL, EXHAUSTIVE, WORDS (large->address), NO_WORDS);
  large->is_free = TRUE;
  framework_relocate (fw, NULL);

  assert_fate (fw, large, IN_PLACE);
  assert_ledger_explains (fw, "*may also be a number: 1*");
  g_assert_cmpint (framework_run (fw, flags, x, y, 0), ==, (int) word);
}

static void
test_one_word_with_a_small_number_still_moves (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = NULL;
  Array *x, *y;

  require_feature (VIRTUAL_MEMORY);
  fw = framework_new_at (0);
  x = framework_new_number (fw, 0, PORT);

  framework_begin (fw);
  y = framework_step (fw, x, 1, PORT);
  framework_relocate (fw, NULL);

  assert_fate (fw, x, PORT);
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 21);
}

/* The word leaves the port in place first. Only the host function says that it may be written. */
static void
test_doubtful_input_is_copied_back_after_an_opaque_node (void)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_allocate (fw, 2 * BLOCK_SIZE, PORT), *y;
  g_autoptr (GPtrArray) nodes = NULL;

  framework_begin (fw);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "padded_step", WORDS (x->address, y->address, x->address + BLOCK_SIZE + 1));
  framework_report (fw, NULL, EXHAUSTIVE, WORDS (x->address), NO_WORDS);
  foreign (LaunchHostFunc (fw->handle, do_nothing, NULL));
  framework_relocate (fw, NULL);

  /* The kernel and the host function, and a copy into “x”, out of “x” and out of “y”. */
  nodes = cug_graph_get_nodes (fw->graph);
  assert_fate (fw, x, IN_PLACE);
  g_assert_cmpuint (nodes->len, ==, 5);
}

static void
test_block_that_no_node_writes_stays (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *constant, *y;

  framework_begin (fw);
  constant = framework_allocate (fw, BLOCK_SIZE, ARRAY);
  framework_add_to (fw, x, 1);
  y = framework_step (fw, constant, 1, PORT);
  constant->is_free = TRUE;
  framework_relocate (fw, NULL);
  foreign (MemsetD32Async (constant->address, 7, 1, get_handle (fw->stream)));

  assert_fate (fw, constant, IN_PLACE);
  assert_ledger_explains (fw, "*no node writes them: 1*");
  g_assert_cmpint (framework_run (fw, flags, x, y, 0), ==, 8);
}

static void
test_tied_graph_moves_no_block (void)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *middle, *y;
  CUdeviceptr memory;

  require_feature (DEVICE_POOLS);
  framework_begin (fw);
  foreign (MemAllocAsync (&memory, BLOCK_SIZE, fw->handle));
  framework_launch (fw, "step", WORDS (x->address, memory, 1));
  middle = framework_allocate (fw, BLOCK_SIZE, ARRAY);
  framework_launch (fw, "step", WORDS (memory, middle->address, 0));
  foreign (MemFreeAsync (memory, fw->handle));
  framework_report (fw, "product", EXHAUSTIVE, WORDS (x->address), NO_WORDS);
  y = framework_step (fw, middle, 1, PORT);
  middle->is_free = TRUE;
  framework_relocate (fw, NULL);

  assert_fate (fw, middle, IN_PLACE);
  g_assert_cmpint (framework_run (fw, IN_PLACE, x, y, 20), ==, 22);
}

static gboolean
stale_word_keeps_order (CugOperatorFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 0, PORT), *other, *y;
  gboolean keeps_order;

  framework_begin (fw);
  framework_allocate (fw, BLOCK_SIZE, ARRAY);
  other = framework_step (fw, x, 1, ARRAY);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "padded_step", WORDS (x->address, y->address, other->address));
  framework_report (fw, NULL, flags, WORDS (x->address), NO_WORDS);
  other->is_free = TRUE;
  framework_relocate (fw, NULL);

  assert_fate (fw, other, TEMPORARY);
  keeps_order = framework_keeps_order (fw, 0, 1);
  g_assert_cmpint (framework_run (fw, OPTIMIZE, x, y, 20), ==, 21);
  return keeps_order;
}

static void
test_exhaustive_operator_ignores_stale_words (void)
{
  g_assert_true (stale_word_keeps_order (PLAIN));
  g_assert_false (stale_word_keeps_order (EXHAUSTIVE));
}

/* Whether the graph depends on a library's memory, whose address is in an operator's padding. */
static gboolean
stale_word_uses_hidden_memory (CugOperatorFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *hidden = framework_allocate (fw, BLOCK_SIZE, CUG_BLOCK_FLAGS_HIDDEN);
  Array *x = framework_new_number (fw, 0, PORT), *y;
  gboolean is_used;

  framework_begin (fw);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "padded_step", WORDS (x->address, y->address, hidden->address));
  framework_report (fw, NULL, flags, WORDS (x->address), NO_WORDS);
  framework_relocate (fw, NULL);

  is_used = cug_ledger_get_fate (fw->ledger, hidden->block) != CUG_BLOCK_FATE_UNUSED;
  g_assert_cmpint (framework_run (fw, OPTIMIZE, x, y, 20), ==, 21);
  return is_used;
}

static void
test_self_contained_operator_ignores_hidden_memory (void)
{
  const CugOperatorFlags contained = EXHAUSTIVE | CUG_OPERATOR_FLAGS_SELF_CONTAINED;

  g_assert_true (stale_word_uses_hidden_memory (EXHAUSTIVE));
  g_assert_false (stale_word_uses_hidden_memory (contained));
  g_assert_true (stale_word_uses_hidden_memory (contained | CUG_OPERATOR_FLAGS_OPAQUE));
}

/* Two independent operators, of which each passes its result through one block of a library's. Returns
 * whether the second waits for the first. */
static gboolean
shared_block_keeps_order (CugBlockFlags kind, CugOperatorFlags flags, CugWorkspace *workspace)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (DotOrder) order = NULL;
  Array *shared = framework_allocate (fw, BLOCK_SIZE, kind);
  Array *x = framework_new_number (fw, 10, ARRAY), *results[2];

  framework_begin (fw);
  for (int i = 0; i < 2; i++)
    {
      results[i] = framework_allocate (fw, BLOCK_SIZE, ARRAY);
      foreign (MemsetD32Async (shared->address, i, 1, fw->handle));
      framework_launch (fw, "mix", WORDS (x->address, shared->address, results[i]->address, 1, 0));
      framework_report (fw, "product", flags, WORDS (x->address), NO_WORDS);
    }
  framework_relocate (fw, workspace);

  assert_fate (fw, shared, IN_PLACE);
  cug_ledger_close (fw->ledger);
  exec = workspace != NULL ? instantiate_in (fw->graph, PARALLEL, workspace)
                           : instantiate (fw->graph, PARALLEL);
  test_launch (exec);
  g_assert_cmpint (framework_read (fw, results[0]->address), ==, 31);
  g_assert_cmpint (framework_read (fw, results[1]->address), ==, 36);
  order = dot_order_new_for_executable (exec);
  return dot_order_has_path (order, 1, 3);
}

static void
test_scratch_block_gets_lanes_in_a_workspace (void)
{
  g_autoptr (CugWorkspace) workspace = new_workspace ();

  g_assert_false (shared_block_keeps_order (CUG_BLOCK_FLAGS_SCRATCH, SCRATCH_OPERATOR, workspace));
  g_assert_false (shared_block_keeps_order (CUG_BLOCK_FLAGS_SCRATCH, SCRATCH_OPERATOR, workspace));
  g_assert_true (shared_block_keeps_order (CUG_BLOCK_FLAGS_SCRATCH, SCRATCH_OPERATOR, NULL));
  g_assert_true (shared_block_keeps_order (CUG_BLOCK_FLAGS_SCRATCH, EXHAUSTIVE, workspace));
  g_assert_true (shared_block_keeps_order (CUG_BLOCK_FLAGS_HIDDEN, SCRATCH_OPERATOR, workspace));
}

static void
test_chain_of_operators_needs_one_lane (void)
{
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (Framework) fw = framework_new ();
  Array *scratch = framework_allocate (fw, BLOCK_SIZE, CUG_BLOCK_FLAGS_SCRATCH);
  Array *x = framework_new_number (fw, 10, ARRAY);

  framework_begin (fw);
  for (int i = 0; i < 3; i++)
    {
      framework_launch (fw, "step", WORDS (x->address, scratch->address, 1));
      framework_launch (fw, "step", WORDS (scratch->address, x->address, 1));
      framework_report (fw, NULL, SCRATCH_OPERATOR, NO_WORDS, WORDS (x->address));
    }
  framework_relocate (fw, workspace);

  assert_ledger_explains (fw, "*lanes of scratch memory: 1.*");
  test_run (fw->graph);
  g_assert_cmpint (framework_read (fw, x->address), ==, 16);
}

/* Uploads a 7 from pinned memory, which holds an 8 by the time of the launch. */
static int
upload_and_reuse (gboolean is_listed)
{
  g_autoptr (CugBuffer) pinned = test_allocate_pinned (sizeof (int));
  g_autoptr (Framework) fw = framework_new ();
  guint64 host = cug_buffer_get_address (pinned);
  Array *x = framework_new_number (fw, 0, PORT), *y;

  write_number (pinned, 7);
  framework_begin (fw);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  foreign (MemcpyAsync (y->address, host, sizeof (int), fw->handle));
  framework_report (fw, "upload", EXHAUSTIVE, &host, is_listed, NO_WORDS);
  write_number (pinned, 8);
  framework_relocate (fw, NULL);

  assert_fate (fw, y, PORT);
  return framework_run (fw, OPTIMIZE, x, y, 0);
}

static void
test_staged_upload_is_kept (void)
{
  g_assert_cmpint (upload_and_reuse (FALSE), ==, 7);
  g_assert_cmpint (upload_and_reuse (TRUE), ==, 8);
}

static void
test_uploaded_table_holds_the_arrays (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) pinned = test_allocate_pinned (sizeof (guint64));
  g_autoptr (Framework) fw = framework_new ();
  guint64 *host = cug_address_to_pointer (cug_buffer_get_address (pinned));
  Array *x = framework_new_number (fw, 0, PORT), *table, *y;

  framework_begin (fw);
  table = framework_allocate (fw, BLOCK_SIZE, ARRAY);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  *host = x->address;
  foreign (MemcpyAsync (table->address, cug_pointer_to_address (host), sizeof *host, fw->handle));
  framework_launch (fw, "read_table", WORDS (table->address, y->address));
  table->is_free = TRUE;
  framework_report (fw, "cat", EXHAUSTIVE, WORDS (x->address), NO_WORDS);
  *host = 0;
  framework_relocate (fw, NULL);

  assert_fate (fw, x, IN_PLACE);
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 20);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_flag ("/ledger/blocks/one-address-becomes-several-temporaries",
                          test_one_address_becomes_several_temporaries);
  add_test_for_each_flag ("/ledger/blocks/fills-and-copies-move-too",
                          test_fills_and_copies_move_too);
  add_test_for_each_flag ("/ledger/blocks/table-within-an-operator-moves",
                          test_table_within_an_operator_moves);
  add_test_for_each_flag ("/ledger/blocks/undeclared-kernel-holds-blocks-but-not-ports",
                          test_undeclared_kernel_holds_blocks_but_not_ports);
  add_test_for_each_flag ("/ledger/blocks/host-function-holds-all-that-is-allocated",
                          test_host_function_holds_all_that_is_allocated);
  add_test_for_each_flag ("/ledger/blocks/array-that-no-argument-names-stays",
                          test_array_that_no_argument_names_stays);
  add_test_for_each_flag ("/ledger/blocks/array-that-is-reached-from-below-stays",
                          test_array_that_is_reached_from_below_stays);
  add_test_for_each_flag ("/ledger/blocks/end-of-an-array-is-not-taken-for-the-next",
                          test_end_of_an_array_is_not_taken_for_the_next);
  add_test_for_each_flag ("/ledger/blocks/word-that-may-be-a-number-is-left-alone",
                          test_word_that_may_be_a_number_is_left_alone);
  add_test_for_each_flag ("/ledger/blocks/one-word-with-a-small-number-still-moves",
                          test_one_word_with_a_small_number_still_moves);
  g_test_add_func ("/ledger/blocks/doubtful-input-is-copied-back-after-an-opaque-node",
                   test_doubtful_input_is_copied_back_after_an_opaque_node);
  add_test_for_each_flag ("/ledger/blocks/block-that-no-node-writes-stays",
                          test_block_that_no_node_writes_stays);
  g_test_add_func ("/ledger/blocks/tied-graph-moves-no-block", test_tied_graph_moves_no_block);
  g_test_add_func ("/ledger/blocks/exhaustive-operator-ignores-stale-words",
                   test_exhaustive_operator_ignores_stale_words);
  g_test_add_func ("/ledger/blocks/self-contained-operator-ignores-hidden-memory",
                   test_self_contained_operator_ignores_hidden_memory);
  g_test_add_func ("/ledger/blocks/scratch-block-gets-lanes-in-a-workspace",
                   test_scratch_block_gets_lanes_in_a_workspace);
  g_test_add_func ("/ledger/blocks/chain-of-operators-needs-one-lane",
                   test_chain_of_operators_needs_one_lane);
  g_test_add_func ("/ledger/blocks/staged-upload-is-kept", test_staged_upload_is_kept);
  add_test_for_each_flag ("/ledger/blocks/uploaded-table-holds-the-arrays",
                          test_uploaded_table_holds_the_arrays);

  return g_test_run ();
}
