/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/fixture.h"

#include "driver/cug-cupti-private.h"

static const char kernels[] =
    "typedef unsigned long long Time;\n"
    "__device__ inline Time read_clock () {\n"
    "#ifdef __CUG_CPU__\n"
    "  return clock64 ();\n"
    "#else\n"
    "  Time now;\n"
    "  asm volatile (\"mov.u64 %0, %%globaltimer;\" : \"=l\" (now));\n"
    "  return now;\n"
    "#endif\n"
    "}\n"
    "__device__ inline void spin (Time *stamp, unsigned microseconds) {\n"
    "  Time start = read_clock (), end = start;\n"
    "  while (end - start < microseconds * 1000ull) end = read_clock ();\n"
    "  atomicAdd (stamp, start); atomicAdd (stamp + 1, end); atomicAdd (stamp + 2, 1ull);\n"
    "}\n";

static const char lettered_kernels[] =
    "__global__ void spin_@ (Time *stamps, unsigned microseconds)\n"
    "{ spin (stamps + 3 * ('@' - 'a'), microseconds); }\n"
    "__global__ void decrement_@ (int *left) { --*left; }\n"
    "__global__ void decide_@ (cudaGraphConditionalHandle condition, int *left)\n"
    "{ cudaGraphSetConditional (condition, --*left > 0); }\n";

gboolean
is_gpu (void)
{
  return cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA;
}

int
run_profile_tests (void)
{
  if (!is_gpu () || cug_cupti_resolve ("cuptiGetVersion", &(gpointer){ NULL }, NULL))
    return g_test_run ();

  g_print ("1..0 # SKIP CUPTI is not installed\n");
  return 0;
}

CugKernel *
get_lettered_kernel (const char *stem, char letter)
{
  g_autoptr (GString) source = g_string_new (kernels);
  g_autofree char *name = g_strdup_printf ("%s_%c", stem, letter);

  for (int i = 0; i < N_LETTERS; i++)
    {
      g_string_append (source, lettered_kernels);
      g_strdelimit (source->str, "@", (char) ('a' + i));
    }

  return test_get_kernel (source->str, name);
}

CugBuffer *
new_stamps (void)
{
  return test_allocate_filled (N_LETTERS * sizeof (Stamp), 0);
}

Stamp
read_stamp (CugBuffer *stamps, char letter)
{
  Stamp all[N_LETTERS];

  test_read (stamps, all, sizeof all);
  return all[letter - 'a'];
}

gpointer
add_spin (CugGraph *graph,
          CugNode *const *after,
          gsize n_after,
          CugBuffer *stamps,
          char letter,
          guint microseconds)
{
  g_autoptr (CugKernel) spin = get_lettered_kernel ("spin", letter);

  return named (checked (cug_graph_add_kernel (graph, after, n_after, spin, ONE_THREAD,
                                               CUG_ARGS (stamps, microseconds), &error)),
                (char[]){ letter, '\0' });
}

CugGraph *
new_spin_graph (CugBuffer *stamps, char letter, guint microseconds)
{
  CugGraph *graph = new_graph ();

  add_spin (graph, ROOT, stamps, letter, microseconds);
  return graph;
}

CugGraph *
new_loop (gboolean by_handle, char letter, int count, CugGraph *work)
{
  g_autoptr (CugKernel) next = get_lettered_kernel (by_handle ? "decide" : "decrement", letter);
  g_autoptr (CugGraph) owned = work, body = new_graph ();
  g_autoptr (CugBuffer) left = new_number (0);
  g_autoptr (CugCondition) more = by_handle
                                      ? cug_condition_new (count > 0)
                                      : checked (cug_condition_new_from_buffer (left, &error));
  gpointer child = checked (cug_graph_add_child_graph (body, ROOT, owned, &error));
  CugGraph *graph = new_graph ();
  gpointer start = checked (cug_graph_add_memset (graph, ROOT, left, count, 4, &error));

  if (by_handle)
    assert_ok (cug_graph_add_kernel (body, CUG_AFTER (child), next, ONE_THREAD,
                                     CUG_ARGS (more, left), &error));
  else
    assert_ok (
        cug_graph_add_kernel (body, CUG_AFTER (child), next, ONE_THREAD, CUG_ARGS (left), &error));

  assert_ok (cug_graph_add_while (graph, CUG_AFTER (start), more, body, &error));
  return graph;
}

CugProfile *
profile_exec (CugGraphExec *exec, guint launches)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  CugProfile *profile = checked (cug_graph_exec_profile (exec, stream, launches, &error));

  g_assert_cmpuint (cug_profile_get_launches (profile), ==, launches);
  if (g_test_verbose ())
    {
      g_autofree char *table = cug_profile_to_string (profile);

      g_test_message ("%s", table);
    }

  return profile;
}

CugProfile *
profile_graph (CugGraph *graph, CugInstantiateFlags flags)
{
  g_autoptr (CugGraphExec) exec = instantiate (graph, flags);

  return profile_exec (exec, LAUNCHES);
}

guint
count_entries (CugProfile *profile)
{
  return g_list_model_get_n_items (G_LIST_MODEL (profile));
}

CugProfileEntry *
get_entry (CugProfile *profile, guint index)
{
  g_autoptr (CugProfileEntry) entry = g_list_model_get_item (G_LIST_MODEL (profile), index);

  g_assert_nonnull (entry);
  return entry;
}

CugProfileEntry *
find_entry (CugProfile *profile, const char *name)
{
  CugProfileEntry *found = NULL;

  for (guint i = 0; i < count_entries (profile); i++)
    {
      CugNode *node = cug_profile_entry_get_node (get_entry (profile, i));

      if (node == NULL || g_strcmp0 (cug_node_get_name (node), name) != 0)
        continue;

      g_assert_null (found);
      found = get_entry (profile, i);
    }

  if (found == NULL)
    g_error ("No entry is named “%s” in:\n%s", name, cug_profile_to_string (profile));
  return found;
}
