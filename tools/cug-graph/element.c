/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "element.h"

#include <math.h>

#include "text.h"

typedef union
{
  gint8 int8;
  guint8 uint8;
  gint16 int16;
  guint16 uint16;
  gint32 int32;
  guint32 uint32;
  gint64 int64;
  guint64 uint64;
  float float32;
  double float64;
  float complex complex64;
  double complex complex128;
} Element;

const char *
element_type_name (CugDataType type)
{
  g_autoptr (GEnumClass) types = g_type_class_ref (CUG_TYPE_DATA_TYPE);

  return g_enum_get_value (types, type)->value_nick;
}

gboolean
element_type_is_integral (CugDataType type)
{
  return type <= CUG_DATA_TYPE_UINT64;
}

gboolean
element_type_is_complex (CugDataType type)
{
  return type == CUG_DATA_TYPE_COMPLEX64 || type == CUG_DATA_TYPE_COMPLEX128;
}

guint16
bfloat16_from_float32 (guint32 bits)
{
  guint16 upper = bits >> 16;

  /* A NaN whose payload is all in the lower half would otherwise become an infinity. */
  if ((bits & 0x7fffffff) > 0x7f800000)
    return (upper & 0x7f) != 0 ? upper : upper | 0x40;

  return (bits + 0x7fff + (upper & 1)) >> 16;
}

guint32
bfloat16_to_float32 (guint16 bits)
{
  return (guint32) bits << 16;
}

static double
decode_float16 (guint16 bits)
{
  int exponent = (bits >> 10) & 0x1f;
  int fraction = bits & 0x3ff;
  double sign = (bits & 0x8000) != 0 ? -1 : 1;

  if (exponent == 0x1f)
    return fraction != 0 ? NAN : sign * INFINITY;

  return sign * (exponent == 0 ? ldexp (fraction, -24) : ldexp (0x400 + fraction, exponent - 25));
}

long double complex
element_load (CugDataType type, const guint8 *data)
{
  Element element = { .complex128 = 0 };

  memcpy (&element, data, cug_data_type_get_size (type));
  switch (type)
    {
    case CUG_DATA_TYPE_INT8:
      return element.int8;
    case CUG_DATA_TYPE_BOOL:
    case CUG_DATA_TYPE_UINT8:
      return element.uint8;
    case CUG_DATA_TYPE_INT16:
      return element.int16;
    case CUG_DATA_TYPE_UINT16:
      return element.uint16;
    case CUG_DATA_TYPE_INT32:
      return element.int32;
    case CUG_DATA_TYPE_UINT32:
      return element.uint32;
    case CUG_DATA_TYPE_INT64:
      return element.int64;
    case CUG_DATA_TYPE_UINT64:
      return element.uint64;
    case CUG_DATA_TYPE_FLOAT16:
      return decode_float16 (element.uint16);
    case CUG_DATA_TYPE_BFLOAT16:
      return (Element){ .uint32 = bfloat16_to_float32 (element.uint16) }.float32;
    case CUG_DATA_TYPE_FLOAT32:
      return element.float32;
    case CUG_DATA_TYPE_FLOAT64:
      return element.float64;
    case CUG_DATA_TYPE_COMPLEX64:
      return element.complex64;
    case CUG_DATA_TYPE_COMPLEX128:
      return element.complex128;
    default:
      break;
    }

  g_return_val_if_reached (0);
}

void
element_append (GString *text, CugDataType type, const guint8 *data)
{
  long double complex value = element_load (type, data);
  gboolean is_single = type != CUG_DATA_TYPE_FLOAT64 && type != CUG_DATA_TYPE_COMPLEX128;

  if (element_type_is_integral (type))
    g_string_append_printf (text, "%.0Lf", creall (value));
  else
    text_append_real (text, creall (value), is_single);

  if (element_type_is_complex (type))
    {
      g_string_append_c (text, signbit (cimagl (value)) ? '-' : '+');
      text_append_real (text, fabsl (cimagl (value)), is_single);
      g_string_append_c (text, 'j');
    }
}
