/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each record reaches its own node, whatever the kind of node and however it is nested. */

#include "archive/fixture.h"
#include "profile/fixture.h"

#define BY_BUFFER FALSE
#define BY_HANDLE TRUE

/* Asserts how often the kernels from 'a' on ran in one launch: by the profile, and by their stamps. */
#define assert_counts(profile, stamps, ...)                                                        \
  assert_each_count (profile, stamps, (guint[]){ __VA_ARGS__ },                                    \
                     G_N_ELEMENTS (((guint[]){ __VA_ARGS__ })))

static void
assert_each_count (CugProfile *profile, CugBuffer *stamps, const guint *counts, gsize n_counts)
{
  for (gsize i = 0; i < n_counts; i++)
    {
      const char name[] = { (char) ('a' + i), '\0' };
      CugProfileEntry *entry = find_entry (profile, name);

      g_assert_cmpuint (read_stamp (stamps, *name).runs, ==, (guint64) counts[i] * LAUNCHES);
      assert_runs (profile, name, counts[i]);
      g_assert_cmpint (cug_profile_entry_get_total_time (entry) > 0, ==, counts[i] > 0);
      g_assert_cmpint (cug_profile_entry_get_mean_time (entry) > 0, ==, counts[i] > 0);
      g_assert_true (counts[i] > 0 || !cug_profile_entry_get_critical (entry));
    }
}

/* Adds a kernel after the graph's newest node. */
static CugGraph *
then_spin (CugGraph *graph, CugBuffer *stamps, char letter)
{
  add_spin (graph, AFTER_LAST (graph), stamps, letter, 1);
  return graph;
}

/* Takes @child over. */
static gpointer
add_child (CugGraph *graph, CugNode *const *after, gsize n_after, CugGraph *child)
{
  g_autoptr (CugGraph) owned = child;

  return checked (cug_graph_add_child_graph (graph, after, n_after, owned, &error));
}

static CugCondition *
new_constant_condition (gboolean by_handle, int value)
{
  g_autoptr (CugBuffer) number = new_number (value);

  return by_handle ? cug_condition_new (value)
                   : checked (cug_condition_new_from_buffer (number, &error));
}

/* Runs a 30 times, b 15 times, c 5 times and d once. */
static CugGraph *
new_nested_loops (gboolean by_handle, CugBuffer *stamps)
{
  CugGraph *inner = new_loop (by_handle, 'a', 2, new_spin_graph (stamps, 'a', 1));
  CugGraph *middle = new_loop (!by_handle, 'b', 3, then_spin (inner, stamps, 'b'));

  return then_spin (new_loop (by_handle, 'c', 5, then_spin (middle, stamps, 'c')), stamps, 'd');
}

static void
test_nested_loops (CugInstantiateFlags flags)
{
  require_feature (CONDITIONALS);
  for (gboolean by_handle = FALSE; by_handle <= TRUE; by_handle++)
    {
      g_autoptr (CugBuffer) stamps = new_stamps ();
      g_autoptr (CugGraph) graph = new_nested_loops (by_handle, stamps);
      g_autoptr (CugProfile) profile = profile_graph (graph, flags);

      assert_counts (profile, stamps, 30, 15, 5, 1);
    }
}

/* The nests differ in depth and size, so that no other order of numbering gives these counts. */
static void
test_nests_side_by_side (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugProfile) profile = NULL;
  CugGraph *pair;

  require_feature (CONDITIONALS);
  add_child (graph, ROOT, new_nested_loops (BY_BUFFER, stamps));
  pair = new_graph ();
  add_child (pair, ROOT, new_loop (BY_HANDLE, 'e', 7, new_spin_graph (stamps, 'e', 1)));
  add_child (pair, ROOT, new_loop (BY_BUFFER, 'f', 4, new_spin_graph (stamps, 'f', 1)));
  add_child (graph, ROOT, new_loop (BY_HANDLE, 'g', 2, then_spin (pair, stamps, 'g')));
  add_child (graph, ROOT,
             new_loop (BY_BUFFER, 'i', 3,
                       then_spin (new_loop (BY_BUFFER, 'h', 0, new_spin_graph (stamps, 'h', 1)),
                                  stamps, 'i')));
  profile = profile_graph (graph, flags);

  assert_counts (profile, stamps, 30, 15, 5, 1, 14, 8, 2, 0, 3);
}

static void
check_branches (CugInstantiateFlags flags, gboolean by_handle, int value)
{
  g_autoptr (CugCondition) first = new_constant_condition (by_handle, value),
                           second = new_constant_condition (by_handle, value),
                           third = new_constant_condition (by_handle, value);
  g_autoptr (GPtrArray) array = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugProfile) profile = NULL;
  CugGraph **bodies;

  for (const char *letter = "abcde"; *letter != '\0'; letter++)
    g_ptr_array_add (array, new_spin_graph (stamps, *letter, 1));
  g_ptr_array_add (array, new_loop (by_handle, 'f', 3, new_spin_graph (stamps, 'f', 1)));
  bodies = (CugGraph **) array->pdata;

  assert_ok (cug_graph_add_if (graph, ROOT, first, bodies[0], &error));
  assert_ok (cug_graph_add_switch (graph, AFTER_LAST (graph), second, bodies + 3, 3, &error));
  assert_ok (
      cug_graph_add_if_else (graph, AFTER_LAST (graph), third, bodies[1], bodies[2], &error));
  profile = profile_graph (then_spin (graph, stamps, 'g'), flags);

  assert_counts (profile, stamps, value != 0, value != 0, value == 0, value == 0, value == 1,
                 3 * (value == 2), 1);
}

static void
test_branches (CugInstantiateFlags flags)
{
  require_feature (BRANCHES);
  for (int value = 0; value < 4; value++)
    check_branches (flags, value % 2 ? BY_HANDLE : BY_BUFFER, value);
  check_branches (flags, BY_HANDLE, 0);
  check_branches (flags, BY_BUFFER, 1);
}

static void
test_disabled (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) stamps = new_stamps (), filled = test_allocate (64);
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugProfile) profile = NULL;
  gpointer kernel, fill;

  require_feature (CONDITIONALS);
  graph = new_loop (BY_BUFFER, 'l', 2, new_spin_graph (stamps, 'l', 1));
  assert_ok (cug_node_set_enabled (get_last_node (graph), FALSE, &error));
  add_child (graph, AFTER_LAST (graph),
             new_loop (BY_BUFFER, 'a', 3, new_spin_graph (stamps, 'a', 1)));
  kernel = add_spin (graph, AFTER_LAST (graph), stamps, 'b', 1);
  fill = checked (cug_graph_add_memset (graph, AFTER_LAST (graph), filled, 1, 4, &error));
  named (fill, "fill");
  exec = instantiate (then_spin (graph, stamps, 'c'), flags);
  assert_ok (cug_node_set_enabled (get_exec_node (exec, kernel), FALSE, &error));
  assert_ok (cug_node_set_enabled (get_exec_node (exec, fill), FALSE, &error));
  profile = profile_exec (exec, LAUNCHES);

  assert_counts (profile, stamps, 3, 0, 1);
  assert_runs (profile, "fill", 0);
  g_assert_cmpuint (read_stamp (stamps, 'l').runs, ==, 0);
  for (guint i = 0; i < count_entries (profile); i++)
    if (strstr (cug_profile_entry_get_description (get_entry (profile, i)), "_l") != NULL)
      g_assert_cmpuint (cug_profile_entry_get_count (get_entry (profile, i)), ==, 0);
}

static void
test_children (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = new_spin_graph (stamps, 'a', 1);
  CugGraph *child = new_spin_graph (stamps, 'b', 1);
  g_autoptr (CugProfile) profile = NULL;

  named (add_child (child, AFTER_LAST (child), new_spin_graph (stamps, 'c', 1)), "inner");
  named (add_child (graph, AFTER_LAST (graph), child), "outer");
  add_child (graph, AFTER_LAST (graph), new_graph ());
  profile = profile_graph (then_spin (graph, stamps, 'd'), flags);

  g_assert_cmpuint (count_entries (profile), ==, 4);
  assert_counts (profile, stamps, 1, 1, 1, 1);
  g_assert_cmpstr (cug_profile_entry_get_description (find_entry (profile, "c")), ==,
                   "“c” in outer/inner: spin_c");
}

/* The small ones become kernels under OPTIMIZE. */
static CugGraph *
new_transfers (void)
{
  g_autoptr (CugBuffer) large = test_allocate (MIB), other = test_allocate (MIB),
                        small = test_allocate (64), pinned = test_allocate_pinned (64);
  CugGraph *graph = new_graph ();

  named (checked (cug_graph_add_memset (graph, ROOT, large, 1, 4, &error)), "large fill");
  named (checked (cug_graph_add_memcpy (graph, AFTER_LAST (graph), other, large, -1, &error)),
         "large copy");
  named (checked (cug_graph_add_memset (graph, AFTER_LAST (graph), small, 2, 1, &error)),
         "small fill");
  named (checked (cug_graph_add_memcpy (graph, AFTER_LAST (graph), pinned, small, -1, &error)),
         "download");
  return graph;
}

static void
assert_transfers (CugGraph *graph, CugInstantiateFlags flags, guint runs)
{
  g_autoptr (CugProfile) profile = profile_graph (graph, flags);

  assert_runs (profile, "large fill", runs);
  assert_runs (profile, "large copy", runs);
  assert_runs (profile, "small fill", runs);
  assert_runs (profile, "download", runs);
  g_assert_cmpfloat (mean_of (profile, "large copy"), >, 0);
  assert_matches (cug_profile_entry_get_description (find_entry (profile, "large copy")),
                  "*memcpy of 1.0*MiB");
}

static void
test_transfers (CugInstantiateFlags flags)
{
  g_autoptr (CugGraph) graph = new_transfers (), loop = NULL;

  assert_transfers (graph, flags, 1);
  require_feature (CONDITIONALS);
  loop = new_loop (BY_BUFFER, 'a', 3, new_transfers ());
  assert_transfers (loop, flags, 3);
}

/* The long sum is one that cuBLAS may split over several kernels. */
static CugGraph *
new_product (const char *name)
{
  g_autoptr (CugBuffer) ones = test_allocate_filled (16 * 8192 * sizeof (float), 0),
                        out = test_allocate (sizeof (float[16][16]));
  g_autoptr (CugStridedView) a = new_matrix (ones, CUG_DATA_TYPE_FLOAT32, 16, 8192, 8192, 1),
                             b = new_matrix (ones, CUG_DATA_TYPE_FLOAT32, 8192, 16, 16, 1),
                             c = new_matrix (out, CUG_DATA_TYPE_FLOAT32, 16, 16, 16, 1);
  g_autoptr (CugBlas) blas = checked (cug_blas_new (test_get_device (), &error));
  CugGraph *graph = new_graph ();

  named (checked (cug_graph_add_gemm (graph, ROOT, blas, a, b, c, 1, 0, &error)), name);
  return graph;
}

static void
test_products (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = new_product ("before");
  g_autoptr (CugProfile) alone = profile_graph (graph, flags), profile = NULL;

  g_assert_cmpuint (count_entries (alone), ==, 1);
  assert_runs (alone, "before", 1);
  g_assert_cmpfloat (mean_of (alone, "before"), >, 0);

  require_feature (CONDITIONALS);
  add_child (graph, AFTER_LAST (graph),
             new_loop (BY_BUFFER, 'a', 3, then_spin (new_product ("within"), stamps, 'a')));
  add_child (graph, AFTER_LAST (graph),
             new_loop (BY_HANDLE, 'b', 2, new_spin_graph (stamps, 'b', 1)));
  profile = profile_graph (graph, flags);

  assert_runs (profile, "before", 1);
  assert_runs (profile, "within", 3);
  assert_counts (profile, stamps, 3, 2);
}

static void
test_foreign_kernels (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) in = new_number (1), out = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL, loop = NULL;
  g_autoptr (CugProfile) profile = NULL, looped = NULL;

  foreign_step (builder, in, out, 2);
  enqueue_add (builder, out, 4);
  graph = end_capture (builder);
  named (get_node (graph, 0), "theirs");
  profile = profile_graph (graph, flags);

  g_assert_cmpuint (count_entries (profile), ==, 2);
  assert_runs (profile, "theirs", 1);
  assert_matches (cug_profile_entry_get_description (find_entry (profile, "theirs")), "*: step*");
  g_assert_cmpint (read_number (out), ==, 7);

  require_feature (CONDITIONALS);
  loop = new_loop (BY_BUFFER, 'a', 3, g_object_ref (graph));
  looped = profile_graph (loop, flags);
  assert_runs (looped, "theirs", 3);
}

static void
test_added_steps_have_no_node (void)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugProfile) profile = NULL;
  guint64 runs = 0;

  require_feature (CONDITIONALS);
  graph = new_loop (BY_BUFFER, 'a', 3, new_spin_graph (stamps, 'a', 1));
  profile = profile_graph (graph, IN_PLACE);
  for (guint i = 0; i < count_entries (profile); i++)
    if (cug_profile_entry_get_node (get_entry (profile, i)) == NULL)
      runs += cug_profile_entry_get_count (get_entry (profile, i));

  /* The condition is read before the loop, and after each pass. */
  g_assert_cmpuint (runs, ==, (guint64) (1 + 3) * LAUNCHES);
}

static void
test_untimed_nodes (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugEvent) event = new_event ();
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugProfile) profile = NULL;
  static Calls calls;

  calls = (Calls){ 0 };
  assert_ok (cug_graph_add_host (graph, ROOT, 0, note_call, &calls, NULL, &error));
  assert_ok (cug_graph_add_empty (graph, AFTER_LAST (graph), &error));
  assert_ok (cug_graph_add_event_record (graph, AFTER_LAST (graph), event, &error));
  profile = profile_graph (then_spin (graph, stamps, 'a'), flags);

  g_assert_cmpint (calls.n_calls, ==, LAUNCHES);
  g_assert_cmpuint (count_entries (profile), ==, 1);
  assert_counts (profile, stamps, 1);
}

static void
test_empty_graph (CugInstantiateFlags flags)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugProfile) profile = profile_graph (graph, flags);

  g_assert_cmpuint (count_entries (profile), ==, 0);
  g_assert_null (g_list_model_get_item (G_LIST_MODEL (profile), 0));
  g_assert_cmpfloat (cug_profile_get_launch_time (profile), ==, 0);
  g_assert_cmpfloat (cug_profile_get_critical_time (profile), ==, 0);
  g_assert_cmpfloat (cug_profile_get_idle_time (profile), ==, 0);
}

static void
test_loaded_file (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugBuffer) loaded_stamps = NULL;
  g_autoptr (CugGraph) graph = NULL, loaded = NULL;
  g_autoptr (CugProfile) profile = NULL;
  g_autoptr (GFile) file = NULL;

  require_feature (CONDITIONALS);
  graph = new_nested_loops (BY_BUFFER, stamps);
  add_output (graph, "stamps", stamps);
  file = save_graph (graph);
  loaded = load_graph (file);
  profile = profile_graph (loaded, flags);

  loaded_stamps = cug_port_get_buffer (port_of (loaded, "stamps"));
  assert_counts (profile, loaded_stamps, 30, 15, 5, 1);
}

static CugGraph *
new_allocating_graph (CugBuffer *stamps)
{
  CugGraph *graph = new_graph ();
  CugAllocNode *node = checked (cug_graph_add_alloc (graph, ROOT, 4096, &error));
  CugBuffer *memory = cug_alloc_node_get_buffer (node);

  named (checked (cug_graph_add_memset (graph, AFTER_LAST (graph), memory, 1, 4, &error)), "fill");
  then_spin (graph, stamps, 'a');
  assert_ok (cug_graph_add_free (graph, AFTER_LAST (graph), memory, &error));
  return graph;
}

static void
test_allocation_nodes (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugProfile) profile = NULL;

  require_feature (DEVICE_POOLS);
  graph = new_allocating_graph (stamps);
  profile = profile_graph (graph, flags);

  g_assert_cmpuint (count_entries (profile), ==, 2);
  assert_runs (profile, "fill", 1);
  assert_counts (profile, stamps, 1);
}

static void
test_allocation_nodes_with_conditional (void)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugCondition) always = new_constant_condition (BY_BUFFER, 1);
  g_autoptr (CugGraph) graph = NULL, body = new_spin_graph (stamps, 'b', 1);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphExec) exec = NULL;

  require_feature (DEVICE_POOLS);
  require_feature (CONDITIONALS);
  graph = new_allocating_graph (stamps);
  assert_ok (cug_graph_add_if (graph, AFTER_LAST (graph), always, body, &error));
  exec = instantiate (graph, IN_PLACE);

  assert_fails (cug_graph_exec_profile (exec, stream, 1, &error), NOT_SUPPORTED,
                "*allocation nodes*use temporaries*");
  test_launch (exec);
  g_assert_cmpuint (read_stamp (stamps, 'b').runs, ==, 1);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_flag ("/counts/nested-loops", test_nested_loops);
  add_test_for_each_flag ("/counts/nests-side-by-side", test_nests_side_by_side);
  add_test_for_each_flag ("/counts/branches", test_branches);
  add_test_for_each_flag ("/counts/disabled", test_disabled);
  add_test_for_each_flag ("/counts/children", test_children);
  add_test_for_each_flag ("/counts/transfers", test_transfers);
  add_test_for_each_flag ("/counts/products", test_products);
  add_test_for_each_flag ("/counts/foreign-kernels", test_foreign_kernels);
  add_test_for_each_flag ("/counts/untimed-nodes", test_untimed_nodes);
  add_test_for_each_flag ("/counts/empty-graph", test_empty_graph);
  add_test_for_each_flag ("/counts/loaded-file", test_loaded_file);
  add_test_for_each_flag ("/counts/allocation-nodes", test_allocation_nodes);
  g_test_add_func ("/counts/allocation-nodes-with-conditional",
                   test_allocation_nodes_with_conditional);
  g_test_add_func ("/counts/added-steps-have-no-node", test_added_steps_have_no_node);

  return run_profile_tests ();
}
