/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/cug-cpu-backend-private.h"
#include "faults.h"
#include "scenes.h"

/* Plays a scene once for each of its driver calls, those of its clean-up included. */
static void
fail_each_call (const Scene *scene, CUresult result)
{
  CugCpuCounts before = take_census ();
  int n_resources = faults_count_resources ();
  guint n_calls = 0;

  n_reported_faults = 0;
  do
    {
      faults_arm (n_calls++, result);
      scene->play ();
      cug_device_collect (test_get_device (), TRUE, NULL);
      faults_disarm ();

      if (g_test_verbose ())
        g_test_message ("Call %u: %s", n_calls, faults_get_victim () ?: "none");
      assert_census (&before);
      g_assert_cmpint (faults_count_resources (), ==, n_resources);
    }
  while (faults_get_victim () != NULL);

  g_test_message ("Of %u faults, %u were reported, and the others had no effect", n_calls - 1,
                  n_reported_faults);
  g_assert_cmpuint (n_reported_faults, >, 0);
}

static void
test_each_call (gconstpointer data)
{
  const Scene *scene = data;

  /* The first time makes what the device keeps for good. */
  faults_install ();
  scene->play ();

  fail_each_call (scene, CUDA_ERROR_UNKNOWN);
  fail_each_call (scene, CUDA_ERROR_OUT_OF_MEMORY);
}

static void
play_all (void)
{
  for (const Scene *scene = scenes; scene->name != NULL; scene++)
    scene->play ();
}

/* A device reads the variable when it is opened, so this takes a new process. */
static void
test_missing_feature (gconstpointer data)
{
  const GEnumValue *feature = data;

  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
      g_test_trap_assert_passed ();
      return;
    }

  g_setenv ("CUG_DISABLE_FEATURES", feature->value_nick, TRUE);
  g_assert_false (cug_device_has_feature (test_get_device (), feature->value));
  play_all ();
}

static void
test_missing_functions (void)
{
  g_autoptr (GError) error = NULL;
  CugBackend *backend;

  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
      g_test_trap_assert_passed ();
      return;
    }

  backend = g_str_has_prefix (g_getenv ("CUG_DEVICE"), "cpu") ? cug_cpu_backend_get ()
                                                              : cug_cuda_backend_get (&error);
  g_assert_no_error (error);

#define KEEP(name, version)
#define REMOVE(name, version) backend->driver.name = NULL;
  CUG_DRIVER_FUNCTIONS (KEEP, REMOVE)

  g_assert_false (cug_device_has_feature (test_get_device (), CUG_FEATURE_DISCARD));
  play_all ();
}

int
main (int argc, char **argv)
{
  static const GEnumValue all = { CUG_FEATURE_DEVICE_POOLS, NULL, "all" };
  g_autoptr (GEnumClass) features = g_type_class_ref (CUG_TYPE_FEATURE);

  test_init (&argc, &argv);

  for (guint i = 0; i <= features->n_values; i++)
    {
      const GEnumValue *feature = i < features->n_values ? &features->values[i] : &all;
      g_autofree char *path = g_strconcat ("/missing/", feature->value_nick, NULL);

      g_test_add_data_func (path, feature, test_missing_feature);
    }
  g_test_add_func ("/missing/optional-functions", test_missing_functions);

  for (const Scene *scene = scenes; scene->name != NULL; scene++)
    {
      g_autofree char *path = g_strconcat ("/faults/", scene->name, NULL);

      g_test_add_data_func (path, scene, test_each_call);
    }

  return g_test_run ();
}
