/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/ledger/cug-accounts-private.h"
#include "graph/update/cug-work-area-private.h"

/* Gives each lot its place after the survey, and each vertex its operands there. @work_area has the
 * copies of scratch memory, and may be NULL if there is one lane. A failure changes no vertex. */
gboolean cug_accounts_relocate (CugAccounts *self,
                                gboolean make_temporaries,
                                CugWorkArea *work_area,
                                GError **error);

/* Gives a vertex that uploads host memory a copy of that memory as it is now. */
gboolean cug_vertex_keep_upload (CugTopology *topology, CugVertex *vertex, GError **error);
