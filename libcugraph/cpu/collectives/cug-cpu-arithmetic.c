/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Integers are combined in 64 bits and wrap. Reals are combined as doubles, in the order of the
 * ranks, and are then rounded to their type. */

#include "cpu/collectives/cug-cpu-arithmetic-private.h"

#include <math.h>

#include "cug-narrow-float-private.h"

typedef struct
{
  const char *name;
  guint size;
  gboolean is_signed;
  gboolean is_real;
  const CugNarrowFloat *narrow; /* or NULL for a type that C has */
} Format;

static const Format formats[] = {
  [CUG_NCCL_INT8] = { .name = "int8", .size = 1, .is_signed = TRUE },
  [CUG_NCCL_UINT8] = { .name = "uint8", .size = 1 },
  [CUG_NCCL_INT32] = { .name = "int32", .size = 4, .is_signed = TRUE },
  [CUG_NCCL_UINT32] = { .name = "uint32", .size = 4 },
  [CUG_NCCL_INT64] = { .name = "int64", .size = 8, .is_signed = TRUE },
  [CUG_NCCL_UINT64] = { .name = "uint64", .size = 8 },
  [CUG_NCCL_FLOAT16] = { .name = "float16", .size = 2, .is_real = TRUE, .narrow = &cug_float16 },
  [CUG_NCCL_FLOAT32] = { .name = "float32", .size = 4, .is_real = TRUE },
  [CUG_NCCL_FLOAT64] = { .name = "float64", .size = 8, .is_real = TRUE },
  [CUG_NCCL_BFLOAT16] = { .name = "bfloat16", .size = 2, .is_real = TRUE, .narrow = &cug_bfloat16 },
  [CUG_NCCL_FLOAT8_E4M3] = { .name = "float8_e4m3fn",
                             .size = 1,
                             .is_real = TRUE,
                             .narrow = &cug_float8_e4m3fn },
  [CUG_NCCL_FLOAT8_E5M2] = { .name = "float8_e5m2",
                             .size = 1,
                             .is_real = TRUE,
                             .narrow = &cug_float8_e5m2 },
};

/* CUDA hosts are little-endian, so the members share their first bytes. */
typedef union
{
  guint64 bits;
  float as_float;
  double as_double;
} Element;

gsize
cug_cpu_element_get_size (CugNcclType type)
{
  return formats[type].size;
}

const char *
cug_cpu_element_get_name (CugNcclType type)
{
  return formats[type].name;
}

static Element
load_element (const Format *format, const guint8 *address)
{
  Element element = { 0 };

  memcpy (&element, address, format->size);
  return element;
}

/* Keeps the bits that the format has, and extends its sign. */
static guint64
wrap_integer (const Format *format, guint64 bits)
{
  guint spare = 64 - 8 * format->size;

  return format->is_signed ? (guint64) ((gint64) (bits << spare) >> spare) : bits << spare >> spare;
}

static guint64
combine_integers (const Format *format, CugReduction reduction, guint64 a, guint64 b)
{
  gboolean is_less = format->is_signed ? (gint64) a < (gint64) b : a < b;

  switch (reduction)
    {
    case CUG_REDUCTION_PRODUCT:
      return wrap_integer (format, a * b);
    case CUG_REDUCTION_MAX:
      return is_less ? b : a;
    case CUG_REDUCTION_MIN:
      return is_less ? a : b;
    default:
      return wrap_integer (format, a + b);
    }
}

static Element
reduce_integers (const Format *format,
                 CugReduction reduction,
                 const guint8 *const *elements,
                 int n_ranks)
{
  guint64 total = wrap_integer (format, load_element (format, elements[0]).bits);

  for (int i = 1; i < n_ranks; i++)
    total = combine_integers (format, reduction, total,
                              wrap_integer (format, load_element (format, elements[i]).bits));

  if (reduction == CUG_REDUCTION_AVERAGE)
    total = format->is_signed ? (guint64) ((gint64) total / n_ranks) : total / n_ranks;
  return (Element){ .bits = total };
}

static double
decode_real (const Format *format, Element element)
{
  if (format->narrow != NULL)
    return cug_narrow_float_decode (format->narrow, element.bits);

  return format->size == sizeof (float) ? element.as_float : element.as_double;
}

static Element
encode_real (const Format *format, double value)
{
  if (format->size == sizeof (double))
    return (Element){ .as_double = value };
  if (format->size == sizeof (float))
    return (Element){ .as_float = (float) value };

  /* As on a GPU, NaN has all bits but the sign, and an 8-bit float stops at its largest number. */
  if (isnan (value))
    return (Element){ .bits = format->size == 1 ? G_MAXINT8 : G_MAXINT16 };
  if (format->size == 1)
    value = copysign (MIN (fabs (value), cug_narrow_float_get_largest (format->narrow)), value);

  return (Element){ .bits = cug_narrow_float_encode (format->narrow, value) };
}

/* As on a GPU, a maximum or a minimum passes over any NaN. fmax() keeps a signalling one. */
static double
combine_reals (CugReduction reduction, double a, double b)
{
  switch (reduction)
    {
    case CUG_REDUCTION_PRODUCT:
      return a * b;
    case CUG_REDUCTION_MAX:
      return isnan (a) || b > a ? b : a;
    case CUG_REDUCTION_MIN:
      return isnan (a) || b < a ? b : a;
    default:
      return a + b;
    }
}

static Element
reduce_reals (const Format *format,
              CugReduction reduction,
              const guint8 *const *elements,
              int n_ranks)
{
  double total = decode_real (format, load_element (format, elements[0]));

  for (int i = 1; i < n_ranks; i++)
    total =
        combine_reals (reduction, total, decode_real (format, load_element (format, elements[i])));

  return encode_real (format, reduction == CUG_REDUCTION_AVERAGE ? total / n_ranks : total);
}

void
cug_cpu_reduce_element (CugNcclType type,
                        CugReduction reduction,
                        const guint8 *const *elements,
                        int n_ranks,
                        guint8 *result)
{
  const Format *format = &formats[type];
  Element total = format->is_real ? reduce_reals (format, reduction, elements, n_ranks)
                                  : reduce_integers (format, reduction, elements, n_ranks);

  memcpy (result, &total, format->size);
}
