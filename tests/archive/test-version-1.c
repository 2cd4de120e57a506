/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Every release must run the files in version-1/, on either device. They are never made again.
 *
 * The CPU device wrote them. Their binaries were then replaced with one byte for a machine named “none”,
 * and their paths emptied, so they are compiled from their source. */

#include "archive/sample.h"

static GFile *
get_old_file (const char *name)
{
  g_autofree char *uri = g_strconcat ("resource:///version-1/", name, NULL);

  return g_file_new_for_uri (uri);
}

static void
check_old_file (const char *name, CheckFunc check)
{
  g_autoptr (GFile) file = get_old_file (name);
  g_autoptr (GVariant) facts = checked (cug_archive_inspect (file, NULL, &error));
  g_autoptr (CugGraph) graph = load_graph (file);
  guint32 version;

  g_assert_true (g_variant_lookup (facts, "version", "u", &version));
  g_assert_cmpuint (version, ==, 1);
  check (graph);
}

static void
test_without_code (void)
{
  check_old_file ("without-code.cug", check_sample_without_code);
}

static void
test_with_code (void)
{
  check_old_file ("with-code.cug", check_sample_with_code);
}

/* Its kernels were launched as another library's, and declared by a ledger. One stores the low half of
 * an address in a blank, congruent region, which was what the port “word” is. */
static void
check_ledger (CugGraph *graph)
{
  test_run (graph);
  assert_port (graph, "y", (int) cug_port_get_number (port_of (graph, "word")));
}

static void
test_ledger (void)
{
  require_feature (VIRTUAL_MEMORY);
  check_old_file ("ledger.cug", check_ledger);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/archive/version-1/without-code", test_without_code);
  g_test_add_func ("/archive/version-1/with-code", test_with_code);
  g_test_add_func ("/archive/version-1/ledger", test_ledger);
  add_portable_round_trip ("/archive/sample/without-code", build_sample_without_code,
                           check_sample_without_code);
  add_portable_round_trip ("/archive/sample/with-code", build_sample_with_code,
                           check_sample_with_code);

  return g_test_run ();
}
