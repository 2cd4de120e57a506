/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-codec-private.h"

/* Returns a graph's record for the manifest: a floating reference, of CUG_GRAPH_TYPE. */
GVariant *cug_graph_record_encode (const char *name,
                                   CugTopology *topology,
                                   CugEncoder *encoder,
                                   GError **error);
