/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One number in host memory, of any CugDataType but NONE, at any alignment. */

#pragma once

#include <complex.h>
#include <cugraph-glib.h>

/* Such as "float32", which is NumPy's name too. */
const char *element_type_name (CugDataType type);
gboolean element_type_is_integral (CugDataType type); /* as a boolean is too */
gboolean element_type_is_complex (CugDataType type);

/* A long double holds each 64-bit integer exactly. */
long double complex element_load (CugDataType type, const guint8 *data);
void element_append (GString *text, CugDataType type, const guint8 *data);

/* Both work on bits. Rounding is to the nearest, with ties to even, and a NaN stays one. */
guint16 bfloat16_from_float32 (guint32 bits);
guint32 bfloat16_to_float32 (guint16 bits);
