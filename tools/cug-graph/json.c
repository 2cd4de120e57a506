/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "json.h"

#include <math.h>

#include "text.h"

static void append_json (GString *json, GVariant *value, int depth);

static void
append_json_string (GString *json, const char *text)
{
  g_autofree gunichar2 *units = g_utf8_to_utf16 (text, -1, NULL, NULL, NULL);

  g_string_append_c (json, '"');
  for (const gunichar2 *unit = units; *unit != 0; unit++)
    if (*unit == '"' || *unit == '\\')
      g_string_append_printf (json, "\\%c", *unit);
    else if (*unit >= ' ' && *unit <= '~')
      g_string_append_c (json, *unit);
    else
      g_string_append_printf (json, "\\u%04x", *unit);
  g_string_append_c (json, '"');
}

static void
append_json_real (GString *json, double number)
{
  g_autoptr (GString) digits = g_string_new (NULL);

  text_append_real (digits, number, FALSE);
  if (isfinite (number))
    g_string_append_printf (json, "%s%s", digits->str, strpbrk (digits->str, ".e") ? "" : ".0");
  else
    append_json_string (json, digits->str);
}

/* Objects, and arrays of them, have a line for each member. */
static void
append_json_container (GString *json, GVariant *value, int depth)
{
  const GVariantType *element = g_variant_type_element (g_variant_get_type (value));
  gboolean is_object = g_variant_type_is_dict_entry (element);
  gsize n_members = g_variant_n_children (value);
  gboolean has_lines = n_members > 0 && !g_variant_type_is_basic (element);

  g_string_append_c (json, is_object ? '{' : '[');
  for (gsize i = 0; i < n_members; i++)
    {
      g_autoptr (GVariant) member = g_variant_get_child_value (value, i);

      if (i > 0)
        g_string_append (json, has_lines ? "," : ", ");
      if (has_lines)
        g_string_append_printf (json, "\n%*s", 2 * (depth + 1), "");
      append_json (json, member, depth + 1);
    }

  if (has_lines)
    g_string_append_printf (json, "\n%*s", 2 * depth, "");
  g_string_append_c (json, is_object ? '}' : ']');
}

static void
append_json (GString *json, GVariant *value, int depth)
{
  g_autoptr (GVariant) inner = NULL;
  const char *key;

  switch (g_variant_classify (value))
    {
    case G_VARIANT_CLASS_ARRAY:
      append_json_container (json, value, depth);
      break;
    case G_VARIANT_CLASS_DICT_ENTRY:
      g_variant_get (value, "{&s@*}", &key, &inner);
      append_json_string (json, key);
      g_string_append (json, ": ");
      append_json (json, inner, depth);
      break;
    case G_VARIANT_CLASS_VARIANT:
      inner = g_variant_get_variant (value);
      append_json (json, inner, depth);
      break;
    case G_VARIANT_CLASS_STRING:
      append_json_string (json, g_variant_get_string (value, NULL));
      break;
    case G_VARIANT_CLASS_DOUBLE:
      append_json_real (json, g_variant_get_double (value));
      break;
    default:
      /* GVariant spells booleans and these integers as JSON does. */
      g_variant_print_string (value, json, FALSE);
    }
}

char *
json_from_variant (GVariant *value)
{
  GString *json = g_string_new (NULL);

  append_json (json, value, 0);
  return g_string_free (json, FALSE);
}
