/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* Bytes that are needed from one moment to another, both included. */
typedef struct
{
  guint first;
  guint last;
  guint64 size;
  guint64 offset; /* the result */
} CugTenancy;

/* Gives each an offset, so that two share bytes only if their times are apart. Each offset is a sum of
 * sizes, and so as aligned as those are. Returns the bytes that they take together. */
guint64 cug_pack_tenancies (CugTenancy *tenancies, guint count);

/* Sizes of one class are within an eighth of each other. */
#define CUG_N_SIZE_CLASSES 512

static inline guint
cug_size_get_class (guint64 size)
{
  guint shift = MAX (g_bit_storage (size), 4) - 4;

  return 8 * shift + (size >> shift & 7);
}
