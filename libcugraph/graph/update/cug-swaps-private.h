/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-bindings-private.h"

/* What the caller of a rebind gave. */
typedef struct
{
  CugBuffer *const *originals;
  gsize n_originals;
  CugBuffer *const *replacements;
  gsize n_replacements;
} CugSwaps;

/* One original with its replacement. */
typedef struct
{
  CugOrigin start;
  guint64 size;
  CugOperand replacement; /* borrowed */
  gsize index;            /* among the originals */
  gboolean used;
} CugSwap;

/* Checks them, and returns a sorted array of CugSwap in which no two overlap. */
GArray *cug_swaps_list (const CugSwaps *self, GError **error);

/* The swap in such an array that covers some bytes or part of them, or NULL. */
CugSwap *cug_swaps_find (const GArray *swaps, const CugOrigin *start, guint64 size);

static inline gboolean
cug_swap_contains (const CugSwap *self, guint64 address, guint64 size)
{
  return address >= self->start.address && address + size <= self->start.address + self->size;
}

static inline gboolean
cug_swap_moves_memory (const CugSwap *self)
{
  return self->replacement.address != self->start.address;
}
