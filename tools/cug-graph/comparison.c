/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "comparison.h"

#include <math.h>

#include "element.h"
#include "text.h"

/* Returns NaN if either element is a NaN, or if their type is unknown. */
static long double
measure_distance (CugDataType type, const guint8 *a, const guint8 *b)
{
  return type != CUG_DATA_TYPE_NONE ? cabsl (element_load (type, a) - element_load (type, b)) : NAN;
}

static void
append_first_differing_byte (GString *text, const guint8 *actual, const guint8 *expected)
{
  gsize byte = 0;

  while (actual[byte] == expected[byte])
    byte++;
  g_string_append_printf (text, " has 0x%02x in its byte %zu, not 0x%02x", actual[byte], byte,
                          expected[byte]);
}

/* As in "[1, 2] is 3.5, not 3". */
static void
append_mismatch (GString *text, const Array *expected, const guint8 *all_actual, gsize position)
{
  const guint8 *wanted = array_get_element (expected, position);
  const guint8 *actual = all_actual + position * expected->element_size;
  g_autoptr (GString) wanted_text = g_string_new (NULL);
  g_autoptr (GString) actual_text = g_string_new (NULL);

  if (expected->type != CUG_DATA_TYPE_NONE)
    {
      element_append (wanted_text, expected->type, wanted);
      element_append (actual_text, expected->type, actual);
    }

  array_append_index (expected, position, text);
  if (!g_string_equal (actual_text, wanted_text))
    g_string_append_printf (text, " is %s, not %s", actual_text->str, wanted_text->str);
  else if (expected->type != CUG_DATA_TYPE_NONE)
    g_string_append_printf (text, " is %s in both, with other bits", actual_text->str);
  else
    append_first_differing_byte (text, actual, wanted);
}

char *
describe_difference (const Array *expected, GBytes *actual)
{
  const guint8 *wanted = g_bytes_get_data (expected->bytes, NULL);
  const guint8 *data = g_bytes_get_data (actual, NULL);
  gsize count = array_get_count (expected), size = expected->element_size;
  gsize n_differing = 0, first = 0, farthest = 0;
  long double largest = 0;
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  GString *text;

  if (g_bytes_equal (expected->bytes, actual))
    return NULL;

  for (gsize i = 0; i < count; i++)
    {
      long double distance;

      if (memcmp (data + i * size, wanted + i * size, size) == 0)
        continue;
      if (n_differing == 0)
        first = i;
      n_differing++;

      distance = measure_distance (expected->type, data + i * size, wanted + i * size);
      if (distance > largest)
        {
          largest = distance;
          farthest = i;
        }
    }

  text = g_string_new (NULL);
  g_string_printf (text, "%zu of %zu elements; first, ", n_differing, count);
  append_mismatch (text, expected, data, first);
  if (largest > 0)
    g_string_append_printf (text, "; the largest difference is %s",
                            g_ascii_formatd (digits, sizeof digits, "%g", largest));
  if (largest > 0 && farthest != first)
    {
      g_string_append (text, ", where ");
      append_mismatch (text, expected, data, farthest);
    }

  return g_string_free (text, FALSE);
}
