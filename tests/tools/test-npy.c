/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The .npy reader and writer of cug-graph, on files that NumPy would not write too. */

#include <glib/gstdio.h>
#include <sys/resource.h>

#include "comparison.h"
#include "element.h"
#include "npy.h"
#include "summary.h"
#include "text.h"

#define HEADER(descr, order, shape)                                                                \
  "{'descr': " descr ", 'fortran_order': " order ", 'shape': " shape ", }\n"

#define FUZZ_SEED 16
#define FUZZ_ROUNDS 100000

typedef struct
{
  const char *header;
  gsize data_size;
  const char *outcome; /* the array's description, or a part of the error */
} Sample;

static const Sample good_samples[] = {
  { HEADER ("'<f4'", "False", "(2, 3)"), 24, "float32 [2, 3]" },
  { HEADER ("'>c8'", "True", "(2, 1, 3)"), 48, "complex64 [2, 1, 3]" },
  { HEADER ("'|b1'", "False", "()"), 1, "bool []" },
  { HEADER ("'>f2'", "True", "(4, 0, 5)"), 0, "float16 [4, 0, 5]" },
  { HEADER ("'<V2'", "False", "(12,)"), 24, "bfloat16 [12]" },
  { HEADER ("u'<i8'", "False", "(2L, 5L)"), 80, "int64 [2, 5]" },
  { HEADER ("'>U3'", "False", "(2,)"), 24, ">U3 [2]" },
  { HEADER ("'<M8[ns]'", "False", "(2,)"), 16, "<M8[ns] [2]" },
  { HEADER ("[('it\\'s', '|u1'), ('', '|V3'), (('t', 'b'), [('c', '|i1', (2, 2))], (3,))]",
            "True",
            "(2, 2)"),
    64, "records [2, 2]" },
  { "{\"shape\":(3,),\r\n\t\"fortran_order\":False,\"descr\":\"=u2\"}", 6, "uint16 [3]" },
};

static const Sample bad_samples[] = {
  { HEADER ("'<f4'", "False", "(2, 3)"), 23,
    "cut short: float32 [2, 3] needs 24 bytes, and has 23" },
  { HEADER ("'<f4'", "False", "(2, 3)"), 25, "needs 24 bytes, and has 25" },
  { HEADER ("'>f4'", "True", "(1000000, 1000000)"), 4, "needs 4000000000000 bytes" },
  { HEADER ("'<f4'", "False", "(4294967296, 4294967296)"), 0, "larger than any memory" },
  { HEADER ("'<f4'", "True", "(4294967296, 4294967296, 0)"), 0, "larger than any memory" },
  { HEADER ("'|u1'", "False", "(18446744073709551617,)"), 1, "larger than any memory" },
  { HEADER ("'<f4'", "False", "(-1,)"), 4, "expected a length" },
  { HEADER ("'<f4'", "False", "(1 1)"), 4, "expected “,”" },
  { HEADER ("'<f4'", "0", "(1,)"), 4, "expected True or False" },
  { HEADER ("'|O'", "False", "(1,)"), 8, "Python objects" },
  { HEADER ("[('a', '|O')]", "False", "(1,)"), 8, "Python objects" },
  { HEADER ("[('a', '<f4'), ('b', '>f4')]", "False", "(1,)"), 8, "byte order" },
  { HEADER ("[('a', '|u1', (4294967296,))]", "False", "(0,)"), 0, "larger than 2 GiB" },
  { HEADER ("'<f4x'", "False", "(1,)"), 4, "“<f4x” is unknown" },
  { HEADER ("'>c7'", "False", "(1,)"), 7, "“>c7” is unknown" },
  { HEADER ("''", "False", "(1,)"), 1, "is unknown" },
  { HEADER ("'|V0'", "False", "(99999999999,)"), 0, "no bytes" },
  { HEADER ("'<f4', 'descr': '<i4'", "False", "(1,)"), 4, "“descr” twice" },
  { HEADER ("'<f4', 'offset': 4", "False", "(1,)"), 4, "unknown key “offset”" },
  { HEADER ("'<f4'", "False", "(1,)") "x", 4, "expected nothing more" },
  { "{'descr': '<f4', 'shape': (1,)}", 4, "lacks the key “fortran_order”" },
  { "{'descr", 0, "the end of a string" },
};

/* The data are the bytes 0, 1, 2 and so on. */
static GString *
make_file (guint8 version, const char *header, gsize data_size)
{
  GString *file = g_string_new ("\x93NUMPY");
  guint32 length = GUINT32_TO_LE (strlen (header));

  g_string_append_len (file, (const char[]){ version, 0 }, 2);
  g_string_append_len (file, (const char *) &length, version == 1 ? 2 : 4);
  g_string_append (file, header);
  for (gsize i = 0; i < data_size; i++)
    g_string_append_c (file, i);
  return file;
}

/* The copy has no spare byte, so that a sanitizer sees any read past its end. */
static gboolean
parse_file (const GString *file, Array *array, GError **error)
{
  g_autoptr (GBytes) contents = g_bytes_new (file->str, file->len);

  return npy_parse (contents, array, error);
}

static void
assert_refused (const GString *file, const char *reason)
{
  g_autoptr (GError) error = NULL;
  g_auto (Array) array = { 0 };

  g_assert_false (parse_file (file, &array, &error));
  if (strstr (error->message, reason) == NULL)
    g_error ("“%s” does not say “%s”", error->message, reason);
}

static void
test_reads_each_version (void)
{
  for (guint8 version = 1; version <= 3; version++)
    for (gsize i = 0; i < G_N_ELEMENTS (good_samples); i++)
      {
        const Sample *sample = &good_samples[i];
        g_autoptr (GString) file = make_file (version, sample->header, sample->data_size);
        g_autoptr (GError) error = NULL;
        g_auto (Array) array = { 0 };
        g_autofree char *description = NULL;

        parse_file (file, &array, &error);
        g_assert_no_error (error);
        description = array_describe (&array);
        g_assert_cmpstr (description, ==, sample->outcome);
      }
}

static void
test_converts_both_orders (void)
{
  g_autoptr (GString) file = make_file (1, HEADER ("'>u2'", "True", "(2, 3)"), 12);
  const guint16 rows[] = { 0x0001, 0x0405, 0x0809, 0x0203, 0x0607, 0x0a0b };
  g_auto (Array) array = { 0 };

  g_assert_true (parse_file (file, &array, NULL));
  g_assert_cmpmem (array_get_element (&array, 0), g_bytes_get_size (array.bytes), rows,
                   sizeof rows);
}

static void
test_names_each_fault (void)
{
  g_autoptr (GString) newer = make_file (4, good_samples[0].header, good_samples[0].data_size);

  assert_refused (newer, "version 4.0");
  for (gsize i = 0; i < G_N_ELEMENTS (bad_samples); i++)
    {
      g_autoptr (GString) file = make_file (1, bad_samples[i].header, bad_samples[i].data_size);

      assert_refused (file, bad_samples[i].outcome);
    }
}

static void
test_refuses_each_truncation (void)
{
  for (guint8 version = 1; version <= 2; version++)
    {
      g_autoptr (GString) file =
          make_file (version, good_samples[0].header, good_samples[0].data_size);

      while (file->len > 1)
        assert_refused (g_string_truncate (file, file->len - 1), "cut short");
      assert_refused (g_string_truncate (file, 0), "empty");
    }
}

static void
assert_repetition_refused (const char *start, const char *part, const char *reason)
{
  g_autoptr (GString) header = g_string_new (start);
  g_autoptr (GString) file = NULL;

  for (guint i = 0; i < 100000; i++)
    g_string_append (header, part);

  file = make_file (2, header->str, 0);
  assert_refused (file, reason);
}

static void
test_limits_headers (void)
{
  assert_repetition_refused ("{'descr': ", "[('a', ", "nested more than 32 deep");
  assert_repetition_refused ("{'shape': (", "1, ", "more than 64 dimensions");
}

static void
test_rounds_to_bfloat16 (void)
{
  for (guint bits = 0; bits <= G_MAXUINT16; bits++)
    g_assert_cmphex (bfloat16_from_float32 (bfloat16_to_float32 (bits)), ==, bits);

  g_assert_cmphex (bfloat16_from_float32 (0x3f808000), ==, 0x3f80);
  g_assert_cmphex (bfloat16_from_float32 (0x3f808001), ==, 0x3f81);
  g_assert_cmphex (bfloat16_from_float32 (0xbf818000), ==, 0xbf82);
  g_assert_cmphex (bfloat16_from_float32 (0x7f7fffff), ==, 0x7f80);
  g_assert_cmphex (bfloat16_from_float32 (0x7f800001), ==, 0x7fc0);
  g_assert_cmphex (bfloat16_from_float32 (0xffffffff), ==, 0xffff);
}

static void
assert_save_fails_for_room (const char *path, const Array *array)
{
  struct rlimit limit;
  gboolean is_saved;

  signal (SIGXFSZ, SIG_IGN);
  g_assert_no_errno (getrlimit (RLIMIT_FSIZE, &limit));
  g_assert_no_errno (
      setrlimit (RLIMIT_FSIZE, &(struct rlimit){ .rlim_cur = 1024, .rlim_max = limit.rlim_max }));
  is_saved = npy_save (path, array, NULL);
  g_assert_no_errno (setrlimit (RLIMIT_FSIZE, &limit));

  g_assert_false (is_saved);
}

static void
test_failed_save_changes_nothing (void)
{
  g_autoptr (GString) file = make_file (1, HEADER ("'|u1'", "False", "(4096,)"), 4096);
  g_autofree char *folder = g_dir_make_tmp (NULL, NULL);
  g_autofree char *path = g_build_filename (folder, "y.npy", NULL);
  g_autofree char *symbolic = g_build_filename (folder, "symbolic.npy", NULL);
  g_autofree char *hard = g_build_filename (folder, "hard.npy", NULL);
  g_autofree char *kept = NULL;
  g_auto (Array) array = { 0 };
  g_auto (Array) loaded = { 0 };

  g_assert_true (parse_file (file, &array, NULL));
  assert_save_fails_for_room (path, &array);
  g_assert_false (g_file_test (path, G_FILE_TEST_EXISTS));

  g_assert_true (g_file_set_contents (path, "old", -1, NULL));
  assert_save_fails_for_room (path, &array);
  g_assert_no_errno (symlink (path, symbolic));
  assert_save_fails_for_room (symbolic, &array);
  g_assert_no_errno (link (path, hard));
  assert_save_fails_for_room (hard, &array);
  g_assert_true (g_file_get_contents (path, &kept, NULL, NULL));
  g_assert_cmpstr (kept, ==, "old");

  g_assert_true (npy_save (symbolic, &array, NULL));
  g_assert_true (npy_load (path, &loaded, NULL));
  g_assert_true (g_bytes_equal (loaded.bytes, array.bytes));
  g_assert_no_errno (g_remove (hard));
  g_assert_no_errno (g_remove (symbolic));
  g_assert_no_errno (g_remove (path));
  g_assert_no_errno (g_rmdir (folder));
}

static void
mutate (GRand *random, GString *text)
{
  static const char *const tokens[] = {
    "(",
    ")",
    "[",
    "]",
    ",",
    "'",
    "\\",
    "<",
    ">",
    "0",
    "1",
    "1, ",
    "0, ",
    "L",
    "V",
    "U",
    "c",
    "f",
    "\033",
    "True",
    "2147483647",
    "4294967296, ",
    "9223372036854775807",
    "[('a', '<f4')]",
  };
  gsize place = g_rand_int_range (random, 0, text->len + 1);
  gsize span = g_rand_int_range (random, 1, 4);

  if (g_rand_boolean (random))
    g_string_erase (text, place, MIN (span, text->len - place));
  if (g_rand_boolean (random))
    g_string_insert (text, place, tokens[g_rand_int_range (random, 0, G_N_ELEMENTS (tokens))]);
  else if (place < text->len)
    text->str[place] ^= 1 << g_rand_int_range (random, 0, 8);
}

/* Most changes go into the header alone, so that its length stays right and the parser is reached. */
static GString *
make_mutant (GRand *random)
{
  const Sample *sample = &good_samples[g_rand_int_range (random, 0, G_N_ELEMENTS (good_samples))];
  g_autoptr (GString) header = g_string_new (sample->header);
  GString *file;

  for (int i = g_rand_int_range (random, 1, 4); i > 0; i--)
    mutate (random, header);

  file = make_file (g_rand_int_range (random, 1, 4), header->str, sample->data_size);
  if (g_rand_int_range (random, 0, 4) == 0)
    mutate (random, file);
  return file;
}

/* Does with an array what the program would. */
static void
use_array (const Array *array, gsize file_size)
{
  gsize size = g_bytes_get_size (array->bytes), needed;
  g_autoptr (GBytes) other = NULL;
  g_autofree char *summary = NULL;
  g_autofree char *difference = NULL;
  guint8 *changed;

  g_assert_true (array_measure (array, &needed, NULL));
  g_assert_cmpuint (size, ==, needed);
  g_assert_cmpuint (size, <, file_size);
  if (size == 0)
    return;

  summary =
      array->type != CUG_DATA_TYPE_NONE ? summarize_array (array) : summarize_bytes (array->bytes);
  g_assert_nonnull (strstr (summary, " = "));

  changed = g_memdup2 (array_get_element (array, 0), size);
  changed[size - 1] ^= 1;
  other = g_bytes_new_take (changed, size);
  difference = describe_difference (array, other);
  g_assert_true (g_str_has_prefix (difference, "1 of "));
}

/* With -m slow, it runs a hundred times as long, from the seed that --seed repeats. */
static void
test_survives_fuzzing (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (g_test_slow () ? g_test_rand_int () : FUZZ_SEED);
  guint n_rounds = g_test_slow () ? 100 * FUZZ_ROUNDS : FUZZ_ROUNDS, n_accepted = 0;

  for (guint i = 0; i < n_rounds; i++)
    {
      g_autoptr (GString) file = make_mutant (random);
      g_autoptr (GError) error = NULL;
      g_auto (Array) array = { 0 };
      g_autofree char *message = NULL;

      if (parse_file (file, &array, &error))
        {
          g_assert_no_error (error);
          use_array (&array, file->len);
          n_accepted++;
          continue;
        }

      g_assert_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA);
      message = text_escape (error->message, "");
      g_assert_true (g_utf8_validate (message, -1, NULL));
      g_assert_null (strchr (message, '\033'));
    }

  g_test_message ("%u of %u files were accepted", n_accepted, n_rounds);
  g_assert_cmpuint (n_accepted, >, n_rounds / 200);
  g_assert_cmpuint (n_accepted, <, n_rounds / 2);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_setenv ("GIO_USE_VFS", "local", TRUE);

  g_test_add_func ("/npy/reads-each-version", test_reads_each_version);
  g_test_add_func ("/npy/converts-both-orders", test_converts_both_orders);
  g_test_add_func ("/npy/names-each-fault", test_names_each_fault);
  g_test_add_func ("/npy/refuses-each-truncation", test_refuses_each_truncation);
  g_test_add_func ("/npy/limits-headers", test_limits_headers);
  g_test_add_func ("/npy/rounds-to-bfloat16", test_rounds_to_bfloat16);
  g_test_add_func ("/npy/failed-save-changes-nothing", test_failed_save_changes_nothing);
  g_test_add_func ("/npy/survives-fuzzing", test_survives_fuzzing);
  return g_test_run ();
}
