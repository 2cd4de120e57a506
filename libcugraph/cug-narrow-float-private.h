/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The floating-point formats of 16 and 8 bits, which C has no types for. */

#pragma once

#include <glib.h>

typedef struct
{
  int exponent_bits;
  int fraction_bits;

  /* If so, the highest exponent holds numbers too, and only the highest code is NaN. */
  gboolean lacks_infinity;
} CugNarrowFloat;

extern const CugNarrowFloat cug_float16;
extern const CugNarrowFloat cug_bfloat16;
extern const CugNarrowFloat cug_float8_e4m3fn;
extern const CugNarrowFloat cug_float8_e5m2;

/* Rounds to nearest even. What is too large becomes infinity, or NaN in a format that lacks it. */
guint16 cug_narrow_float_encode (const CugNarrowFloat *self, double value);
double cug_narrow_float_decode (const CugNarrowFloat *self, guint16 bits);

/* The largest finite number. */
double cug_narrow_float_get_largest (const CugNarrowFloat *self);
