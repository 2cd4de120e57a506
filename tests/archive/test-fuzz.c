/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Changes a manifest at random, and makes the checksums right again. The file must then be refused with
 * a message, or give graphs that can be drawn, instantiated and saved. They are not launched, since a
 * changed argument may well be an address.
 *
 *   CUG_FUZZ_RUNS  how many files to try of each kind
 *   CUG_FUZZ_SEED  of the first one; each later one takes the next number
 */

#include "archive/repack.h"
#include "archive/sample.h"
#include "promises/fixture.h"

#define DEFAULT_RUNS 400

#define choose(generator, count) ((gsize) g_rand_int_range (generator, 0, (gint32) (count)))

typedef struct
{
  GRand *generator;
  gssize countdown; /* how many values are passed before one is changed */
} Mutation;

/* No size between these is drawn that the device would really allocate and fill. */
static guint64
change_integer (GRand *generator, guint64 value)
{
  static const guint64 edges[] = {
    0,           1,          2,          3,          4,
    5,           6,          7,          8,          0x7f,
    0x80,        0xff,       0x100,      0x8000,     0xffff,
    1ull << 47,  1ull << 62, G_MAXINT64, 1ull << 63, G_MAXUINT64 - 7,
    G_MAXUINT64,
  };

  if (g_rand_boolean (generator))
    return edges[choose (generator, G_N_ELEMENTS (edges))];
  return g_rand_boolean (generator) ? value + choose (generator, 9) - 4 : -value;
}

static GVariant *
change_leaf (GRand *generator, GVariant *value)
{
  static const char *const words[] = {
    "",       "main",   "x",  "gain",  "%s%n",   "empty", "child graph",
    "memcpy", "memset", "if", "while", "switch",
  };
  gsize size = g_variant_get_size (value);
  g_autoptr (GBytes) bytes = NULL;
  guint64 number = 0;

  if (g_variant_is_of_type (value, G_VARIANT_TYPE_STRING))
    return g_variant_new_string (words[choose (generator, G_N_ELEMENTS (words))]);
  if (g_variant_is_of_type (value, G_VARIANT_TYPE_BOOLEAN))
    return g_variant_new_boolean (!g_variant_get_boolean (value));

  g_variant_store (value, &number);
  number = change_integer (generator, number);
  bytes = g_bytes_new (&number, size);
  return g_variant_new_from_bytes (g_variant_get_type (value), bytes, TRUE);
}

/* Drops, repeats or moves one of the items. */
static void
change_list (GRand *generator, GPtrArray *items, gboolean may_grow)
{
  GVariant *item = g_ptr_array_steal_index (items, choose (generator, items->len));

  for (gsize count = may_grow ? choose (generator, 3) : 0; count > 0; count--)
    g_ptr_array_insert (items, (int) choose (generator, items->len + 1), g_variant_ref (item));
  g_variant_unref (item);
}

static GVariant *
mutate (Mutation *self, GVariant *value)
{
  gboolean is_list = g_variant_is_of_type (value, G_VARIANT_TYPE_ARRAY);
  gboolean is_optional = g_variant_is_of_type (value, G_VARIANT_TYPE_MAYBE);
  g_autoptr (GPtrArray) items = NULL;
  GVariantBuilder builder;

  if (self->countdown < 0)
    return g_variant_ref (value);
  if (!g_variant_is_container (value))
    return g_variant_ref_sink (self->countdown-- == 0 ? change_leaf (self->generator, value)
                                                      : value);

  items = g_ptr_array_new_with_free_func ((GDestroyNotify) g_variant_unref);
  for (gsize i = 0; i < g_variant_n_children (value); i++)
    {
      g_autoptr (GVariant) item = g_variant_get_child_value (value, i);

      g_ptr_array_add (items, mutate (self, item));
    }
  if ((is_list || is_optional) && items->len > 0 && self->countdown-- == 0)
    change_list (self->generator, items, is_list);

  g_variant_builder_init (&builder, g_variant_get_type (value));
  for (guint i = 0; i < items->len; i++)
    g_variant_builder_add_value (&builder, items->pdata[i]);
  return g_variant_ref_sink (g_variant_builder_end (&builder));
}

static gsize
count_values (GVariant *manifest)
{
  Mutation none = { .countdown = G_MAXSSIZE };

  g_variant_unref (mutate (&none, manifest));
  return G_MAXSSIZE - none.countdown;
}

static GVariant *
change_values (GRand *generator, GVariant *manifest, gsize n_values)
{
  GVariant *result = g_variant_ref (manifest);

  do
    {
      g_autoptr (GVariant) before = result;

      result = mutate (&(Mutation){ generator, (gssize) choose (generator, n_values) }, before);
    }
  while (choose (generator, 3) == 0);

  return result;
}

static GVariant *
change_bytes (GRand *generator, GVariant *manifest)
{
  gsize size = g_variant_get_size (manifest);
  guint8 *data = g_memdup2 (g_variant_get_data (manifest), size);

  do
    data[choose (generator, size)] ^= 1 << choose (generator, 8);
  while (choose (generator, 3) == 0);

  return g_variant_ref_sink (
      g_variant_new_from_data (g_variant_get_type (manifest), data, size, FALSE, g_free, data));
}

static gboolean
is_accepted (gconstpointer result, GError **error)
{
  g_assert_cmpint (result == NULL, ==, *error != NULL);
  if (result != NULL)
    return TRUE;

  g_assert_cmpuint ((*error)->domain, ==, CUG_CUDA_ERROR);
  g_assert_true (g_utf8_validate ((*error)->message, -1, NULL));
  if (g_test_verbose ())
    g_test_message ("%s", (*error)->message);
  g_clear_error (error);
  return FALSE;
}

static void
look_at_graph (CugGraph *graph)
{
  g_autoptr (GPtrArray) ports = cug_graph_get_ports (graph);

  g_free (checked (cug_graph_to_dot (graph, &error)));
  for (guint i = 0; i < ports->len; i++)
    {
      g_auto (GValue) value = G_VALUE_INIT;

      assert_ok (cug_port_get_value (ports->pdata[i], &value, &error));
    }
}

/* Returns whether it could be loaded. */
static gboolean
try_file (GBytes *bytes, GFile *file, CugStream *stream)
{
  g_autoptr (CugArchive) archive = NULL;
  g_autoptr (GVariant) facts = NULL;
  g_autoptr (GBytes) again = NULL;
  g_auto (GStrv) names = NULL;
  GError *refusal = NULL;
  gsize size;
  const char *data = g_bytes_get_data (bytes, &size);

  /* A new file is not flushed to the disk. */
  g_file_delete (file, NULL, NULL);
  g_assert_true (g_file_set_contents_full (g_file_peek_path (file), data, (gssize) size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  facts = cug_archive_inspect (file, NULL, &refusal);
  is_accepted (facts, &refusal);

  archive = cug_archive_new_from_bytes (test_get_device (), bytes, &refusal);
  if (!is_accepted (archive, &refusal))
    return FALSE;

  names = cug_archive_list_graphs (archive);
  for (char **name = names; *name != NULL; name++)
    {
      g_autoptr (CugGraph) graph = checked (cug_archive_get_graph (archive, *name, &error));
      g_autoptr (CugGraphExec) exec = cug_graph_instantiate (graph, OPTIMIZE, &refusal);

      is_accepted (exec, &refusal);
      look_at_graph (graph);
    }

  again = cug_archive_to_bytes (archive, stream, &refusal);
  is_accepted (again, &refusal);
  return TRUE;
}

static void
test_random_manifests (gconstpointer build)
{
  guint64 n_runs = get_setting ("CUG_FUZZ_RUNS", DEFAULT_RUNS), n_loaded = 0;
  guint32 first_seed = get_setting ("CUG_FUZZ_SEED", 1);
  g_autoptr (CugGraph) graph = ((BuildFunc) build) ();
  g_autoptr (GBytes) original = graph_to_bytes (graph);
  g_autoptr (CugContainer) container = open_container (original);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GFile) file = new_scratch_file ();
  gsize n_values = count_values (container->manifest);

  for (guint32 seed = first_seed; seed - first_seed < n_runs; seed++)
    {
      g_autoptr (GRand) generator = g_rand_new_with_seed (seed);
      g_autoptr (GVariant) manifest =
          choose (generator, 4) == 0 ? change_bytes (generator, container->manifest)
                                     : change_values (generator, container->manifest, n_values);
      g_autoptr (GBytes) bytes = repack (manifest, container->data);

      if (g_test_verbose ())
        g_test_message ("CUG_FUZZ_SEED=%u", seed);
      n_loaded += try_file (bytes, file, stream);
    }

  g_test_message ("%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " were loaded", n_loaded, n_runs);
  if (n_runs >= DEFAULT_RUNS)
    g_assert_true (n_loaded > 0 && n_loaded < n_runs);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_data_func ("/archive/fuzz/without-code", build_sample_without_code,
                        test_random_manifests);
  g_test_add_data_func ("/archive/fuzz/with-code", build_sample_with_code, test_random_manifests);

  return g_test_run ();
}
