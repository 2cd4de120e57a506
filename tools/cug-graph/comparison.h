/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "array.h"

/* Compares an array bit for bit with as many bytes that a port has, which are taken for elements of
 * the same type. Returns NULL if they are equal, and otherwise where and by how much they differ. */
char *describe_difference (const Array *expected, GBytes *actual);
