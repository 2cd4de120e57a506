/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "port-number.h"

#include <errno.h>
#include <math.h>

#include "element.h"
#include "failure.h"
#include "npy.h"

static gboolean
is_decimal (const char *text)
{
  char *end;

  g_ascii_strtod (text, &end);
  return end != text && *end == '\0' && !g_ascii_isspace (text[0]) && strpbrk (text, "xX") == NULL;
}

static gboolean
set_from_decimal (CugPort *port, const char *text, GError **error)
{
  const char *digits = text + (text[0] == '-' || text[0] == '+');
  gboolean is_integer = digits[strspn (digits, G_CSET_DIGITS)] == '\0';
  gint64 integer;
  guint64 large;
  double real;

  if (g_ascii_string_to_signed (text, 10, G_MININT64, G_MAXINT64, &integer, NULL))
    return cug_port_set_value (port, CUG_ARG (integer), error);
  if (text[0] != '-' && g_ascii_string_to_unsigned (digits, 10, 0, G_MAXUINT64, &large, NULL))
    return cug_port_set_value (port, CUG_ARG (large), error);

  real = g_ascii_strtod (text, NULL);
  if (is_integer || (errno == ERANGE && isinf (real)))
    return fail (error, "The number does not fit in 64 bits");

  return cug_port_set_value (port, CUG_ARG (real), error);
}

static gboolean
check_scalar (const Array *array, GError **error)
{
  g_autofree char *given = array_describe (array);

  if (array->n_dimensions > 0)
    return fail (error,
                 "The port is a number, and the array is %s: save one element, with the shape ()",
                 given);
  if (array->type == CUG_DATA_TYPE_NONE || element_type_is_complex (array->type))
    return fail (error,
                 "The port is a number, and the array is %s: save a boolean, an integer or a float",
                 given);

  return TRUE;
}

static gboolean
set_from_file (CugPort *port, const char *path, GError **error)
{
  g_auto (Array) array = { 0 };
  long double value;

  if (!npy_load (path, &array, error) || !check_scalar (&array, error))
    return FALSE;

  value = creall (element_load (array.type, array_get_element (&array, 0)));
  if (array.type == CUG_DATA_TYPE_BOOL)
    return cug_port_set_value (port, CUG_ARG ((_Bool) value), error);
  if (!element_type_is_integral (array.type))
    return cug_port_set_value (port, CUG_ARG ((double) value), error);
  if (value > G_MAXINT64)
    return cug_port_set_value (port, CUG_ARG ((guint64) value), error);

  return cug_port_set_value (port, CUG_ARG ((gint64) value), error);
}

gboolean
port_set_number (CugPort *port, const char *text, GError **error)
{
  gboolean is_true = g_ascii_strcasecmp (text, "true") == 0;

  if (is_true || g_ascii_strcasecmp (text, "false") == 0)
    return cug_port_set_value (port, CUG_ARG ((_Bool) is_true), error);
  if (is_decimal (text))
    return set_from_decimal (port, text, error);
  if (g_str_has_suffix (text, ".npy") || g_file_test (text, G_FILE_TEST_EXISTS))
    return set_from_file (port, text, error);

  return fail (error,
               "The port takes a decimal number, such as 3, -0.5 or 1e-3, or a .npy file with one");
}
