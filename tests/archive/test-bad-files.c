/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A bad file gets an error that says what is wrong with it, and none of its code is loaded. */

#include "archive/fixture.h"
#include "archive/repack.h"

#include <xxhash.h>

/* Places in the header. */
#define VERSION 8
#define MANIFEST_SIZE 16
#define DATA_SIZE 24
#define CHECKSUM 40

static void
assert_bad (gconstpointer data, gsize size, const char *pattern)
{
  /* A copy of the exact size, in which a sanitizer sees any read past the end. */
  g_autoptr (GBytes) bytes = g_bytes_new (data, size);

  assert_fails (cug_archive_new_from_bytes (test_get_device (), bytes, &error), INVALID_ARGUMENT,
                pattern);
}

/* It has no code, and so is small enough to try each bit. */
static guint8 *
make_small_file (gsize *size)
{
  g_autoptr (CugBuffer) x = new_number (1), y = new_number (2);
  g_autoptr (CugGraph) graph = new_graph ();

  assert_ok (cug_graph_add_memcpy (graph, ROOT, y, x, -1, &error));
  add_output (graph, "y", y);
  return g_bytes_unref_to_data (graph_to_bytes (graph), size);
}

static void
test_cut_short (void)
{
  gsize size;
  g_autofree guint8 *data = make_small_file (&size);

  assert_bad (data, 0, "*empty*");
  for (gsize length = 1; length < size; length++)
    assert_bad (data, length, "*cut short*");
}

static void
test_too_long (void)
{
  gsize size;
  g_autofree guint8 *data = make_small_file (&size);

  data = g_realloc (data, size + 1);
  data[size] = 0;
  assert_bad (data, size + 1, "*damaged*1 byte after its end*");
}

static void
test_each_bit (void)
{
  gsize size;
  g_autofree guint8 *data = make_small_file (&size);

  for (gsize bit = 0; bit < 8 * size; bit++)
    {
      data[bit / 8] ^= 1 << bit % 8;
      assert_bad (data, size, "*damaged*");
      data[bit / 8] ^= 1 << bit % 8;
    }
}

/* So many pieces are compared on several threads. */
static void
test_each_piece (void)
{
  g_autoptr (CugBuffer) weights = test_allocate_filled (33 * MIB, 1);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autofree guint8 *data = NULL;
  gsize size;

  add_input (graph, "weights", weights);
  data = g_bytes_unref_to_data (graph_to_bytes (graph), &size);
  for (gsize place = MIB / 2; place < size; place += 16 * MIB)
    {
      g_autoptr (GBytes) bytes = g_bytes_new_static (data, size);
      g_autofree char *pattern = g_strdup_printf ("*damaged*byte %zu on*", place - MIB / 2);

      data[place] ^= 1;
      assert_fails (cug_archive_new_from_bytes (test_get_device (), bytes, &error),
                    INVALID_ARGUMENT, pattern);
      data[place] ^= 1;
    }
}

static CUresult
forbid_loading (
    CUmodule *module, const void *image, guint n_options, CUjit_option *options, void **values)
{
  g_test_fail_printf ("The code of a damaged file was loaded");
  return CUDA_ERROR_UNKNOWN;
}

static void
test_no_code_is_loaded (void)
{
  CugDriver *table = (CugDriver *) test_get_device ()->context->driver, real = *table;
  g_autoptr (CugBuffer) x = new_number (1), y = new_number (2);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  gsize size;
  g_autofree guint8 *data = g_bytes_unref_to_data (graph_to_bytes (graph), &size);

  table->ModuleLoadDataEx = forbid_loading;
  for (gsize place = size - 1; place < size; place -= size / 100)
    {
      data[place] ^= 0x10;
      assert_bad (data, size, "*damaged*");
      data[place] ^= 0x10;
    }
  table->ModuleLoadDataEx = real.ModuleLoadDataEx;
}

static void
test_other_formats (void)
{
  static const char png[64] = "\211PNG\r\n\032\n", zeros[4096];
  g_autoptr (GFile) file = new_scratch_file (), folder = g_file_get_parent (file);
  g_autoptr (GError) missing = NULL, not_a_file = NULL;

  assert_bad (png, sizeof png, "*another format*");
  assert_bad (zeros, sizeof zeros, "*another format*");
  assert_bad ("text", 4, "*another format*");

  g_assert_null (cug_graph_new_from_file (test_get_device (), file, NULL, &missing));
  g_assert_error (missing, G_IO_ERROR, G_IO_ERROR_NOT_FOUND);
  g_assert_null (cug_graph_new_from_file (test_get_device (), folder, NULL, &not_a_file));
  g_assert_error (not_a_file, G_IO_ERROR, G_IO_ERROR_IS_DIRECTORY);

  assert_ok (g_file_set_contents (g_file_peek_path (file), "", 0, &error));
  assert_fails (cug_graph_new_from_file (test_get_device (), file, NULL, &error), INVALID_ARGUMENT,
                "*graph.cug: *empty*");
  assert_fails (cug_archive_inspect (file, NULL, &error), INVALID_ARGUMENT, "*graph.cug: *empty*");
}

/* The small file with eight other bytes in its header, whose checksum is right. */
static GBytes *
forge_header (gsize place, guint64 value)
{
  gsize size;
  guint8 *data = make_small_file (&size);

  memcpy (data + place, &value, sizeof value);
  memcpy (data + CHECKSUM, &(guint64){ XXH3_64bits (data, CHECKSUM) }, sizeof (guint64));
  return g_bytes_new_take (data, size);
}

static void
test_newer_version (void)
{
  g_autoptr (GBytes) bytes = forge_header (VERSION, 2);

  assert_fails (cug_archive_new_from_bytes (test_get_device (), bytes, &error), NOT_SUPPORTED,
                "*newer format version 2*upgrade*");
}

static void
test_impossible_headers (void)
{
  static const struct
  {
    gsize place;
    guint64 value;
    const char *pattern;
  } cases[] = {
    { VERSION, 0, "*malformed*" },
    { MANIFEST_SIZE, G_MAXUINT64, "*malformed*" },
    { MANIFEST_SIZE, 1 << 29, "*cut short*" },
    { DATA_SIZE, G_MAXUINT64 - 255, "*malformed*" },
    { DATA_SIZE, G_MAXINT64, "*cut short*" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GBytes) bytes = forge_header (cases[i].place, cases[i].value);

      assert_bad (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), cases[i].pattern);
    }
}

#define NODE(kind, record, edges, bodies)                                                          \
  "('" kind "', <" record ">, nothing, nothing, true, 0, [" edges "], [" bodies "])"
#define EMPTY NODE ("empty", "()", "", "")
#define CHILD(body) NODE ("child graph", "()", "", body)
#define COPY(record) NODE ("memcpy", "@(uutm(tta(txx))) " record, "", "")
#define GRAPH(topologies) "('main', [" topologies "], [], [])"
#define BLANK "(5, false, 8, 0, 0)"

/* Loads a file with no code and no data, and with these lists in GVariant's text form. */
static void
assert_manifest_fails (
    const char *regions, const char *spans, const char *graphs, int code, const char *pattern)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (GBytes) plain = graph_to_bytes (graph), bytes = NULL;
  g_autoptr (CugContainer) container = open_container (plain);
  g_autoptr (GVariant) no_code = g_variant_get_child_value (container->manifest, CUG_MANIFEST_CODE);
  g_autofree char *code_text = g_variant_print (no_code, TRUE);
  g_autofree char *text =
      g_strdup_printf ("('', %s, ([%s], [%s], []), [], [%s])", code_text, regions, spans, graphs);
  g_autoptr (GVariant) manifest =
      checked (g_variant_parse (G_VARIANT_TYPE (CUG_MANIFEST_TYPE), text, NULL, NULL, &error));
  g_autoptr (GError) error = NULL;

  bytes = repack (manifest, container->data);
  g_assert_null (cug_archive_new_from_bytes (test_get_device (), bytes, &error));
  g_assert_error (error, CUG_CUDA_ERROR, code);
  assert_matches (error->message, pattern);
}

static void
test_malformed_manifests (void)
{
  static const char *const cases[][4] = {
    { "(0, false, 8, 0, 0)", "", "", "*beyond the data*" },
    { "(7, false, 8, 0, 0)", "", "", "*unknown kind*" },
    { "(5, false, 8, 0, 256)", "", "", "*impossible address*" },
    { "(0, false, 0, 0, 0), (0, false, 0, 0, 0)", "", "", "*no gap*" },
    { BLANK, "(1, 0, 8, false, nothing)", "", "*region of memory that it lacks*" },
    { BLANK, "(0, 4, 0xfffffffffffffffe, false, nothing)", "", "*beyond its region*" },
    { "", "", GRAPH ("[]") "," GRAPH ("[]"), "*that of another*" },
    { "", "", GRAPH (""), "*no list of nodes*" },
    { "", "", GRAPH ("[" NODE ("host", "()", "", "") "]"), "*unknown kind*" },
    { "", "", GRAPH ("[" NODE ("memcpy", "()", "", "") "]"), "*unknown kind*" },
    { "", "", GRAPH ("[" COPY ("(0, 0, 4, nothing)") "]"), "*span of memory that it lacks*" },
    { "", "", GRAPH ("[" CHILD ("") "]"), "*too few or too many bodies*" },
    { "", "", GRAPH ("[" CHILD ("0") "]"), "*body that is not its own*" },
    { "", "", GRAPH ("[], [" CHILD ("0") "," CHILD ("0") "]"), "*body that is not its own*" },
    { "", "", GRAPH ("[], [" NODE ("if", "(false, @u 0)", "", "0") "]"), "*condition*lacks*" },
    { "", "", GRAPH ("[" NODE ("empty", "()", "(0, 0, 0, 0)", "") "]"), "*no other node*" },
    { "", "", GRAPH ("[" EMPTY "," NODE ("empty", "()", "(0, 1, 1, 0)", "") "]"), "*kind*" },
    { "", "",
      GRAPH ("[" NODE ("empty", "()", "(1, 0, 0, 0)", "") "," NODE ("empty", "()", "(0, 0, 0, 0)",
                                                                    "") "]"),
      "*cycle*" },
    { BLANK "," BLANK, "(0, 0, 8, false, nothing), (1, 0, 8, false, nothing)",
      GRAPH ("[" COPY ("(0, 1, 8, (0, 0, [(2, 8, 4), (4, 1, 1)]))") "]"), "*does not fit*" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    assert_manifest_fails (cases[i][0], cases[i][1], cases[i][2], CUG_CUDA_ERROR_INVALID_ARGUMENT,
                           cases[i][3]);
}

static void
test_limits (void)
{
  g_autoptr (GString) nest = g_string_new ("('main', [[]");

  for (int depth = 0; depth <= CUG_MAX_NESTING; depth++)
    g_string_append_printf (nest, ", [" CHILD ("%d") "]", depth);
  g_string_append (nest, "], [], [])");

  assert_manifest_fails ("", "", nest->str, CUG_CUDA_ERROR_INVALID_ARGUMENT, "*16*");
  assert_manifest_fails ("(5, false, 0x1000000000000, 0, 0)", "", "", CUG_CUDA_ERROR_OUT_OF_MEMORY,
                         "*more memory than the device*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/archive/bad-files/cut-short", test_cut_short);
  g_test_add_func ("/archive/bad-files/too-long", test_too_long);
  g_test_add_func ("/archive/bad-files/each-bit", test_each_bit);
  g_test_add_func ("/archive/bad-files/each-piece", test_each_piece);
  g_test_add_func ("/archive/bad-files/no-code-is-loaded", test_no_code_is_loaded);
  g_test_add_func ("/archive/bad-files/other-formats", test_other_formats);
  g_test_add_func ("/archive/bad-files/newer-version", test_newer_version);
  g_test_add_func ("/archive/bad-files/impossible-headers", test_impossible_headers);
  g_test_add_func ("/archive/bad-files/malformed-manifests", test_malformed_manifests);
  g_test_add_func ("/archive/bad-files/limits", test_limits);

  return g_test_run ();
}
