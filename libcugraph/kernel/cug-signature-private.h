/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-binary-private.h"

/* Reads a C parameter list such as `float a, const float *x, size_t n` into an array of
 * CugParameter. Sizes of `struct` parameters are left 0, for the binary to supply. */
GArray *cug_signature_parse (const char *text, GError **error);
