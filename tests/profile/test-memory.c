/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "benchmarks/bench.h"
#include "profile/fixture.h"
#include "promises/fixture.h"

#define N_PROFILES 1000
#define N_ROUNDS 10

/* Less than the smallest block of the heap. A GPU's driver and CUPTI grow their own tables in steps,
 * so there it only shows that none of the 1 MiB buffers of records is lost. */
#define MOST_GROWTH_PER_PROFILE (is_gpu () ? 8192 : 16)

static void
profile_and_report (CugGraphExec *exec, CugStream *stream, guint count)
{
  for (guint i = 0; i < count; i++)
    {
      g_autoptr (CugProfile) profile = checked (cug_graph_exec_profile (exec, stream, 1, &error));

      g_free (cug_profile_to_string (profile));
      g_free (cug_profile_to_dot (profile));
      g_free (cug_profile_to_trace (profile));
      g_assert_cmpuint (cug_profile_entry_get_count (find_entry (profile, "a")), >, 0);
    }
}

/* A program that only profiles must not pile up the executables that were traced. */
static void
assert_few_executables (const CugCpuCounts *census)
{
  CugCpuCounts uncollected = { 0 };

  if (!is_gpu ())
    cug_cpu_get_live_counts (&uncollected);
  g_assert_cmpuint (uncollected.executables, <=, census->executables + 10);
}

/* Tables grow in some rounds, but a leak does in each. */
static void
assert_flat (CugGraph *graph)
{
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  g_autoptr (CugStream) stream = test_new_stream ();
  guint count = N_PROFILES / N_ROUNDS;
  double least_growth = G_MAXDOUBLE;
  CugCpuCounts census;

  profile_and_report (exec, stream, count);
  census = take_census ();

  for (guint round = 0; round < N_ROUNDS; round++)
    {
      double before = heap_get_bytes_in_use (), growth;

      profile_and_report (exec, stream, count);
      assert_few_executables (&census);
      assert_census (&census);
      growth = (heap_get_bytes_in_use () - before) / count;
      least_growth = MIN (least_growth, growth);
    }

  g_assert_cmpfloat (least_growth, <, MOST_GROWTH_PER_PROFILE);
}

static void
test_flat (void)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = new_spin_graph (stamps, 'a', 1);

  cug_node_set_label (add_spin (graph, ROOT, stamps, 'b', 1), "layer/part");
  assert_flat (graph);
}

static void
test_flat_with_a_loop (void)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = new_loop (FALSE, 'a', 2, new_spin_graph (stamps, 'a', 1));

  assert_flat (graph);
}

/* A few executables of this size make a GPU's driver reuse their memory, which misleads CUPTI. */
static void
test_large_bodies (void)
{
  g_autoptr (CugKernel) spin = get_lettered_kernel ("spin", 'b');
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraph) graph = new_spin_graph (stamps, 'a', 0);
  CugNode *last = get_node (graph, 0);

  for (int i = 0; i < 1200; i++)
    last = (CugNode *) checked (cug_graph_add_kernel (graph, CUG_AFTER (last), spin, ONE_THREAD,
                                                      CUG_ARGS (stamps, 0), &error));
  graph = new_loop (FALSE, 'a', 2, graph);

  for (int i = 0; i < 8; i++)
    {
      g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

      for (int j = 0; j < (i == 0 ? 10 : 1); j++)
        {
          g_autoptr (GError) refusal = NULL;
          g_autoptr (CugProfile) profile = cug_graph_exec_profile (exec, stream, 1, &refusal);

          if (profile == NULL && i > 0 && is_gpu ())
            {
              assert_matches (refusal->message, "CUPTI takes the nodes*in a new process");
              continue;
            }

          g_assert_no_error (refusal);
          for (guint k = 0; k < count_entries (profile); k++)
            if (strstr (cug_profile_entry_get_description (get_entry (profile, k)), "spin_"))
              g_assert_cmpuint (cug_profile_entry_get_count (get_entry (profile, k)), ==, 2);
          assert_runs (profile, "a", 2);
        }
    }
}

/* What GLib and the C library keep for reuse would count as in use, and they read these at the start. */
static void
run_without_caches (gconstpointer test)
{
  if (g_test_subprocess ())
    {
      ((GTestFunc) test) ();
      return;
    }

  g_setenv ("G_SLICE", "always-malloc", TRUE);
  g_setenv ("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0", TRUE);
  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
  g_test_trap_assert_passed ();
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_data_func ("/memory/flat", test_flat, run_without_caches);
  if (cug_device_has_feature (test_get_device (), CUG_FEATURE_CONDITIONALS))
    {
      g_test_add_data_func ("/memory/flat-with-a-loop", test_flat_with_a_loop, run_without_caches);
      g_test_add_data_func ("/memory/large-bodies", test_large_bodies, run_without_caches);
    }

  return run_profile_tests ();
}
