/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-context-private.h"

/* One rank's place among its peers: what a CugCommunicator is, apart from its GObject.
 *
 * NCCL's calls that make, destroy and abort one wait for peers or for graphs, for any length of time.
 * So each runs on a thread of its own, which nothing need wait for. */
typedef struct
{
  CugLifetime lifetime;
  const CugNccl *nccl;
  CugNcclComm handle;
  gboolean owns_handle;
  int rank;
  int size;

  GMutex lock;    /* held during each of NCCL's calls on the handle */
  int is_aborted; /* atomic */
  int n_captures; /* the collectives in driver graphs that NCCL waits for; atomic */
} CugMembership;

/* Waits for the peers. A wait check or @cancellable may end that. */
CugMembership *cug_membership_join (CugContext *context,
                                    const CugNcclId *id,
                                    int rank,
                                    int size,
                                    GCancellable *cancellable,
                                    GError **error);
CugMembership *cug_membership_adopt (CugContext *context, CugNcclComm handle, GError **error);

/* Counts one more of .n_captures, until the result is released. */
CugLifetime *cug_membership_count_capture (CugMembership *self);

/* It needs only a reference. Waits for the work that has used it then fail. */
void cug_membership_abort (CugMembership *self);

gboolean cug_membership_check_unaborted (const CugMembership *self, GError **error);
