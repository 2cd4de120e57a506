/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "ports.h"

/* Plays a framework such as PyTorch: its allocator hands out the lowest free address of one segment,
 * its operators call the driver, and during a capture it reports both to a ledger. */

#define BLOCK_SIZE 512

#define PLAIN CUG_OPERATOR_FLAGS_NONE
#define EXHAUSTIVE CUG_OPERATOR_FLAGS_EXHAUSTIVE
#define ARRAY CUG_BLOCK_FLAGS_NONE
#define PORT CUG_BLOCK_FLAGS_PORT

#define WORDS(...) (guint64[]){ __VA_ARGS__ }, G_N_ELEMENTS (((guint64[]){ __VA_ARGS__ }))
#define NO_WORDS NULL, 0

typedef struct
{
  guint64 address;
  guint64 size;
  CugBlockFlags flags;
  gboolean is_free;
  int born;
  int died;
  int block; /* its number in the ledger */
} Array;

typedef struct
{
  CUdeviceptr allocation;
  CugBuffer *placed;   /* or NULL */
  CUdeviceptr segment; /* within one of the two */
  GPtrArray *arrays;

  CugStream *stream; /* its own */
  CUstream handle;   /* where its operators go */
  CugGraphBuilder *builder;
  CugLedger *ledger;
  CugGraph *graph;
  int now; /* -1 before the capture */
} Framework;

Framework *framework_new (void);

/* Its segment starts at an address with these low bits. */
Framework *framework_new_at (guint32 low_bits);
void framework_free (Framework *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Framework, framework_free)

Array *framework_allocate (Framework *self, guint64 size, CugBlockFlags flags);
Array *framework_new_number (Framework *self, int value, CugBlockFlags flags);
int framework_read (Framework *self, guint64 address);

/* Overwrites all of the segment but the blocks that the ledger has left in place. */
void framework_scribble (Framework *self);

/* Begins a capture, in which it works on the builder or on its own stream. */
void framework_begin (Framework *self);
void framework_begin_on_own_stream (Framework *self);

void framework_enter_blocks (Framework *self);

/* Ends the capture, enters the blocks and relocates. */
void framework_relocate (Framework *self, CugWorkspace *workspace);

/* An operator is a mark, some launches and a report. Without a capture, only the launches count. */
void framework_mark (Framework *self);
void framework_launch (Framework *self, const char *name, const guint64 *words, gsize n_words);
void framework_report (Framework *self,
                       const char *label,
                       CugOperatorFlags flags,
                       const guint64 *reads,
                       gsize n_reads,
                       const guint64 *writes,
                       gsize n_writes);

/* Operators: `*in + amount` in a new array, and in place. */
Array *framework_step (Framework *self, const Array *in, int amount, CugBlockFlags flags);
void framework_add_to (Framework *self, const Array *sum, int amount);

CugBuffer *framework_get_port_memory (Framework *self, const Array *array);

/* Adds the ports “x” and “y”, and instantiates. Then it scribbles, launches with new memory that has
 * @value for “x”, and returns what is in “y”. */
int framework_run (Framework *self, CugInstantiateFlags flags, Array *x, Array *y, int value);

/* Whether one node still comes before another under PARALLEL. */
gboolean framework_keeps_order (Framework *self, guint before, guint after);

/* A number at the start of BLOCK_SIZE bytes. */
CugBuffer *new_block (int value);

#define assert_fate(framework, array, fate)                                                        \
  g_assert_cmpint (cug_ledger_get_fate ((framework)->ledger, (array)->block), ==,                  \
                   CUG_BLOCK_FATE_##fate)

void assert_ledger_explains (Framework *self, const char *pattern);
