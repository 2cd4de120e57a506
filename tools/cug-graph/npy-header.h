/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The header of a .npy file, which is a Python literal:
 *
 *   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
 */

#pragma once

#include "array.h"

/* How the elements in a file differ from those of an Array. */
typedef struct
{
  gboolean is_column_major;
  gsize swap_width; /* of the numbers whose bytes are reversed, or 0 */
} NpyOrder;

/* Sets all of @array but its bytes. @text needs no terminator. */
gboolean
npy_header_parse (const char *text, gsize length, Array *array, NpyOrder *order, GError **error);

/* @array must have a type. */
void npy_header_append (GString *text, const Array *array);
