/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "pass.h"

/* Capturing a pass into a graph, and timing its replays beside the same calls on a stream. */

typedef struct
{
  const char *name;
  const char *description;
  PassFunc enqueue;
} Variant;

void replay_print_headings (void);

/* Prints the variant's row, and returns its graph, with the ports “points” and “result”.
 * Fails if the replays compute something else than the calls do, or than the model does. */
CugGraph *replay_variant (
    Network *network, const Variant *variant, int n_passes, CugStream *stream, GError **error);
