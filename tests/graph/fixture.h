/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "support/support.h"

#define ROOT NULL, 0
#define BUFFERS(...) (CugBuffer *[]){ __VA_ARGS__ }, G_N_ELEMENTS (((CugBuffer *[]){ __VA_ARGS__ }))
#define ONE_THREAD CUG_LAUNCH_CONFIG (1, 1)
#define IN_PLACE CUG_INSTANTIATE_FLAGS_NONE
#define PARALLEL CUG_INSTANTIATE_FLAGS_PARALLEL
#define OPTIMIZE CUG_INSTANTIATE_FLAGS_OPTIMIZE
#define ALLOW_REBUILD CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD

/* One of the kernels in fixture.c. */
CugKernel *get_kernel (const char *name);

/* A 32-bit integer on the device. The kernel `append` adds a decimal digit to its end, so that it
 * shows what ran and in which order. */
CugBuffer *new_number (int value);
void write_number (CugBuffer *number, int value);
int read_number (CugBuffer *number);

/* Reads it, and sets it to 0 again. */
int take_number (CugBuffer *number);

void enqueue_append (gpointer stream, CugBuffer *log, int digit);
void enqueue_add (gpointer stream, CugBuffer *sum, int amount);
gpointer
add_append (CugGraph *graph, CugNode *const *after, gsize n_after, CugBuffer *log, int digit);
gpointer
add_add (CugGraph *graph, CugNode *const *after, gsize n_after, CugBuffer *sum, int amount);

/* Adds one of the kernels in fixture.c after the graph's newest node. */
gpointer add_last (CugGraph *graph, const char *name, const GValue *arguments, gsize n_arguments);

/* A table of one address, for the kernel `read_table`. */
CugBuffer *new_table (guint64 address);

CugGraph *new_graph (void);
CugGraph *new_append_graph (CugBuffer *log, int digit);
CugGraph *end_capture (CugGraphBuilder *builder);
CugGraphExec *instantiate (CugGraph *graph, CugInstantiateFlags flags);

/* Launches, waits, and takes the number. */
int launch_and_take (CugGraphExec *exec, CugBuffer *number);
int run_and_take (CugGraph *graph, CugBuffer *number);

/* These return borrowed nodes of any class. */
gpointer named (gpointer node, const char *name);
gpointer get_node (CugGraph *graph, guint index);
gpointer get_exec_node (CugGraphExec *exec, gpointer node);

void assert_dependencies (gpointer node, CugNode *const *expected, gsize n_expected);
void assert_prints (gpointer node, const char *pattern);
void assert_explains (CugGraphExec *exec, const char *pattern);

void fill_now (CugBuffer *buffer, guint8 byte);
CugEvent *new_event (void);

/* Strides are in elements. */
CugStridedView *new_matrix (CugBuffer *buffer,
                            CugDataType type,
                            gint64 rows,
                            gint64 columns,
                            gint64 row_stride,
                            gint64 column_stride);

/* Collects, and counts the buffers that are not yet released. */
guint count_live (CugMemoryResource *tracker);

/* The user data of a callback. */
typedef struct
{
  int n_calls;
  int n_destroys;
  GThread *caller;
  GThread *destroyer;
} Calls;

void note_call (gpointer calls);
void note_destroy (gpointer calls);

/* A TestGate that opens by itself in the end, so that a call which wrongly blocks cannot hang. */
typedef struct _Gate Gate;

Gate *gate_new (void);
void gate_hold (Gate *self, gpointer stream);

/* Asserts that it was still closed, and frees it. */
void gate_open (Gate *self);

/* A change of a node reaches a launch in three ways, and a test that takes a Subject runs in each. */
typedef enum
{
  BY_INSTANTIATING,
  BY_UPDATE,
  BY_GET_NODE,
} Way;

typedef struct
{
  Way way;
  CugInstantiateFlags flags;
  CugGraph *graph;
  CugGraphExec *exec;
} Subject;

void add_test_for_each_way (const char *path, void (*test) (Subject *, gconstpointer));

/* Once the graph is complete: the node whose setters change the later runs. */
gpointer subject_edit (Subject *self, gpointer node);
void subject_run (Subject *self);
