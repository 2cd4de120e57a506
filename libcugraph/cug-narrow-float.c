/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-narrow-float-private.h"

#include <math.h>

const CugNarrowFloat cug_float16 = { .exponent_bits = 5, .fraction_bits = 10 };
const CugNarrowFloat cug_bfloat16 = { .exponent_bits = 8, .fraction_bits = 7 };
const CugNarrowFloat cug_float8_e5m2 = { .exponent_bits = 5, .fraction_bits = 2 };
const CugNarrowFloat cug_float8_e4m3fn = {
  .exponent_bits = 4,
  .fraction_bits = 3,
  .lacks_infinity = TRUE,
};

static int
get_sign_bit (const CugNarrowFloat *self)
{
  return 1 << (self->exponent_bits + self->fraction_bits);
}

static int
get_bias (const CugNarrowFloat *self)
{
  return (1 << (self->exponent_bits - 1)) - 1;
}

/* The code after that of the largest finite number. */
static int
get_overflow_code (const CugNarrowFloat *self)
{
  return get_sign_bit (self) - (self->lacks_infinity ? 1 : 1 << self->fraction_bits);
}

/* It rounds straight from the double, since going through float would round twice. */
guint16
cug_narrow_float_encode (const CugNarrowFloat *self, double value)
{
  int sign = signbit (value) ? get_sign_bit (self) : 0;
  int overflow = get_overflow_code (self);
  int bias = get_bias (self);
  int exponent, code;

  if (!isfinite (value))
    return sign | overflow | (isnan (value) ? 1 << (self->fraction_bits - 1) : 0);

  /* A fraction that rounds up carries into the exponent, as it should. */
  exponent = value == 0 ? 1 - bias : MAX (ilogb (value), 1 - bias);
  code = ((exponent + bias - 1) << self->fraction_bits) +
         (int) nearbyint (ldexp (fabs (value), self->fraction_bits - exponent));
  return sign | MIN (code, overflow);
}

double
cug_narrow_float_decode (const CugNarrowFloat *self, guint16 bits)
{
  int code = bits & (get_sign_bit (self) - 1);
  int exponent = code >> self->fraction_bits;
  int fraction = code & ((1 << self->fraction_bits) - 1);
  double value;

  if (code < get_overflow_code (self))
    value = ldexp (exponent == 0 ? 2 * fraction : fraction + (1 << self->fraction_bits),
                   exponent - get_bias (self) - self->fraction_bits);
  else
    value = fraction != 0 ? NAN : INFINITY;

  return bits & get_sign_bit (self) ? -value : value;
}

double
cug_narrow_float_get_largest (const CugNarrowFloat *self)
{
  return cug_narrow_float_decode (self, get_overflow_code (self) - 1);
}
