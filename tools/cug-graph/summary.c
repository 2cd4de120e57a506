/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "summary.h"

#include <math.h>

#include "element.h"

#define MOST_ELEMENTS 8
#define LEADING_ELEMENTS 3
#define MOST_BYTES 16

static void
append_element_after (GString *text, const char *prefix, const Array *array, gsize position)
{
  g_string_append (text, prefix);
  element_append (text, array->type, array_get_element (array, position));
}

static void
append_statistics (GString *text, const Array *array)
{
  gsize count = array_get_count (array), n_numbers = 0, least = 0, greatest = 0;
  long double low = 0, high = 0, sum = 0;
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  for (gsize i = 0; i < count; i++)
    {
      long double value = creall (element_load (array->type, array_get_element (array, i)));

      if (isnan (value))
        continue;

      if (n_numbers == 0 || value < low)
        {
          low = value;
          least = i;
        }
      if (n_numbers == 0 || value > high)
        {
          high = value;
          greatest = i;
        }
      sum += value;
      n_numbers++;
    }

  if (n_numbers > 0)
    {
      append_element_after (text, "; min ", array, least);
      append_element_after (text, ", max ", array, greatest);
      g_string_append (text, " at ");
      array_append_index (array, greatest, text);
      g_string_append_printf (text, ", mean %s",
                              g_ascii_formatd (digits, sizeof digits, "%g", sum / n_numbers));
    }
  if (n_numbers < count)
    g_string_append_printf (text, "; %zu NaN", count - n_numbers);
}

char *
summarize_array (const Array *array)
{
  g_autofree char *description = array_describe (array);
  GString *text = g_string_new (description);
  gsize count = array_get_count (array);
  gsize n_shown = count <= MOST_ELEMENTS ? count : LEADING_ELEMENTS;

  for (gsize i = 0; i < n_shown; i++)
    append_element_after (text, i > 0 ? ", " : " = ", array, i);

  if (n_shown < count)
    g_string_append (text, ", ...");
  if (n_shown < count && !element_type_is_complex (array->type))
    append_statistics (text, array);

  return g_string_free (text, FALSE);
}

char *
summarize_bytes (GBytes *bytes)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);
  GString *text = g_string_new (NULL);

  g_string_printf (text, "%zu bytes", size);
  for (gsize i = 0; i < MIN (size, MOST_BYTES); i++)
    g_string_append_printf (text, "%s%02x", i > 0 ? " " : " = ", data[i]);

  if (size > MOST_BYTES)
    {
      g_autofree char *checksum = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, bytes);

      g_string_append_printf (text, " ...; SHA-256 %.16s...", checksum);
    }

  return g_string_free (text, FALSE);
}
