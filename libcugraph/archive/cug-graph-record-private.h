/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-codec-private.h"

/* One graph of a manifest, of CUG_GRAPH_TYPE. */

/* Returns a floating reference. */
GVariant *cug_graph_record_encode (const char *name,
                                   CugTopology *topology,
                                   CugEncoder *encoder,
                                   GError **error);

/* Builds it through the checks of any edit, and returns a hold. */
CugTopology *cug_graph_record_decode (GVariant *record, CugDecoder *decoder, GError **error);

/* The value of a number port. FALSE if @record is not one. */
gboolean cug_number_decode (GVariant *record, CugNumber *number);
