/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-binary-private.h"

/* The scalar or vector type that one word names: `float`, `size_t`, `uchar4`, `__half`. Integer
 * keywords, which combine, are not among them. */
gboolean cug_type_name_lookup (const char *name, CugParameter *type);

/* The integer type of @size bytes. */
CugParameter cug_type_for_integer (guint size, gboolean is_unsigned);

/* Spells a parameter's type for people: `const float *`, `int`, `float4`, `struct of 12 bytes`. */
char *cug_parameter_describe (const CugParameter *parameter);
