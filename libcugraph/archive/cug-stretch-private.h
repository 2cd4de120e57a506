/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-container-private.h"
#include "memory/cug-allocation-private.h"

/* Some bytes of this process that are to be saved. */
typedef struct
{
  guint64 start;
  guint64 end;
  CugMemoryKind kind;
  CugAllocationTraits traits;
  const CugAllocation *allocation; /* only compared; NULL if none stands for it */
} CugStretch;

CugStretch cug_stretch_of_operand (const CugOperand *operand);

/* Sorts an array of stretches, and unites those that overlap or that touch within an allocation. */
void cug_stretches_unite (GArray *stretches);

/* The one of the united stretches that has @address, or else one that ends there, or NULL. */
const CugStretch *cug_stretches_find (const GArray *stretches, guint64 address);

/* Returns the function that reads the stretch's bytes. Its data is the CugDevice. */
CugFetchFunc cug_stretch_get_fetch_func (const CugStretch *self);

/* Calls @func for each aligned word that could be an address, until it returns FALSE. */
typedef gboolean (*CugStoredWordFunc) (guint64 offset, guint64 word, gpointer data, GError **error);
gboolean cug_stretch_scan (const CugStretch *self,
                           CugDevice *device,
                           CugStoredWordFunc func,
                           gpointer data,
                           GError **error);
