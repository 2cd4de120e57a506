/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "route.h"

#include <math.h>

#define GUARD 0xA5

#define view_of(buffer, type, shape, strides, offset)                                              \
  cug_strided_view_new_strided (buffer, CUG_DATA_TYPE_##type, DIMENSIONS shape,                    \
                                DIMENSIONS strides, offset, &error)

static void
test_layout (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate (96);
  g_autoptr (CugStridedView) rows =
      checked (cug_strided_view_new (buffer, CUG_DATA_TYPE_FLOAT32, DIMENSIONS (2, 3, 4), &error));
  g_autoptr (CugStridedView) scalar =
      checked (cug_strided_view_new (buffer, CUG_DATA_TYPE_INT8, NULL, 0, &error));
  g_autoptr (CugStridedView) reversed = checked (view_of (buffer, INT16, (48), (-2), 94));
  g_autoptr (CugStridedView) empty = checked (view_of (buffer, INT16, (0, 1000), (4, 1000), 96));
  const gint64 *found;
  gsize n;

  found = cug_strided_view_get_strides (rows, &n);
  g_assert_cmpmem (found, n * sizeof *found, ((gint64[]){ 48, 16, 4 }), 3 * sizeof *found);
  found = cug_strided_view_get_shape (rows, &n);
  g_assert_cmpmem (found, n * sizeof *found, ((gint64[]){ 2, 3, 4 }), 3 * sizeof *found);
  g_assert_true (cug_strided_view_get_buffer (rows) == buffer);
  g_assert_true (cug_strided_view_is_contiguous (rows));
  g_assert_false (cug_strided_view_is_contiguous (reversed));
  g_assert_cmpuint (cug_strided_view_get_offset (reversed), ==, 94);
  g_assert_cmpuint (cug_strided_view_get_element_count (rows), ==, 24);
  g_assert_cmpuint (cug_strided_view_get_element_count (scalar), ==, 1);
  g_assert_cmpuint (cug_strided_view_get_element_count (empty), ==, 0);
}

static void
test_bad_layouts (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate (96);

  assert_fails (view_of (buffer, NONE, (1), (1), 0), INVALID_ARGUMENT, "*data type*");
  assert_fails (view_of (buffer, INT8, (2, -1), (1, 1), 0), INVALID_ARGUMENT,
                "Dimension 1*negative*");
  assert_fails (view_of (buffer, INT8, (2, 2), (1), 0), INVALID_ARGUMENT, "*1 strides for 2*");
  assert_fails (view_of (buffer, INT32, (25), (4), 0), INVALID_ARGUMENT,
                "*does not fit in its buffer*");
  assert_fails (view_of (buffer, INT32, (2), (-4), 0), INVALID_ARGUMENT,
                "*does not fit in its buffer*");
  assert_fails (view_of (buffer, INT32, (1), (4), G_MAXUINT64 - 3), INVALID_ARGUMENT,
                "*does not fit in its buffer*");
  assert_fails (view_of (buffer, INT32, (2), (4), 2), INVALID_ARGUMENT, "*offset*multiple of 4*");
  assert_fails (view_of (buffer, INT32, (2), (6), 0), INVALID_ARGUMENT, "Stride 0*multiple of 4*");
  assert_fails (view_of (buffer, INT8, (4 * GIB, 4 * GIB), (0, 0), 0), INVALID_ARGUMENT,
                "*shape overflows*");
  assert_fails (view_of (buffer, INT8, (5), (G_MAXINT64 / 2 + 1), 0), INVALID_ARGUMENT,
                "*strides overflow*");
  assert_fails (view_of (buffer, INT8, (2), (G_MININT64), 0), INVALID_ARGUMENT,
                "*strides overflow*");
  assert_fails (cug_strided_view_new (buffer, CUG_DATA_TYPE_INT8,
                                      DIMENSIONS (1, 1, 1, 1, 1, 1, 1, 1, 1), &error),
                INVALID_ARGUMENT, "*at most 8*");
  assert_fails (cug_strided_view_new (buffer, 99, NULL, 0, &error), INVALID_ARGUMENT,
                "*data type*");
}

static void
test_every_type (gconstpointer kind)
{
  const struct
  {
    CugDataType type;
    const GValue *value;
    guint64 bits;
  } cases[] = {
    { CUG_DATA_TYPE_BOOL, CUG_ARG (1), 1 },
    { CUG_DATA_TYPE_INT8, CUG_ARG (-128), 0x80 },
    { CUG_DATA_TYPE_UINT8, CUG_ARG (255.0), 0xFF },
    { CUG_DATA_TYPE_INT16, CUG_ARG (-2), 0xFFFE },
    { CUG_DATA_TYPE_UINT16, CUG_ARG (65535), 0xFFFF },
    { CUG_DATA_TYPE_INT32, CUG_ARG (G_MININT32), 0x80000000 },
    { CUG_DATA_TYPE_UINT32, CUG_ARG (G_MAXUINT32), 0xFFFFFFFF },
    { CUG_DATA_TYPE_INT64, CUG_ARG (-2), G_MAXUINT64 - 1 },
    { CUG_DATA_TYPE_UINT64, CUG_ARG (G_MAXUINT64), G_MAXUINT64 },
    { CUG_DATA_TYPE_FLOAT16, CUG_ARG (0.1), 0x2E66 },
    { CUG_DATA_TYPE_FLOAT16, CUG_ARG (65504), 0x7BFF },
    { CUG_DATA_TYPE_FLOAT16, CUG_ARG (0x1p-24), 0x0001 },
    { CUG_DATA_TYPE_FLOAT16, CUG_ARG (2049), 0x6800 }, /* a tie goes to the even neighbour */
    { CUG_DATA_TYPE_FLOAT16, CUG_ARG (-INFINITY), 0xFC00 },
    { CUG_DATA_TYPE_FLOAT8_E4M3FN, CUG_ARG (448), 0x7E },
    { CUG_DATA_TYPE_FLOAT8_E4M3FN, CUG_ARG (-0x1p-9), 0x81 },
    { CUG_DATA_TYPE_FLOAT8_E4M3FN, CUG_ARG (NAN), 0x7F },
    { CUG_DATA_TYPE_FLOAT8_E5M2, CUG_ARG (0.1), 0x2E },
    { CUG_DATA_TYPE_FLOAT8_E5M2, CUG_ARG (INFINITY), 0x7C },
    { CUG_DATA_TYPE_BFLOAT16, CUG_ARG (0.1), 0x3DCD },
    { CUG_DATA_TYPE_BFLOAT16, CUG_ARG (NAN), 0x7FC0 },
    { CUG_DATA_TYPE_FLOAT32, CUG_ARG (-0.0), 0x80000000 },
    { CUG_DATA_TYPE_FLOAT32, CUG_ARG (2), 0x40000000 },
    { CUG_DATA_TYPE_FLOAT64, CUG_ARG (0.1), 0x3FB999999999999A },
    { CUG_DATA_TYPE_COMPLEX64, CUG_ARG (1.5), 0x3FC00000 },
    { CUG_DATA_TYPE_COMPLEX128, CUG_ARG (-2), 0xC000000000000000 },
  };
  guint8 model[G_N_ELEMENTS (cases)][128];
  g_autoptr (CugBuffer) buffer = test_allocate_filled (sizeof model, GUARD);
  Route route = route_begin (kind);

  memset (model, GUARD, sizeof model);
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      gint64 size = cug_data_type_get_size (cases[i].type);
      g_autoptr (CugStridedView) view = checked (cug_strided_view_new_strided (
          buffer, cases[i].type, DIMENSIONS (3), DIMENSIONS (size), i * 128 + 8, &error));

      assert_ok (route_fill_view (&route, view, cases[i].value, &error));
      for (int k = 0; k < 3; k++)
        memcpy (&model[i][8 + k * size], (guint64[]){ cases[i].bits, 0 }, size);
    }
  route_finish (&route);
  assert_contents (buffer, model, sizeof model);
}

static void
test_refusals_write_nothing (gconstpointer kind)
{
  g_autoptr (CugBuffer) buffer = test_allocate_filled (64, GUARD);
  g_autoptr (CugStridedView) bytes = checked (view_of (buffer, UINT8, (4), (1), 0));
  g_autoptr (CugStridedView) halves = checked (view_of (buffer, FLOAT16, (4), (2), 8));
  g_autoptr (CugStridedView) longer = checked (view_of (buffer, UINT8, (5), (1), 16));
  g_autoptr (CugStridedView) broadcast = checked (view_of (buffer, UINT8, (4), (0), 32));
  g_autoptr (CugStridedView) mirrored = checked (view_of (buffer, UINT8, (4), (-1), 3));
  g_autoptr (GBytes) three = new_random_bytes (3);
  Route route = route_begin (kind);

  assert_fails (route_fill_view (&route, bytes, CUG_ARG (256), &error), INVALID_ARGUMENT,
                "*256 does not fit uint8:*0 to 255");
  assert_fails (route_fill_view (&route, bytes, CUG_ARG (-1), &error), INVALID_ARGUMENT,
                "*-1 does not fit uint8:*");
  assert_fails (route_fill_view (&route, bytes, CUG_ARG (1.5), &error), INVALID_ARGUMENT,
                "*int* needs a whole number, not 1.5:*");
  assert_fails (route_fill_view (&route, bytes, CUG_ARG (NAN), &error), INVALID_ARGUMENT,
                "*needs a whole number*");
  assert_fails (route_fill_view (&route, halves, CUG_ARG (65520), &error), INVALID_ARGUMENT,
                "*65520 does not fit float16,*");
  assert_fails (route_fill_view (&route, halves, CUG_ARG (three), &error), INVALID_ARGUMENT,
                "*2 bytes of one element*");
  assert_fails (route_copy_view (&route, halves, bytes, &error), INVALID_ARGUMENT,
                "*uint8[4] to float16[4]*");
  assert_fails (route_copy_view (&route, longer, bytes, &error), INVALID_ARGUMENT,
                "*uint8[4] to uint8[5]*");
  assert_fails (route_copy_view (&route, broadcast, bytes, &error), INVALID_ARGUMENT,
                "*overlap each other*");
  assert_fails (route_copy_view (&route, mirrored, bytes, &error), INVALID_ARGUMENT, "*overlap*");
  route_finish (&route);
  test_assert_bytes (buffer, 0, 64, GUARD);
}

/* A layout that the host can walk. */
typedef struct
{
  CugDataType type;
  guint n_dimensions;
  gint64 shape[4];
  gint64 strides[4];
  gint64 offset;
  gint64 size;
} Layout;

static Layout
choose_shape (GRand *random)
{
  Layout layout = { g_rand_int_range (random, CUG_DATA_TYPE_BOOL, CUG_DATA_TYPE_FLOAT8_E5M2 + 1) };

  layout.n_dimensions = g_rand_int_range (random, 0, 5);
  for (guint i = 0; i < layout.n_dimensions; i++)
    layout.shape[i] = g_rand_int_range (random, 0, 30) == 0
                          ? 0
                          : g_rand_int_range (random, 1, i + 1 == layout.n_dimensions ? 40 : 5);
  return layout;
}

/* Half of the layouts are only padded, as pitched ones are. The others are also permuted, reversed
 * and, if they may be, broadcast. */
static Layout
choose_strides (GRand *random, Layout layout, gboolean may_broadcast)
{
  gint64 element = cug_data_type_get_size (layout.type), step = element;
  gboolean wild = g_rand_boolean (random);
  guint order[4] = { 0 };

  for (guint i = 0; i < layout.n_dimensions; i++)
    {
      guint other = wild ? (guint) g_rand_int_range (random, 0, (int) i + 1) : i;

      order[i] = order[other];
      order[other] = layout.n_dimensions - 1 - i;
    }

  layout.offset = element * g_rand_int_range (random, 0, 4);
  for (guint k = 0; k < layout.n_dimensions; k++)
    {
      guint i = order[k];
      int twist = wild ? g_rand_int_range (random, 0, 5) : -1;

      if (g_rand_boolean (random) && (wild || k > 0))
        step += (k == 2 && !wild ? layout.strides[order[1]] : element) *
                g_rand_int_range (random, 1, 3);
      layout.strides[i] = twist == 0 ? -step : twist == 1 && may_broadcast ? 0 : step;
      if (twist == 0)
        layout.offset += step * MAX (layout.shape[i] - 1, 0);
      step *= MAX (layout.shape[i], 1);
    }
  layout.size = step + 4 * element;
  return layout;
}

static gint64
locate (const Layout *layout, guint64 index)
{
  gint64 offset = layout->offset;

  for (guint i = 0; i < layout->n_dimensions; i++)
    {
      guint64 length = layout->shape[i];

      /* An empty view has no element to locate. */
      g_assert (length > 0);
      offset += (gint64) (index % length) * layout->strides[i];
      index /= length;
    }
  return offset;
}

static CugStridedView *
new_view (GRand *random, const Layout *layout, gconstpointer contents)
{
  g_autoptr (CugBuffer) buffer =
      (g_rand_boolean (random) ? test_allocate : test_allocate_pinned) (layout->size);

  write_now (buffer, contents, layout->size);
  return checked (cug_strided_view_new_strided (buffer, layout->type, layout->shape,
                                                layout->n_dimensions, layout->strides,
                                                layout->n_dimensions, layout->offset, &error));
}

static void
check_random_layout (gconstpointer kind, guint32 seed, gboolean copy)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  Layout shape = choose_shape (random);
  Layout to = choose_strides (random, shape, !copy);
  Layout from = choose_strides (random, shape, TRUE);
  guint size = cug_data_type_get_size (shape.type);
  g_autoptr (GBytes) contents = new_random_bytes (from.size);
  g_autoptr (GBytes) element = g_bytes_new_from_bytes (contents, 0, size);
  const guint8 *data = g_bytes_get_data (contents, NULL);
  g_autofree guint8 *model = memset (g_malloc (to.size), GUARD, to.size);
  g_autoptr (CugStridedView) destination = new_view (random, &to, model);
  g_autoptr (CugStridedView) source = copy ? new_view (random, &from, data) : NULL;
  Route route = route_begin (kind);

  if (g_test_verbose ())
    g_test_message ("Seed %u", seed);
  assert_ok (copy ? route_copy_view (&route, destination, source, &error)
                  : route_fill_view (&route, destination, CUG_ARG (element), &error));
  route_finish (&route);

  for (guint64 i = 0; i < cug_strided_view_get_element_count (destination); i++)
    memcpy (model + locate (&to, i), copy ? data + locate (&from, i) : data, size);
  assert_contents (cug_strided_view_get_buffer (destination), model, to.size);
}

static void
test_random_fills (gconstpointer kind)
{
  for (guint32 seed = 0; seed < 100; seed++)
    check_random_layout (kind, seed, FALSE);
}

static void
test_random_copies (gconstpointer kind)
{
  for (guint32 seed = 0; seed < 200; seed++)
    check_random_layout (kind, seed, TRUE);
}

/* Only the copy engines reach pageable memory, so this also shows that no kernel is used. */
static void
test_pitched_pageable (gconstpointer kind)
{
  guint8 host[2][4][50], model[2][3][40];
  g_autoptr (CugBuffer) padded = checked (
      cug_buffer_new_from_address (test_get_device (), (guintptr) host, sizeof host, NULL, &error));
  g_autoptr (CugBuffer) packed = test_allocate (sizeof model);
  g_autoptr (CugStridedView) from = checked (view_of (padded, UINT8, (2, 3, 40), (200, 50, 1), 53));
  g_autoptr (CugStridedView) mirrored =
      checked (view_of (padded, UINT8, (2, 3, 40), (200, 50, -1), 39));
  g_autoptr (CugStridedView) to = checked (view_of (packed, UINT8, (2, 3, 40), (120, 40, 1), 0));
  Route route = route_begin (kind);

  for (gsize i = 0; i < sizeof host; i++)
    ((guint8 *) host)[i] = i % 251;
  for (int i = 0; i < 6; i++)
    memcpy (model[i / 3][i % 3], &host[i / 3][i % 3 + 1][3], 40);

  assert_fails (route_copy_view (&route, to, mirrored, &error), INVALID_ARGUMENT, "*pageable*");
  assert_ok (route_copy_view (&route, to, from, &error));
  route_finish (&route);
  assert_contents (packed, model, sizeof model);
}

static void
test_interleaved_copy (gconstpointer kind)
{
  g_autoptr (CugBuffer) buffer = test_allocate (6);
  g_autoptr (CugStridedView) even = checked (view_of (buffer, UINT8, (3), (2), 0));
  g_autoptr (CugStridedView) odd = checked (view_of (buffer, UINT8, (3), (2), 1));
  Route route = route_begin (kind);

  write_now (buffer, "a.b.c.", 6);
  assert_ok (route_copy_view (&route, odd, even, &error));
  route_finish (&route);
  assert_contents (buffer, "aabbcc", 6);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/view/layout", test_layout);
  g_test_add_func ("/view/bad-layouts", test_bad_layouts);
  add_for_each_route ("/view/every-type", test_every_type);
  add_for_each_route ("/view/refusals-write-nothing", test_refusals_write_nothing);
  add_for_each_route ("/view/random-fills", test_random_fills);
  add_for_each_route ("/view/random-copies", test_random_copies);
  add_for_each_route ("/view/pitched-pageable", test_pitched_pageable);
  add_for_each_route ("/view/interleaved-copy", test_interleaved_copy);

  return g_test_run ();
}
