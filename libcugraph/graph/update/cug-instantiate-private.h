/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-executable-private.h"

/* Makes an executable that is ready to launch. Many threads may do so for one definition. @shared may be
 * NULL. */
CugExecutable *cug_topology_instantiate (CugTopology *definition,
                                         CugInstantiateFlags flags,
                                         CugWorkArea *shared,
                                         GError **error);
