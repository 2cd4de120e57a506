/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A radix sort, which skips the bytes that all addresses have in common. */

#include "graph/plan/analysis/cug-address-sort-private.h"

#include <string.h>

#define LONGEST_INSERTION_SORT 32

static void
sort_by_insertion (CugSortKey *keys, gsize count)
{
  for (gsize i = 1; i < count; i++)
    {
      CugSortKey key = keys[i];
      gsize place = i;

      for (; place > 0 && keys[place - 1].address > key.address; place--)
        keys[place] = keys[place - 1];
      keys[place] = key;
    }
}

static void
sort_by_byte (const CugSortKey *keys, gsize count, guint shift, CugSortKey *sorted)
{
  gsize places[256 + 1] = { 0 };

  for (gsize i = 0; i < count; i++)
    places[(keys[i].address >> shift & 0xff) + 1]++;
  for (guint byte = 1; byte < 256; byte++)
    places[byte] += places[byte - 1];
  for (gsize i = 0; i < count; i++)
    sorted[places[keys[i].address >> shift & 0xff]++] = keys[i];
}

void
cug_sort_by_address (CugSortKey *keys, gsize count)
{
  g_autofree CugSortKey *spare = NULL;
  CugSortKey *current = keys;
  guint64 differing = 0;

  if (count <= LONGEST_INSERTION_SORT)
    {
      sort_by_insertion (keys, count);
      return;
    }

  for (gsize i = 1; i < count; i++)
    differing |= keys[i].address ^ keys[0].address;

  spare = g_new (CugSortKey, count);
  for (guint shift = 0; shift < 64; shift += 8)
    if ((differing >> shift & 0xff) != 0)
      {
        CugSortKey *next = current == keys ? spare : keys;

        sort_by_byte (current, count, shift, next);
        current = next;
      }

  if (current != keys)
    memcpy (keys, current, count * sizeof *keys);
}
