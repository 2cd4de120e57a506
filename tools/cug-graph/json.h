/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* Returns JSON in ASCII for a value of dictionaries with string keys, arrays, strings, booleans and
 * the numbers u, x, t and d. JSON has no infinity or NaN, so they are "inf", "-inf" and "nan". */
char *json_from_variant (GVariant *value);
