/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* An address, and the index of whatever it belongs to. */
typedef struct
{
  guint64 address;
  gsize index;
} CugSortKey;

/* Sorts by address, in linear time. Keys with one address keep their order. */
void cug_sort_by_address (CugSortKey *keys, gsize count);
