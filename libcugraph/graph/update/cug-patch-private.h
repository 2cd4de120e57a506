/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-pass-private.h"
#include "graph/update/cug-executable-private.h"

/* Bringing the driver's nodes in line with the steps in the executable's array of patches. The context
 * is current. */

/* Sets one step's node, with no word to the passes. */
CugVerdict cug_executable_patch_step (CugExecutable *self, const CugPatch *patch, GError **reason);

/* How far an attempt has got. It starts zeroed. */
typedef struct
{
  gboolean passes_followed;
  guint n_patched;
} CugAttempt;

/* Asks the passes, and then sets each node until the driver refuses one. */
CugVerdict cug_executable_patch (CugExecutable *self, CugAttempt *attempt, GError **reason);

/* Undoes an attempt, once the vertices are as they were before it. */
void cug_executable_unpatch (CugExecutable *self, const CugAttempt *attempt);

/* For any verdict but HOLDS: rebuilds if that is allowed, and otherwise fails with the reason. */
gboolean cug_executable_rebuild_for (CugExecutable *self,
                                     CugVerdict verdict,
                                     const GError *reason,
                                     GError **error);

gboolean cug_executable_move_temporaries (CugExecutable *self, GError **error);

/* Comes before a launch or a change: follows a workspace that another executable has made grow. */
static inline gboolean
cug_executable_follow_workspace (CugExecutable *self, GError **error)
{
  if (G_LIKELY (self->plan->offsets == NULL ||
                self->plan->workspace_address == cug_work_area_get_address (self->work_area)))
    return TRUE;

  return cug_executable_move_temporaries (self, error);
}
