/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* NumPy's .npy files: a magic string, a version, the header's length, the header, and the elements. */

#pragma once

#include "array.h"

/* Both fill an empty array. It shares the file's bytes, unless their order has to change. */
gboolean npy_parse (GBytes *contents, Array *array, GError **error);
gboolean npy_load (const char *path, Array *array, GError **error);

/* @array must have a type. A failure leaves an older file as it was, or makes none. */
gboolean npy_save (const char *path, const Array *array, GError **error);
