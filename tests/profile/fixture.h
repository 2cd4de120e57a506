/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/ports.h"

/* Each letter from 'a' to 'l' has kernels of its own, so that no record can pass for another node's. */
#define N_LETTERS 12

#define LAUNCHES 5

/* What a kernel says of itself. The times are nanoseconds of the device's clock, summed over its runs. */
typedef struct
{
  guint64 starts;
  guint64 ends;
  guint64 runs;
} Stamp;

gboolean is_gpu (void);

/* Runs the tests, or skips them all on a GPU that has no CUPTI. */
int run_profile_tests (void);

/* @stem is “spin”, “decrement” or “decide”. */
CugKernel *get_lettered_kernel (const char *stem, char letter);

/* A Stamp for each letter. */
CugBuffer *new_stamps (void);
Stamp read_stamp (CugBuffer *stamps, char letter);

/* Adds a kernel that spins and then stamps. Its node is named by the letter. */
gpointer add_spin (CugGraph *graph,
                   CugNode *const *after,
                   gsize n_after,
                   CugBuffer *stamps,
                   char letter,
                   guint microseconds);
CugGraph *new_spin_graph (CugBuffer *stamps, char letter, guint microseconds);

/* A graph that runs @work @count times. It takes @work over. */
CugGraph *new_loop (gboolean by_handle, char letter, int count, CugGraph *work);

CugProfile *profile_exec (CugGraphExec *exec, guint launches);
CugProfile *profile_graph (CugGraph *graph, CugInstantiateFlags flags);

guint count_entries (CugProfile *profile);

/* These borrow. Exactly one entry must have a node of that name. */
CugProfileEntry *get_entry (CugProfile *profile, guint index);
CugProfileEntry *find_entry (CugProfile *profile, const char *name);

#define mean_of(profile, name) cug_profile_entry_get_mean_time (find_entry (profile, name))

#define assert_runs(profile, name, in_one_launch)                                                  \
  g_assert_cmpuint (cug_profile_entry_get_count (find_entry (profile, name)), ==,                  \
                    (guint64) cug_profile_get_launches (profile) * (in_one_launch))
