/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "array.h"

/* Compares @expected bit for bit with @actual, which has as many bytes and is read as the same type.
 * Returns NULL if they are equal, and otherwise where and by how much they differ. */
char *describe_difference (const Array *expected, GBytes *actual);
