/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Load can stretch any time on the CPU device, so there each is held between the kernels' own stamps. */

#include "profile/fixture.h"

/* In microseconds: what rounding can add to a sum of exact times. */
#define ROUNDING 0.01

#define assert_critical(profile, name, expected)                                                   \
  g_assert_cmpint (cug_profile_entry_get_critical (find_entry (profile, name)), ==, expected)

static double
average_between (guint64 earlier, guint64 later)
{
  return (double) (later - earlier) / 1000 / LAUNCHES;
}

/* A GPU that another process shares stretches a kernel too, and its own stamps then show that. */
static void
assert_spun (CugProfile *profile, CugBuffer *stamps, char letter, guint microseconds)
{
  CugProfileEntry *entry = find_entry (profile, (char[]){ letter, '\0' });
  Stamp stamp = read_stamp (stamps, letter);
  double own = (double) (stamp.ends - stamp.starts) / 1000 / (double) stamp.runs;
  double mean = cug_profile_entry_get_mean_time (entry);

  g_assert_cmpuint (cug_profile_entry_get_count (entry), ==, stamp.runs);
  g_assert_cmpfloat_with_epsilon (cug_profile_entry_get_total_time (entry),
                                  mean * (double) stamp.runs, ROUNDING);
  g_assert_cmpfloat (own, >=, microseconds);
  if (is_gpu ())
    g_assert_cmpfloat_with_epsilon (mean, own, MAX (0.05 * own, 1));
  else
    g_assert_cmpfloat (mean, >=, own - ROUNDING);
}

static void
test_known_times (gconstpointer flags)
{
  static const guint times[] = { 400, 1600, 100, 800, 200 };
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugProfile) profile = NULL;
  CugNode *last = NULL;
  double sum = 0;

  for (guint i = 0; i < G_N_ELEMENTS (times); i++)
    last = add_spin (graph, &last, i > 0, stamps, (char) ('a' + i), times[i]);
  exec = instantiate (graph, GPOINTER_TO_UINT (flags));
  if (test_can_overlap () && GPOINTER_TO_UINT (flags) & (CUG_INSTANTIATE_FLAGS_OVERLAP | OPTIMIZE))
    assert_explains (exec, "*OVERLAP: 4 of 5 kernels*");
  profile = profile_exec (exec, LAUNCHES);

  g_assert_cmpuint (count_entries (profile), ==, G_N_ELEMENTS (times));
  for (guint i = 0; i < G_N_ELEMENTS (times); i++)
    {
      assert_spun (profile, stamps, (char) ('a' + i), times[i]);
      g_assert_true (cug_profile_entry_get_critical (get_entry (profile, i)));
      sum += cug_profile_entry_get_mean_time (get_entry (profile, i));
    }

  for (guint i = 1; i < G_N_ELEMENTS (times); i++)
    g_assert_cmpfloat (cug_profile_entry_get_total_time (get_entry (profile, i - 1)), >=,
                       cug_profile_entry_get_total_time (get_entry (profile, i)));

  for (int letter = 'b'; letter < 'e'; letter++)
    g_assert_cmpfloat (mean_of (profile, ((char[]){ (char) letter, '\0' })), <=,
                       average_between (read_stamp (stamps, (char) (letter - 1)).ends,
                                        read_stamp (stamps, (char) (letter + 1)).starts) +
                           (is_gpu () ? 1 : ROUNDING));

  g_assert_cmpfloat_with_epsilon (cug_profile_get_critical_time (profile), sum, ROUNDING);
  g_assert_cmpfloat_with_epsilon (cug_profile_get_launch_time (profile),
                                  sum + cug_profile_get_idle_time (profile), 1);
}

static void
test_times_in_loop (void)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugProfile) profile = NULL;

  require_feature (CONDITIONALS);
  graph = new_loop (FALSE, 'a', 4, new_spin_graph (stamps, 'a', 200));
  add_spin (graph, CUG_AFTER (get_last_node (graph)), stamps, 'b', 300);
  profile = profile_graph (graph, IN_PLACE);

  assert_spun (profile, stamps, 'a', 200);
  assert_spun (profile, stamps, 'b', 300);
  assert_critical (profile, "a", TRUE);
  g_assert_cmpfloat (cug_profile_get_critical_time (profile), >=,
                     4 * mean_of (profile, "a") + mean_of (profile, "b"));
  g_assert_cmpfloat (cug_profile_get_critical_time (profile), <=,
                     cug_profile_get_launch_time (profile) + ROUNDING);
}

/* Between a and e, the two nodes c and d together outlast b, which is the longest node. */
static void
test_critical_path (void)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer a = add_spin (graph, ROOT, stamps, 'a', 100);
  gpointer b = add_spin (graph, CUG_AFTER (a), stamps, 'b', 1000);
  gpointer c = add_spin (graph, CUG_AFTER (a), stamps, 'c', 800);
  gpointer d = add_spin (graph, CUG_AFTER (c), stamps, 'd', 800);
  g_autoptr (CugProfile) profile = NULL;
  double one, two;

  add_spin (graph, CUG_AFTER (b, d), stamps, 'e', 100);
  profile = profile_graph (graph, IN_PLACE);
  assert_spun (profile, stamps, 'b', 1000);
  assert_spun (profile, stamps, 'c', 800);
  assert_spun (profile, stamps, 'd', 800);
  one = mean_of (profile, "b");
  two = mean_of (profile, "c") + mean_of (profile, "d");

  assert_critical (profile, "a", TRUE);
  assert_critical (profile, "b", one > two);
  assert_critical (profile, "c", two > one);
  assert_critical (profile, "d", two > one);
  assert_critical (profile, "e", TRUE);
  g_assert_cmpfloat_with_epsilon (cug_profile_get_critical_time (profile),
                                  mean_of (profile, "a") + MAX (one, two) + mean_of (profile, "e"),
                                  ROUNDING);
}

static void
test_path_follows_the_passes (void)
{
  g_autoptr (CugBuffer) first = new_stamps (), second = new_stamps ();
  g_autoptr (CugGraph) graph = new_spin_graph (first, 'a', 200);
  g_autoptr (CugProfile) plain = NULL, parallel = NULL;

  add_spin (graph, CUG_AFTER (get_last_node (graph)), second, 'b', 600);
  plain = profile_graph (graph, IN_PLACE);
  parallel = profile_graph (graph, PARALLEL);

  g_assert_cmpfloat_with_epsilon (cug_profile_get_critical_time (plain),
                                  mean_of (plain, "a") + mean_of (plain, "b"), ROUNDING);
  g_assert_cmpfloat_with_epsilon (cug_profile_get_critical_time (parallel),
                                  cug_profile_entry_get_mean_time (get_entry (parallel, 0)),
                                  ROUNDING);
  g_assert_false (cug_profile_entry_get_critical (get_entry (parallel, 1)));
}

static void
sleep_2_ms (gpointer unused)
{
  g_usleep (2000);
}

static void
test_idle_in_host_function (void)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = new_spin_graph (stamps, 'a', 100);
  gpointer host = checked (cug_graph_add_host (graph, CUG_AFTER (get_last_node (graph)), 0,
                                               sleep_2_ms, NULL, NULL, &error));
  g_autoptr (CugProfile) profile = NULL;
  double idle, gap;

  add_spin (graph, CUG_AFTER (host), stamps, 'b', 100);
  profile = profile_graph (graph, IN_PLACE);
  idle = cug_profile_get_idle_time (profile);
  gap = average_between (read_stamp (stamps, 'a').ends, read_stamp (stamps, 'b').starts);

  g_assert_cmpuint (count_entries (profile), ==, 2);
  g_assert_cmpfloat (idle, >=, 2000);
  g_assert_cmpfloat (idle, <=, gap + (is_gpu () ? 0.05 * gap : ROUNDING));
  g_assert_cmpfloat_with_epsilon (cug_profile_get_launch_time (profile),
                                  mean_of (profile, "a") + idle + mean_of (profile, "b"), ROUNDING);
}

int
main (int argc, char **argv)
{
  g_autoptr (GFlagsClass) flags = g_type_class_ref (CUG_TYPE_INSTANTIATE_FLAGS);

  test_init (&argc, &argv);

  for (guint i = 0; i < flags->n_values; i++)
    {
      g_autofree char *path = g_strconcat ("/times/known/", flags->values[i].value_nick, NULL);

      g_test_add_data_func (path, GUINT_TO_POINTER (flags->values[i].value), test_known_times);
    }
  g_test_add_func ("/times/in-loop", test_times_in_loop);
  g_test_add_func ("/times/critical-path", test_critical_path);
  g_test_add_func ("/times/path-follows-the-passes", test_path_follows_the_passes);
  g_test_add_func ("/times/idle-in-host-function", test_idle_in_host_function);

  return run_profile_tests ();
}
