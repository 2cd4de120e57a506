/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "collective/group.h"

#define SUM CUG_REDUCTION_SUM
#define NO_FLAGS CUG_INSTANTIATE_FLAGS_NONE
#define NOBODY (-1)

CugBuffer *allocate (Rank *rank, guint64 size);
CugStridedView *view_as (CugBuffer *buffer, CugDataType type, gint64 count);
CugStridedView *new_array (Rank *rank, CugDataType type, gconstpointer data, gint64 count);
CugStridedView *part_of (CugStridedView *view, gint64 first, gint64 count);
void read_array (Rank *rank, CugStridedView *view, gpointer data);

/* One 32-bit integer. They are written and read on the rank's stream. */
CugStridedView *new_int (Rank *rank, int value);
int read_int (Rank *rank, CugStridedView *view);

/* One that holds the rank's index plus 1, and what those add up to. */
CugStridedView *new_share (Rank *rank);
int sum_shares (const Rank *rank);

/* Whether NCCL has reductions of float8 on the rank's device. */
gboolean can_reduce_float8 (const Rank *rank);

void enqueue_sum (CugCommunicator *communicator,
                  CugStridedView *source,
                  CugStridedView *destination,
                  gpointer stream);

CugGraphBuilder *begin_capture (Rank *rank);
CugGraph *end_capture (CugGraphBuilder *builder);
CugGraph *
capture_sum (CugCommunicator *communicator, CugStridedView *source, CugStridedView *destination);
CugGraphExec *instantiate (CugGraph *graph, CugInstantiateFlags flags);
void launch (Rank *rank, CugGraphExec *exec);

/* It is borrowed. */
gpointer get_node (CugGraph *graph, guint index);

/* Sums the shares. NCCL's first call waits for the peers on the host, and later ones do not. */
void assert_sums (Rank *rank, CugCommunicator *communicator);
