/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/capture/cug-recording-private.h"
#include "graph/cug-graph-builder.h"

/* Returns a hold on the capture that the builder is in, or fails if it is in none. */
CugCapture *cug_graph_builder_get_capture (CugGraphBuilder *self, GError **error);
