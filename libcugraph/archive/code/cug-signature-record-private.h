/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-binary-private.h"

/* The parameters of a kernel in a file. Each has its kind, its target's kind, its data type, its
 * size, its alignment and whether it is const. */
#define CUG_SIGNATURE_TYPE "a(sssuub)"

/* @parameters are CugParameter. Returns a floating reference. */
GVariant *cug_signature_write (const GArray *parameters);

/* Fails as malformed for a signature that no kernel can have. */
GArray *cug_signature_read (GVariant *record, GError **error);
