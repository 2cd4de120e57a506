/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-error.h"
#include "kernel/cug-signature-private.h"
#include "kernel/cug-type-names-private.h"

static char *
describe_list (GArray *parameters)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < parameters->len; i++)
    {
      g_autofree char *type = cug_parameter_describe (&g_array_index (parameters, CugParameter, i));

      g_string_append_printf (text, "%s%s", i > 0 ? ", " : "", type);
    }

  return g_string_free (text, FALSE);
}

static void
assert_reads_as (const char *text, const char *expected)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GArray) parameters = cug_signature_parse (text, &error);
  g_autofree char *actual = NULL;

  g_assert_no_error (error);
  actual = describe_list (parameters);
  g_assert_cmpstr (actual, ==, expected);
}

static void
test_lists (void)
{
  assert_reads_as ("", "");
  assert_reads_as (" void ", "");
  assert_reads_as ("()", "");
  assert_reads_as ("( void )", "");
  assert_reads_as ("float a, const float *x, int", "float, const float *, int");
  assert_reads_as ("(\r\n\tvoid*p,double größe)", "void *, double");
}

static void
test_scalars (void)
{
  assert_reads_as ("unsigned, unsigned n, signed, long, long int, unsigned half",
                   "unsigned int, unsigned int, int, long long, long long, unsigned int");
  assert_reads_as ("unsigned long long n, long const unsigned int long, std::size_t",
                   "unsigned long long, unsigned long long, unsigned long long");
  assert_reads_as ("signed char, char unsigned, short int, unsigned short, ushort",
                   "signed char, unsigned char, short, unsigned short, unsigned short");
  assert_reads_as ("int8_t, uint16_t, int32_t, ptrdiff_t, bool, cudaGraphConditionalHandle",
                   "signed char, unsigned short, int, long long, bool, unsigned long long");
  assert_reads_as ("half, __half h, __nv_bfloat16, const double",
                   "__half, __half, __nv_bfloat16, double");
}

static void
test_pointers (void)
{
  assert_reads_as ("float const *__restrict__ x, float *const y, volatile int *",
                   "const float *, float *, int *");
  assert_reads_as ("unsigned const char *, const void *, const int x[], float y[3]",
                   "const unsigned char *, const void *, const int *, float *");
  assert_reads_as ("const float **, float *const *, int *rows[]",
                   "void **, void *const *, void **");
  assert_reads_as ("const float4 *, float3 *, half2 *, double2 *",
                   "const float4 *, floatN *, __half2 *, doubleN *");
}

static void
test_structs (void)
{
  const CugParameter sized = { .kind = CUG_PARAMETER_KIND_STRUCT, .size = 12 };
  g_autofree char *text = cug_parameter_describe (&sized);

  assert_reads_as (
      "struct Point p, const struct ns::Pair<int, Box<2>> *, const __grid_constant__ struct A",
      "struct, const struct *, struct");
  g_assert_cmpstr (text, ==, "struct of 12 bytes");
}

static void
test_sizes_and_alignments (void)
{
  static const struct
  {
    const char *text;
    guint size, alignment;
  } cases[] = {
    { "bool", 1, 1 },         { "long", 8, 8 },           { "char3", 3, 1 },
    { "uchar4", 4, 4 },       { "float1", 4, 4 },         { "float3", 12, 4 },
    { "float4", 16, 16 },     { "double4", 32, 16 },      { "double4_32a", 32, 32 },
    { "ulonglong2", 16, 16 }, { "__nv_bfloat162", 4, 4 }, { "short *", 8, 2 },
    { "void *", 8, 1 },       { "int4 *", 8, 16 },        { "char **", 8, 8 },
    { "struct A", 0, 1 },     { "struct A *", 8, 1 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GArray) parameters = cug_signature_parse (cases[i].text, NULL);

      g_assert_nonnull (parameters);
      g_assert_cmpuint (g_array_index (parameters, CugParameter, 0).size, ==, cases[i].size);
      g_assert_cmpuint (g_array_index (parameters, CugParameter, 0).alignment, ==,
                        cases[i].alignment);
    }
}

static void
test_errors_name_position_and_word (void)
{
  static const char *const cases[][2] = {
    { "int a, flaot b", "*position 8: found “flaot”, expected a type*" },
    { "int a,", "*position 7: found the end, expected a type*" },
    { "int a int b", "*position 7: found “int”*" },
    { "(int a", "*position 7: found the end, expected “,” or “)”" },
    { "(int) x", "*position 7: found “x”, expected the end" },
    { "int é, float &x", "*position 14: found “&”*" },
    { "void x", "*position 6: found “x”*" },
    { "void, int", "*position 5: found “,”*" },
    { "long long long", "*position 11: found “long”*" },
    { "signed unsigned", "*position 8: found “unsigned”*" },
    { "short long", "*position 7: found “long”*" },
    { "long double", "*position 6: found “double”*" },
    { "float5", "*position 1: found “float5”*" },
    { "half4", "*position 1: found “half4”*" },
    { "struct *p", "*position 8: found “*”, expected the name*" },
    { "struct A<int", "*position 13: found the end, expected “>”" },
    { "int a[", "*position 7: found the end, expected “]”" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;

      g_assert_null (cug_signature_parse (cases[i][0], &error));
      g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_INVALID_ARGUMENT);
      if (!g_pattern_match_simple (cases[i][1], error->message))
        g_error ("“%s” gave: %s", cases[i][0], error->message);
    }
}

static void
check_any_text (const char *text)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GArray) parameters = cug_signature_parse (text, &error);
  g_autofree char *description = NULL;

  if (parameters == NULL)
    {
      g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_INVALID_ARGUMENT);
      g_assert_true (g_utf8_validate (error->message, -1, NULL));
      return;
    }

  /* A description reads back as itself, unless it leaves out a name or a number of lanes. */
  g_assert_no_error (error);
  description = describe_list (parameters);
  if (strstr (description, "struct") == NULL && strchr (description, 'N') == NULL)
    assert_reads_as (description, description);
}

static void
test_fuzz (void)
{
  static const char *const pieces[] = {
    "int ", "long ", "unsigned ", "char", "const ", "void", "float", "half", "struct ", "x",
    "2",    "4",     "*",         "*",    ",",      ",",    "(",     ")",    "[",       "]",
    "<",    ">",     ":",         "::",   " ",      "é",    "\xff",  "%s",
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int round = 0; round < 20000; round++)
    {
      g_autoptr (GString) text = g_string_new (NULL);

      for (int i = g_rand_int_range (random, 1, 8); i > 0; i--)
        g_string_append (text, pieces[g_rand_int_range (random, 0, G_N_ELEMENTS (pieces))]);

      check_any_text (text->str);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/signature/lists", test_lists);
  g_test_add_func ("/signature/scalars", test_scalars);
  g_test_add_func ("/signature/pointers", test_pointers);
  g_test_add_func ("/signature/structs", test_structs);
  g_test_add_func ("/signature/sizes-and-alignments", test_sizes_and_alignments);
  g_test_add_func ("/signature/errors-name-position-and-word", test_errors_name_position_and_word);
  g_test_add_func ("/signature/fuzz", test_fuzz);

  return g_test_run ();
}
