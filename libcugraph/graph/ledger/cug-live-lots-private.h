/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/ledger/cug-accounts-private.h"

/* The lots that are allocated at one vertex, as time moves forwards. */
typedef struct _CugLiveLots CugLiveLots;

CugLiveLots *cug_live_lots_new (CugAccounts *accounts);
void cug_live_lots_free (CugLiveLots *self);

/* Moves on to a vertex, and unites the lots that are born over others. */
void cug_live_lots_advance (CugLiveLots *self, guint vertex);

/* The lot that has this byte now. An address of device memory that is not the other library's gets a
 * new, hidden lot. NULL is the answer for all else, such as memory that the library holds free. */
CugLot *cug_live_lots_find (CugLiveLots *self, guint64 address);

/* Whether a lot starts there at any time. */
gboolean cug_live_lots_ever_start_at (const CugLiveLots *self, guint64 address);

/* Tethers all that are allocated now. */
void cug_live_lots_tether (CugLiveLots *self, CugTether tether);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugLiveLots, cug_live_lots_free)
