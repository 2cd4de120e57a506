/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "text.h"

#include <float.h>
#include <math.h>

static gboolean
is_harmless (gunichar character)
{
  GUnicodeType type = g_unichar_type (character);

  return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
         type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *
text_escape (const char *text, const char *kept)
{
  GString *escaped = g_string_new (NULL);

  while (*text != '\0')
    {
      gunichar character = g_utf8_get_char_validated (text, -1);
      gboolean is_valid = g_unichar_validate (character);

      if (is_valid && (is_harmless (character) || strchr (kept, *text) != NULL))
        g_string_append_unichar (escaped, character);
      else if (!is_valid || character < 0x80)
        g_string_append_printf (escaped, "\\x%02x", (guchar) *text);
      else
        g_string_append_printf (escaped, character > 0xffff ? "\\U%08x" : "\\u%04x", character);

      text = is_valid ? g_utf8_next_char (text) : text + 1;
    }

  return g_string_free (escaped, FALSE);
}

void
text_print_line (const char *format, ...)
{
  g_autofree char *line = NULL;
  g_autofree char *escaped = NULL;
  va_list arguments;

  va_start (arguments, format);
  line = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  escaped = text_escape (line, "");
  g_print ("%s\n", escaped);
}

void
text_append_real (GString *text, double number, gboolean is_single)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE] = "nan";

  for (int precision = FLT_DIG; precision <= DBL_DECIMAL_DIG && !isnan (number); precision++)
    {
      char format[8];
      double read_back;

      g_snprintf (format, sizeof format, "%%.%dg", precision);
      g_ascii_formatd (digits, sizeof digits, format, number);
      read_back = g_ascii_strtod (digits, NULL);
      if (is_single ? (float) read_back == (float) number : read_back == number)
        break;
    }

  g_string_append (text, digits);
}

void
text_append_list (GString *text, const gint64 *numbers, gsize n_numbers)
{
  g_string_append_c (text, '[');
  for (gsize i = 0; i < n_numbers; i++)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, i > 0 ? ", " : "", numbers[i]);
  g_string_append_c (text, ']');
}
