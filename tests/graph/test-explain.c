/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* explain() says what each pass did, and what it left alone and why. */

#include "fixture.h"

static void
test_passes_that_were_not_asked_for (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1);
  g_autoptr (CugGraphExec) plain = instantiate (graph, IN_PLACE),
                           all = instantiate (graph, OPTIMIZE);

  assert_explains (
      plain,
      "PARALLEL: not asked for.\nSMALL_AS_KERNELS: not asked for.\nOVERLAP: not asked for.\n");
  assert_explains (all,
                   "PARALLEL: the longest path*\nSMALL_AS_KERNELS: 0 of 0 *\nOVERLAP: 0 of 1 *");
  cug_graph_exec_close (all);
  assert_fails (cug_graph_exec_explain (all, &error), CLOSED, "*");
}

static void
test_parallel_names_what_kept_its_order (void)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0), out = new_number (0);
  guint64 address = cug_buffer_get_address (x);
  g_autoptr (CugGraph) graph = new_append_graph (x, 1);
  g_autoptr (CugGraphExec) exec = NULL;
  Calls calls = { 0 };
  gpointer reader;

  add_last (graph, "append", CUG_ARGS (y, 2));
  reader = named (add_last (graph, "read_address", CUG_ARGS (address, out)), "reader");
  named (checked (cug_graph_add_host (graph, CUG_AFTER (reader), CUG_CALLBACK_MODE_INLINE,
                                      note_call, &calls, NULL, &error)),
         "report");
  exec = instantiate (graph, PARALLEL);
  assert_explains (exec, "PARALLEL: the longest path went from 4 nodes to 3,*");
  assert_explains (exec, "*1 node ordered with *reader*: it takes an integer that is an address.*");
  assert_explains (exec, "*1 node kept in place, *report*: its kind of node may do more than*");
}

static void
test_text_follows_a_rebuild (void)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (x, 1);
  CugKernelNode *second = add_last (graph, "append", CUG_ARGS (y, 2));
  g_autoptr (CugGraphExec) exec = instantiate (graph, OPTIMIZE);

  assert_explains (exec, "PARALLEL: the longest path went from 2 nodes to 1,*");
  assert_ok (cug_kernel_node_set_argument (get_exec_node (exec, second), 0, CUG_ARG (x), &error));
  assert_explains (exec, "PARALLEL: the longest path went from 2 nodes to 2,*");
}

static void
test_small_as_kernels_names_what_is_too_large (void)
{
  g_autoptr (CugBuffer) small = test_allocate (16), large = test_allocate (1 << 20);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_memset (graph, ROOT, small, 1, 1, &error));
  named (checked (cug_graph_add_memset (graph, ROOT, large, 1, 1, &error)), "large");
  exec = instantiate (graph, CUG_INSTANTIATE_FLAGS_SMALL_AS_KERNELS);
  assert_explains (exec, "*SMALL_AS_KERNELS: 1 of 2 fills and copies run as kernels.\n"
                         "  1 node left to the driver, *large*: it writes more than 32 KiB.\n*");
}

static CugGraphExec *
overlap_two_kernels (CugKernel *append)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer first =
      checked (cug_graph_add_kernel (graph, ROOT, append, ONE_THREAD, CUG_ARGS (log, 1), &error));

  assert_ok (cug_graph_add_kernel (graph, CUG_AFTER (first), append, ONE_THREAD, CUG_ARGS (log, 2),
                                   &error));
  return instantiate (graph, CUG_INSTANTIATE_FLAGS_OVERLAP);
}

static void
test_overlap_counts_early_launches (void)
{
  g_autoptr (CugKernel) append = NULL;
  g_autoptr (CugGraphExec) exec = NULL;

  require_overlap ();
  append = test_get_kernel (
      "__global__ void append (int *log, int digit) { *log = *log * 10 + digit; }", "append");
  exec = overlap_two_kernels (append);
  assert_explains (exec, "*OVERLAP: 1 of 2 kernels *: it does not follow just one other kernel.*");
}

static void
test_overlap_blames_a_device_that_lacks_it (void)
{
  g_autoptr (CugKernel) append = get_kernel ("append");
  g_autoptr (CugGraphExec) exec = NULL;

  if (test_can_overlap ())
    {
      g_test_skip ("The device can overlap kernels");
      return;
    }

  exec = overlap_two_kernels (append);
  assert_explains (exec, "*OVERLAP: 0 of 2 kernels *not launched early*: the *device*");
}

static void
test_flags_are_not_applied_to_allocation_nodes (void)
{
  g_autoptr (CugGraph) graph = new_graph ();
  CugAllocNode *alloc = checked (cug_graph_add_alloc (graph, ROOT, 4, &error));
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (
      cug_graph_add_free (graph, CUG_AFTER (alloc), cug_alloc_node_get_buffer (alloc), &error));
  exec = instantiate (graph, PARALLEL | CUG_INSTANTIATE_FLAGS_OVERLAP);
  assert_explains (exec, "PARALLEL: not applied, since the graph has allocation nodes*\n"
                         "SMALL_AS_KERNELS: not asked for.\n"
                         "OVERLAP: not applied, since the graph has allocation nodes*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/explain/passes-that-were-not-asked-for", test_passes_that_were_not_asked_for);
  g_test_add_func ("/explain/parallel-names-what-kept-its-order",
                   test_parallel_names_what_kept_its_order);
  g_test_add_func ("/explain/text-follows-a-rebuild", test_text_follows_a_rebuild);
  g_test_add_func ("/explain/small-as-kernels-names-what-is-too-large",
                   test_small_as_kernels_names_what_is_too_large);
  g_test_add_func ("/explain/overlap-counts-early-launches", test_overlap_counts_early_launches);
  g_test_add_func ("/explain/overlap-blames-a-device-that-lacks-it",
                   test_overlap_blames_a_device_that_lacks_it);
  g_test_add_func ("/explain/flags-are-not-applied-to-allocation-nodes",
                   test_flags_are_not_applied_to_allocation_nodes);

  return g_test_run ();
}
