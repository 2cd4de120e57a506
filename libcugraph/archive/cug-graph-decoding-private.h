/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-codec-private.h"

/* Builds the graph of a CUG_GRAPH_TYPE through the checks of any edit, and returns a hold. */
CugTopology *cug_graph_record_decode (GVariant *record, CugDecoder *decoder, GError **error);

/* Reads the value of a number port. Returns FALSE if @record is no such value. */
gboolean cug_number_decode (GVariant *record, CugNumber *number);
