/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "foreign.h"

/* What the suites of ports and temporaries share. */

#define MIB ((guint64) 1 << 20)

/* Every temporary takes a multiple of this much of a workspace. */
#define SLOT 256

#define add_input(graph, name, value)                                                              \
  checked (cug_graph_add_input (graph, name, CUG_ARG (value), &error))
#define add_output(graph, name, value)                                                             \
  checked (cug_graph_add_output (graph, name, CUG_ARG (value), &error))
#define try_set(exec, name, value)                                                                 \
  cug_port_set_value (port_of (exec, name), CUG_ARG (value), &error)
#define set_port(exec, name, value) assert_ok (try_set (exec, name, value))

/* Adds `*out = *in + amount` after the graph's newest node. */
#define add_step(graph, in, out, amount) add_last (graph, "step", CUG_ARGS (in, out, amount))

/* Runs a test with no flag, with PARALLEL, and with OPTIMIZE. */
void add_test_for_each_flag (const char *path, void (*test) (CugInstantiateFlags flags));

/* Takes a graph or an executable. */
CugPort *port_of (gpointer owner, const char *name);

/* Computes the output “y” as the input “x” plus the number “k”, which is 1. */
CugGraph *new_step_graph (CugBuffer *x, CugBuffer *y);

/* Computes @y as @x plus @length, through that many temporaries. */
CugGraph *new_chain_graph (CugBuffer *x, CugBuffer *y, guint length, guint64 size);

gpointer get_last_node (CugGraph *graph);
CugBuffer *new_temporary (CugGraph *graph, guint64 size);
CugWorkspace *new_workspace (void);
CugGraphExec *instantiate_in (CugGraph *graph, CugInstantiateFlags flags, CugWorkspace *workspace);

/* Adds a loop after the graph's newest node. */
gpointer add_loop (CugGraph *graph, CugBuffer *condition, CugGraph *body);

CugBuffer *wrap_host (int *host);
CugBuffer *wrap_read_only (CugBuffer *buffer);
void assert_same_bytes (CugBuffer *buffer, CugBuffer *expected);

/* Launches the kernel `step` as another library would. */
void foreign_step (gpointer stream, CugBuffer *in, CugBuffer *out, int amount);

/* Has another library instantiate its graph, and launch it once. */
void foreign_run (CUgraph graph);
