/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-number-private.h"

#include <float.h>
#include <math.h>

#include "core/cug-object-private.h"
#include "cug-enums.h"
#include "cug-narrow-float-private.h"
#include "memory/cug-strided-view.h"

#define SIGNED(value, type)                                                                        \
  (CugNumber) { .form = CUG_NUMBER_SIGNED, .as_signed = (value), .own_type = CUG_DATA_TYPE_##type }
#define UNSIGNED(value, type)                                                                      \
  (CugNumber)                                                                                      \
  {                                                                                                \
    .form = CUG_NUMBER_UNSIGNED, .as_unsigned = (value), .own_type = CUG_DATA_TYPE_##type          \
  }
#define REAL(value, type)                                                                          \
  (CugNumber) { .form = CUG_NUMBER_REAL, .as_real = (value), .own_type = CUG_DATA_TYPE_##type }

/**
 * cug_data_type_get_size:
 * @data_type: a type
 *
 * Gets the size of one element.
 *
 * Returns: the size in bytes; 0 for %CUG_DATA_TYPE_NONE
 *
 * Since: 1.0
 */
guint
cug_data_type_get_size (CugDataType data_type)
{
  static const guint8 sizes[] = {
    [CUG_DATA_TYPE_NONE] = 0,          [CUG_DATA_TYPE_BOOL] = 1,
    [CUG_DATA_TYPE_INT8] = 1,          [CUG_DATA_TYPE_UINT8] = 1,
    [CUG_DATA_TYPE_INT16] = 2,         [CUG_DATA_TYPE_UINT16] = 2,
    [CUG_DATA_TYPE_INT32] = 4,         [CUG_DATA_TYPE_UINT32] = 4,
    [CUG_DATA_TYPE_INT64] = 8,         [CUG_DATA_TYPE_UINT64] = 8,
    [CUG_DATA_TYPE_FLOAT16] = 2,       [CUG_DATA_TYPE_BFLOAT16] = 2,
    [CUG_DATA_TYPE_FLOAT32] = 4,       [CUG_DATA_TYPE_FLOAT64] = 8,
    [CUG_DATA_TYPE_COMPLEX64] = 8,     [CUG_DATA_TYPE_COMPLEX128] = 16,
    [CUG_DATA_TYPE_FLOAT8_E4M3FN] = 1, [CUG_DATA_TYPE_FLOAT8_E5M2] = 1,
  };

  G_STATIC_ASSERT (G_N_ELEMENTS (sizes) == CUG_DATA_TYPE_FLOAT8_E5M2 + 1);
  return (guint) data_type < G_N_ELEMENTS (sizes) ? sizes[data_type] : 0;
}

guint
cug_data_type_get_alignment (CugDataType type)
{
  gboolean is_complex = type == CUG_DATA_TYPE_COMPLEX64 || type == CUG_DATA_TYPE_COMPLEX128;

  return cug_data_type_get_size (type) / (is_complex ? 2 : 1);
}

/* A variant is how any language can give a number a type of its choice. */
static gboolean
init_from_variant (CugNumber *self, GVariant *variant)
{
  switch (g_variant_classify (variant))
    {
    case G_VARIANT_CLASS_BOOLEAN:
      *self = UNSIGNED (g_variant_get_boolean (variant), BOOL);
      return TRUE;
    case G_VARIANT_CLASS_BYTE:
      *self = UNSIGNED (g_variant_get_byte (variant), UINT8);
      return TRUE;
    case G_VARIANT_CLASS_INT16:
      *self = SIGNED (g_variant_get_int16 (variant), INT16);
      return TRUE;
    case G_VARIANT_CLASS_UINT16:
      *self = UNSIGNED (g_variant_get_uint16 (variant), UINT16);
      return TRUE;
    case G_VARIANT_CLASS_INT32:
      *self = SIGNED (g_variant_get_int32 (variant), INT32);
      return TRUE;
    case G_VARIANT_CLASS_UINT32:
      *self = UNSIGNED (g_variant_get_uint32 (variant), UINT32);
      return TRUE;
    case G_VARIANT_CLASS_INT64:
      *self = SIGNED (g_variant_get_int64 (variant), INT64);
      return TRUE;
    case G_VARIANT_CLASS_UINT64:
      *self = UNSIGNED (g_variant_get_uint64 (variant), UINT64);
      return TRUE;
    case G_VARIANT_CLASS_DOUBLE:
      *self = REAL (g_variant_get_double (variant), FLOAT64);
      return TRUE;
    default:
      return FALSE;
    }
}

/* The commonest types are read directly, since GValue's getters would cost each argument a call. */
gboolean
cug_number_init (CugNumber *self, const GValue *value)
{
  switch (G_VALUE_TYPE (value))
    {
    case G_TYPE_INT:
      *self = SIGNED (value->data[0].v_int, NONE);
      return TRUE;
    case G_TYPE_DOUBLE:
      *self = REAL (value->data[0].v_double, NONE);
      return TRUE;
    case G_TYPE_FLOAT:
      *self = REAL (value->data[0].v_float, FLOAT32);
      return TRUE;
    case G_TYPE_BOOLEAN:
      *self = UNSIGNED (g_value_get_boolean (value) != 0, BOOL);
      return TRUE;
    case G_TYPE_CHAR:
      *self = SIGNED (g_value_get_schar (value), INT8);
      return TRUE;
    case G_TYPE_UCHAR:
      *self = UNSIGNED (g_value_get_uchar (value), UINT8);
      return TRUE;
    case G_TYPE_UINT:
      *self = UNSIGNED (g_value_get_uint (value), UINT32);
      return TRUE;
    case G_TYPE_LONG:
      *self = SIGNED (g_value_get_long (value), INT64);
      return TRUE;
    case G_TYPE_ULONG:
      *self = UNSIGNED (g_value_get_ulong (value), UINT64);
      return TRUE;
    case G_TYPE_INT64:
      *self = SIGNED (g_value_get_int64 (value), INT64);
      return TRUE;
    case G_TYPE_UINT64:
      *self = UNSIGNED (g_value_get_uint64 (value), UINT64);
      return TRUE;
    case G_TYPE_VARIANT:
      return g_value_get_variant (value) != NULL &&
             init_from_variant (self, g_value_get_variant (value));
    default:
      break;
    }

  if (!G_VALUE_HOLDS_ENUM (value))
    return FALSE;

  *self = SIGNED (g_value_get_enum (value), NONE);
  return TRUE;
}

GBytes *
cug_value_get_bytes (const GValue *value)
{
  return G_VALUE_TYPE (value) == G_TYPE_BYTES ? g_value_get_boxed (value) : NULL;
}

static gboolean
is_signed_type (CugDataType type)
{
  return type == CUG_DATA_TYPE_INT8 || type == CUG_DATA_TYPE_INT16 || type == CUG_DATA_TYPE_INT32 ||
         type == CUG_DATA_TYPE_INT64;
}

static inline guint64
get_largest_integer (CugDataType type)
{
  return type == CUG_DATA_TYPE_BOOL
             ? 1
             : G_MAXUINT64 >> (64 - 8 * cug_data_type_get_size (type) + is_signed_type (type));
}

/* A real gets more digits only if it would otherwise read as another number. */
static char *
spell_number (const CugNumber *self)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  if (self->form == CUG_NUMBER_SIGNED)
    return g_strdup_printf ("%" G_GINT64_FORMAT, self->as_signed);
  if (self->form == CUG_NUMBER_UNSIGNED)
    return g_strdup_printf ("%" G_GUINT64_FORMAT, self->as_unsigned);

  g_ascii_formatd (text, sizeof text, "%.15g", self->as_real);
  if (g_ascii_strtod (text, NULL) != self->as_real)
    g_ascii_dtostr (text, sizeof text, self->as_real);
  return g_strdup (text);
}

__attribute__ ((cold)) static gboolean
refuse_fraction (const CugNumber *self, CugDataType type, GError **error)
{
  g_autofree char *number = spell_number (self);

  return cug_fail (error, INVALID_ARGUMENT,
                   "The type %s needs a whole number, not %s: round it first",
                   cug_enum_get_nick (CUG_TYPE_DATA_TYPE, type), number);
}

__attribute__ ((cold)) static gboolean
refuse_integer_range (const CugNumber *self, CugDataType type, GError **error)
{
  g_autofree char *number = spell_number (self);
  gint64 smallest = is_signed_type (type) ? (gint64) ~get_largest_integer (type) : 0;

  return cug_fail (
      error, INVALID_ARGUMENT,
      "The number %s does not fit %s: pass one from %" G_GINT64_FORMAT " to %" G_GUINT64_FORMAT,
      number, cug_enum_get_nick (CUG_TYPE_DATA_TYPE, type), smallest, get_largest_integer (type));
}

__attribute__ ((cold)) static gboolean
refuse_real_range (const CugNumber *self, CugDataType type, GError **error)
{
  g_autofree char *number = spell_number (self);

  return cug_fail (error, INVALID_ARGUMENT,
                   "The number %s does not fit %s, where it would become %s: pass a smaller "
                   "one, or use a wider type",
                   number, cug_enum_get_nick (CUG_TYPE_DATA_TYPE, type),
                   type == CUG_DATA_TYPE_FLOAT8_E4M3FN ? "NaN" : "infinity");
}

/* CUDA hosts are little-endian. A copy of a constant size needs no call. */
static inline void
store_bytes (gpointer destination, gconstpointer source, guint size)
{
  if (size == 4)
    memcpy (destination, source, 4);
  else if (size == 8)
    memcpy (destination, source, 8);
  else
    memcpy (destination, source, size);
}

static gboolean
store_integer (const CugNumber *self, CugDataType type, gpointer destination, GError **error)
{
  guint size = cug_data_type_get_size (type);
  guint64 largest = get_largest_integer (type);
  gboolean negative = self->form == CUG_NUMBER_SIGNED && self->as_signed < 0;
  guint64 bits = self->as_unsigned;

  if (self->form == CUG_NUMBER_REAL)
    {
      if (self->as_real != trunc (self->as_real))
        return refuse_fraction (self, type, error);
      if (self->as_real < -0x1p63 || self->as_real >= 0x1p64)
        return refuse_integer_range (self, type, error);

      negative = self->as_real < 0;
      bits = negative ? (guint64) (gint64) self->as_real : (guint64) self->as_real;
    }

  if (negative ? !is_signed_type (type) || ~bits > largest : bits > largest)
    return refuse_integer_range (self, type, error);

  store_bytes (destination, &bits, size);
  return TRUE;
}

/* NULL for a type that C has. */
static const CugNarrowFloat *
get_narrow_float (CugDataType type)
{
  static const CugNarrowFloat *const formats[] = {
    [CUG_DATA_TYPE_FLOAT16] = &cug_float16,
    [CUG_DATA_TYPE_BFLOAT16] = &cug_bfloat16,
    [CUG_DATA_TYPE_FLOAT8_E4M3FN] = &cug_float8_e4m3fn,
    [CUG_DATA_TYPE_FLOAT8_E5M2] = &cug_float8_e5m2,
  };

  return formats[type];
}

/* Rounding to a double and then to a narrower type could round twice the same way. So for such a
 * type the bits that a double lacks are folded into one that it has, which then breaks the tie. */
static double
convert_to_double (const CugNumber *self, CugDataType type)
{
  const guint64 lost_bits = (1 << (64 - DBL_MANT_DIG)) - 1;
  gboolean negative = self->form == CUG_NUMBER_SIGNED && self->as_signed < 0;
  guint64 magnitude = negative ? -self->as_unsigned : self->as_unsigned;

  if (self->form == CUG_NUMBER_REAL)
    return self->as_real;

  if (type != CUG_DATA_TYPE_FLOAT64 && type != CUG_DATA_TYPE_COMPLEX128 &&
      magnitude >> DBL_MANT_DIG != 0 && (magnitude & lost_bits) != 0)
    magnitude = (magnitude & ~lost_bits) | (lost_bits + 1);

  return negative ? -(double) magnitude : (double) magnitude;
}

static gboolean
store_real (const CugNumber *self, CugDataType type, gpointer destination, GError **error)
{
  double value = convert_to_double (self, type);
  union
  {
    guint16 narrow;
    float singles[2];
    double doubles[2];
  } result = { .doubles = { 0 } };
  double stored;

  if (type == CUG_DATA_TYPE_FLOAT32 || type == CUG_DATA_TYPE_COMPLEX64)
    {
      result.singles[0] = (float) value;
      stored = result.singles[0];
    }
  else if (type == CUG_DATA_TYPE_FLOAT64 || type == CUG_DATA_TYPE_COMPLEX128)
    {
      result.doubles[0] = value;
      stored = value;
    }
  else
    {
      result.narrow = cug_narrow_float_encode (get_narrow_float (type), value);
      stored = cug_narrow_float_decode (get_narrow_float (type), result.narrow);
    }

  if (G_UNLIKELY (!isfinite (stored)) && stored != value && !isnan (value))
    return refuse_real_range (self, type, error);

  store_bytes (destination, &result, cug_data_type_get_size (type));
  return TRUE;
}

gboolean
cug_number_store (const CugNumber *self, CugDataType type, gpointer destination, GError **error)
{
  if (type >= CUG_DATA_TYPE_FLOAT16)
    return store_real (self, type, destination, error);

  return store_integer (self, type, destination, error);
}

void
cug_number_load (CugDataType type, gconstpointer data, GValue *value)
{
  guint size = MIN (cug_data_type_get_size (type), 8);
  union
  {
    guint64 bits;
    float as_float;
    double as_double;
  } stored = { 0 };

  memcpy (&stored, data, size);
  if (type == CUG_DATA_TYPE_BOOL)
    g_value_set_boolean (g_value_init (value, G_TYPE_BOOLEAN), stored.bits != 0);
  else if (type == CUG_DATA_TYPE_FLOAT32 || type == CUG_DATA_TYPE_FLOAT64)
    g_value_set_double (g_value_init (value, G_TYPE_DOUBLE),
                        size == sizeof (float) ? stored.as_float : stored.as_double);
  else if (get_narrow_float (type) != NULL)
    g_value_set_double (g_value_init (value, G_TYPE_DOUBLE),
                        cug_narrow_float_decode (get_narrow_float (type), stored.bits));
  else if (is_signed_type (type))
    g_value_set_int64 (g_value_init (value, G_TYPE_INT64),
                       (gint64) (stored.bits << (64 - 8 * size)) >> (64 - 8 * size));
  else
    g_value_set_uint64 (g_value_init (value, G_TYPE_UINT64), stored.bits);
}

void
cug_number_print (CugDataType type, gconstpointer data, GString *text)
{
  g_auto (GValue) value = G_VALUE_INIT;
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  g_autofree char *contents = NULL;

  cug_number_load (type, data, &value);
  if (G_VALUE_HOLDS_DOUBLE (&value))
    contents =
        g_strdup (g_ascii_formatd (digits, sizeof digits, "%g", g_value_get_double (&value)));
  else
    contents = g_strdup_value_contents (&value);
  g_string_append (text, contents);
}

void
cug_number_to_value (const CugNumber *self, GValue *value)
{
  if (self->own_type == CUG_DATA_TYPE_BOOL)
    g_value_set_boolean (g_value_init (value, G_TYPE_BOOLEAN), self->as_unsigned != 0);
  else if (self->form == CUG_NUMBER_REAL)
    g_value_set_double (g_value_init (value, G_TYPE_DOUBLE), self->as_real);
  else if (self->form == CUG_NUMBER_SIGNED)
    g_value_set_int64 (g_value_init (value, G_TYPE_INT64), self->as_signed);
  else
    g_value_set_uint64 (g_value_init (value, G_TYPE_UINT64), self->as_unsigned);
}
