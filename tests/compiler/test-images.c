/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A driver is never told an image's size, so a compiler must refuse any that is not whole. */

#include <string.h>

#include "compile.h"

#define KERNEL "__device__ int total; __global__ void run (int x) { total += x; }"
#define UNKNOWN_ARCHITECTURE 99

static void
assert_accepted (const CugCompiler *compiler, GBytes *image)
{
  g_autoptr (GError) error = NULL;

  g_assert_true (compiler->check_image (image, &error));
  g_assert_no_error (error);
}

/* The copy has exactly that size, so that a sanitizer sees any read beyond it. */
static gboolean
is_accepted (const CugCompiler *compiler, gconstpointer data, gsize size, const char *pattern)
{
  g_autoptr (GBytes) image = g_bytes_new (data, size);
  g_autoptr (GError) error = NULL;

  if (compiler->check_image (image, &error))
    return TRUE;

  test_assert_matches (error->message, pattern);
  return FALSE;
}

static void
assert_cuts_refused (const CugCompiler *compiler, gconstpointer data, gsize from, gsize to)
{
  for (gsize size = from; size < to; size++)
    g_assert_false (is_accepted (compiler, data, size, size < 8 ? "*" : "*cut short*"));
}

/* How many of a few thousand copies with one changed byte are refused. */
static guint
fuzz (const CugCompiler *compiler, gconstpointer data, gsize size)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (5);
  guint n_refused = 0;

  for (int i = 0; i < 2000; i++)
    {
      g_autofree guint8 *copy = g_memdup2 (data, size);

      copy[g_rand_int_range (random, 0, size)] ^= g_rand_int_range (random, 1, 256);
      n_refused += !is_accepted (compiler, copy, size, "?*");
    }

  return n_refused;
}

static void
test_own_images (const CugCompiler *compiler)
{
  for (int relocatable = 0; relocatable < 2; relocatable++)
    {
      g_autoptr (CugBinary) binary =
          test_compile (compiler, (TestRequest){ KERNEL, .options.relocatable = relocatable });
      gsize size;
      gconstpointer data = g_bytes_get_data (binary->image, &size);

      assert_accepted (compiler, binary->image);
      assert_cuts_refused (compiler, data, 0, size);
      g_assert_cmpuint (fuzz (compiler, data, size), >=, compiler == &cug_cpu_compiler ? 2000 : 50);
    }
}

static void
test_foreign_files (const CugCompiler *compiler)
{
  g_autofree char *program = NULL;
  gsize size;

  g_assert_true (g_file_get_contents ("/proc/self/exe", &program, &size, NULL));
  g_assert_false (is_accepted (compiler, program, size, "*GPU binar*"));
  g_assert_false (is_accepted (compiler, KERNEL, strlen (KERNEL), "*GPU binar*"));
  g_assert_false (is_accepted (compiler, NULL, 0, "*GPU binar*"));
}

static void
test_ptx (void)
{
  const CugCompiler *compiler = &cug_nvrtc_compiler;
  g_autoptr (CugBinary) binary = NULL;
  const char *text;

  if (!test_require_compiler (compiler))
    return;

  binary = test_compile (compiler, (TestRequest){ KERNEL, .architecture = UNKNOWN_ARCHITECTURE });
  text = g_bytes_get_data (binary->image, NULL);
  test_assert_matches (text, "*.target sm_90*");
  g_assert_cmpuint (test_find_symbol (binary->kernels, "run")->parameters->len, ==, 1);

  assert_accepted (compiler, binary->image);
  g_assert_true (is_accepted (compiler, text, strlen (text), ""));
  assert_cuts_refused (compiler, text, strstr (text, ".entry") - text, strrchr (text, '}') - text);
  g_assert_cmpuint (fuzz (compiler, text, strlen (text)), >, 0);
  g_assert_false (
      is_accepted (&cug_cpu_compiler, text, strlen (text), "*cannot run on the CPU device*"));
}

static void
test_fatbin (void)
{
  const CugCompiler *compiler = &cug_nvrtc_compiler;
  g_autoptr (GByteArray) fatbin = g_byte_array_new ();
  g_autoptr (CugBinary) binary = NULL;
  guint32 headers[20] = { 0xba55ed50, 16 << 16 | 1, 0, 0, 0x01010002, 64 };
  gsize size;
  gconstpointer cubin;

  if (!test_require_compiler (compiler))
    return;

  binary = test_compile (compiler, (TestRequest){ KERNEL });
  cubin = g_bytes_get_data (binary->image, &size);
  /* For a GPU that NVRTC knows it is machine code, which an older driver loads too. */
  g_assert_cmpmem (cubin, 4, "\177ELF", 4);
  headers[2] = 64 + size;
  headers[6] = size;
  g_byte_array_append (fatbin, (guint8 *) headers, sizeof headers);
  g_byte_array_append (fatbin, cubin, size);

  g_assert_true (is_accepted (compiler, fatbin->data, fatbin->len, ""));
  assert_cuts_refused (compiler, fatbin->data, 0, fatbin->len);
  g_assert_cmpuint (fuzz (compiler, fatbin->data, fatbin->len), >=, 50);
  g_assert_false (
      is_accepted (&cug_cpu_compiler, fatbin->data, fatbin->len, "*cannot run on the CPU device*"));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  test_add_for_compilers ("own-images", test_own_images);
  test_add_for_compilers ("foreign-files", test_foreign_files);
  g_test_add_func ("/nvrtc/ptx", test_ptx);
  g_test_add_func ("/nvrtc/fatbin", test_fatbin);

  return g_test_run ();
}
