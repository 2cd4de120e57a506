/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "profile/cug-outline-private.h"

/* Adds a tracer's records to the rows of an outline. */
typedef struct _CugTally CugTally;

/* For the plan and the instance that the locked executable has now. Its tracer has begun. */
CugTally *cug_tally_new (CugExecutable *executable, GError **error);
void cug_tally_free (CugTally *self);

/* Takes the CugTraceRecords of one launch, which it sorts. */
gboolean cug_tally_add_launch (CugTally *self, GArray *records, GError **error);

CugOutline *cug_tally_steal_outline (CugTally *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugTally, cug_tally_free)
