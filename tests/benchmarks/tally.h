/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "bench.h"

/* A tiny kernel of four parameters that adds to a total, so that each launch can be accounted for.
 * Each side has a total of its own. */

#define TALLY_FACTOR 2 /* the index of that parameter */

typedef struct
{
  CugKernel *kernel;
  CugBuffer *total;
  CugBuffer *step;
  guint expected;

  CUfunction raw_function;
  CUdeviceptr raw_total;
  CUdeviceptr raw_step;
  guint raw_factor;
  int raw_count;
  gpointer raw_arguments[4]; /* point to the four above */
  guint raw_expected;
} Tally;

#define TALLY_ARGS(self) CUG_ARGS ((self)->total, (self)->step, 1, 1)

Tally *tally_new (void);

/* Also checks that both totals are as expected. */
void tally_free (Tally *self);

/* Chains of launches that each add 1. */
CugGraph *tally_build (Tally *self, guint n_nodes, CugNode **last);
CUgraph tally_build_raw (Tally *self, guint n_nodes, CUgraphNode *last);
CugGraphExec *tally_instantiate (CugGraph *graph);
CUgraphExec tally_instantiate_raw (CUgraph graph);

/* A node that launches with the raw arguments. */
CUgraphNodeParams tally_describe_raw (Tally *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Tally, tally_free)
