/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "support/support.h"

/* Runs a function once for each rank of a group. On the CPU device the ranks are threads of one child
 * process. On a GPU each is a child process, and NCCL takes them for machines of their own. A group that
 * takes too long is killed. */

#define MAX_RANKS 3

/* The helpers of support.h use the default device, which is not every rank's. */
typedef struct
{
  int index;
  int size;
  CugDevice *device;
  CugStream *stream;
  CugCommunicator *communicator;

  guint n_meetings;
  guint n_ids;
} Rank;

typedef void (*RankFunc) (Rank *rank);

/* Comes in place of test_init(). */
void group_init (int *argc, char ***argv);
void add_group (const char *path, int size, RankFunc func);
gboolean ranks_are_threads (void);

/* Prints how far the rank has come, which shows where a group hangs. */
void announce (const Rank *self, const char *what);

#define run_check(rank, check) (announce (rank, #check), check (rank))

/* Every rank must call these three. The first waits for the others on the host. */
void meet (Rank *self);
GBytes *share_id (Rank *self);
CugCommunicator *join_another (Rank *self);
