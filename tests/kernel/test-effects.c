/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a loaded kernel tells the passes of a graph about itself. */

#include "fixture.h"
#include "kernel/cug-launch-private.h"

/* clang-format off */
static const char source[] = SOURCE (
  __global__ void plain (int *y) { *y = 1; }
  __global__ void allocates (int *y) { *y = malloc (*y) != nullptr; *(void **) y = malloc (4); }
  template <class T> __global__ void late (T *y) { *y = 1; }
  template <class T> __global__ void counts (T *y) { static T calls; *y = ++calls; });
/* clang-format on */

static void
assert_effects (CugProgram *program, const char *name, gboolean globals, gboolean textures)
{
  g_autoptr (CugKernel) kernel = test_find (program, name);

  g_assert_cmpint (kernel->function->uses_globals, ==, globals);
  g_assert_cmpint (kernel->function->uses_textures, ==, textures);
}

static void
test_effects_survive_the_cache (void)
{
  for (int pass = 0; pass < 2; pass++)
    {
      g_autoptr (CugProgram) program = test_compile (source, NULL);

      assert_effects (program, "plain", FALSE, FALSE);
      assert_effects (program, "allocates", TRUE, FALSE);
      assert_effects (program, "late<int>", FALSE, FALSE);
      assert_effects (program, "counts<int>", TRUE, FALSE);
    }
}

static void
test_a_binary_may_do_anything (void)
{
  g_autoptr (CugProgram) program = test_compile (source, NULL);
  g_autoptr (CugProgram) loaded = checked (
      cug_program_new_from_binary (test_get_device (), cug_program_get_binary (program), &error));

  assert_effects (loaded, "plain", TRUE, TRUE);
}

static const char *
explain_no_overlap (CugProgram *program, const char *name, const CugLaunchConfig *config)
{
  g_autoptr (CugKernel) kernel = test_find (program, name);
  g_autoptr (CugBuffer) y = test_allocate (8);
  g_autoptr (CugOperation) launch = checked (cug_launch_new (kernel, config, CUG_ARGS (y), &error));
  const char *reason = cug_launch_explain_no_overlap ((CugLaunch *) launch);

  g_assert_cmpint (reason == NULL, ==, cug_launch_get_overlapping ((CugLaunch *) launch) != NULL);
  return reason;
}

static void
test_lack_of_overlap_is_explained (void)
{
  g_autoptr (CugProgram) program = test_compile (source, NULL);

  if (test_can_overlap ())
    g_test_skip ("The device can overlap kernels");
  else
    assert_matches (explain_no_overlap (program, "plain", ONE_THREAD), "the *device*");
}

static void
test_overlap_is_explained (void)
{
  g_autoptr (CugProgram) program = test_compile (source, NULL);
  CugLaunchConfig cooperative = *ONE_THREAD;

  require_overlap ();
  cooperative.cooperative = TRUE;
  g_assert_cmpstr (explain_no_overlap (program, "plain", ONE_THREAD), ==, NULL);
  g_assert_cmpstr (explain_no_overlap (program, "late<int>", ONE_THREAD), ==, NULL);
  assert_matches (explain_no_overlap (program, "plain", &cooperative), "*cooperatively");
  assert_matches (explain_no_overlap (program, "allocates", ONE_THREAD), "it calls code*");
  assert_matches (explain_no_overlap (program, "counts<int>", ONE_THREAD), "*variables*");
}

static void
test_overlap_keeps_the_architecture (void)
{
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autoptr (CugProgram) program = NULL;
  g_autoptr (CugKernel) kernel = NULL;
  g_autoptr (CugBuffer) y = NULL;
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;

  require_overlap ();
  cug_program_options_add_flag (options, "-arch=compute_80");
  program = test_compile ("__global__ void put (int *y) { *y = __CUDA_ARCH__; }", options);
  g_assert_cmpstr (explain_no_overlap (program, "put", ONE_THREAD), ==, NULL);

  kernel = test_find (program, "put");
  y = test_allocate (sizeof (int));
  assert_ok (graph = cug_graph_new (test_get_device (), &error));
  assert_ok (cug_graph_add_kernel (graph, NULL, 0, kernel, ONE_THREAD, CUG_ARGS (y), &error));
  assert_ok (exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_OVERLAP, &error));
  test_launch (exec);
  g_assert_cmpint (test_read_int (y), ==, 800);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/effects/survive-the-cache", test_effects_survive_the_cache);
  g_test_add_func ("/effects/a-binary-may-do-anything", test_a_binary_may_do_anything);
  g_test_add_func ("/overlap/its-lack-is-explained", test_lack_of_overlap_is_explained);
  g_test_add_func ("/overlap/is-explained", test_overlap_is_explained);
  g_test_add_func ("/overlap/keeps-the-architecture", test_overlap_keeps_the_architecture);

  return g_test_run ();
}
