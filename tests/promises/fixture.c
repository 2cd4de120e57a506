/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#include "core/cug-device-private.h"
#include "core/cug-fence-private.h"

guint64
get_setting (const char *variable, guint64 fallback)
{
  const char *text = g_getenv (variable);
  guint64 value = fallback;

  if (text != NULL)
    assert_ok (g_ascii_string_to_unsigned (text, 10, 0, G_MAXUINT64, &value, &error));
  return value;
}

static gboolean
is_cpu_device (void)
{
  return cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CPU;
}

CugCpuCounts
take_census (void)
{
  CugCpuCounts counts = { 0 };

  test_collect ();
  if (!is_cpu_device ())
    return counts;

  /* How many events are kept for reuse depends on timing. */
  cug_fences_destroy_spares (test_get_device ()->context);
  cug_cpu_get_live_counts (&counts);
  return counts;
}

void
assert_census (const CugCpuCounts *expected)
{
  CugCpuCounts counts = take_census ();

  g_assert_cmpuint (counts.executables, ==, expected->executables);
  g_assert_cmpuint (counts.graphs, ==, expected->graphs);
  g_assert_cmpuint (counts.streams, ==, expected->streams);
  g_assert_cmpuint (counts.events, ==, expected->events);
  g_assert_cmpuint (counts.pools, ==, expected->pools);
  g_assert_cmpuint (counts.blocks, ==, expected->blocks);
  g_assert_cmpuint (counts.bytes, ==, expected->bytes);
}

void
assert_all_released (CugMemoryResource *tracker)
{
  test_collect ();
  g_assert_cmpuint (
      cug_tracking_memory_resource_get_allocation_count (CUG_TRACKING_MEMORY_RESOURCE (tracker)),
      ==, 0);
}

/* The CPU device reads its settings once, so this takes a new process. */
static void
run_strictly (gconstpointer test)
{
  if (g_test_subprocess ())
    {
      ((GTestFunc) test) ();
      return;
    }

  g_setenv ("CUG_CPU_DEBUG", "all", TRUE);
  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
  g_unsetenv ("CUG_CPU_DEBUG");
  g_test_trap_assert_passed ();
}

void
add_test_and_strict_twin (const char *path, GTestFunc test)
{
  g_autofree char *twin = g_strconcat (path, "-strict", NULL);

  g_test_add_func (path, test);
  if (is_cpu_device () && (g_test_subprocess () || g_getenv ("CUG_CPU_DEBUG") == NULL))
    g_test_add_data_func (twin, test, run_strictly);
}
