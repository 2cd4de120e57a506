/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "array.h"

/* One line on an array that has a type: its first elements and, if there are more, their range. */
char *summarize_array (const Array *array);

/* One line on untyped bytes: the first ones and, if there are more, a checksum. */
char *summarize_bytes (GBytes *bytes);
