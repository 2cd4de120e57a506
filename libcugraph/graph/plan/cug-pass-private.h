/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

typedef struct _CugPassRun CugPassRun;

/* A step whose driver node must be set again. */
typedef struct
{
  CugStep *step;

  /* Where the operation is that the step had before, or NULL if it has no other one now. */
  CugOperation *const *before;

  gboolean is_new;     /* the operation is the same, but its addresses or numbers are not */
  gboolean keeps_node; /* only the passes can tell the difference */
} CugPatch;

/* A change of a plan that changes no result. It acts only on what it can show. The context is current
 * in each method. */
typedef struct
{
  const char *name;
  CugInstantiateFlags flag; /* the one that asks for it, or 0 if every plan needs it */

  gboolean (*run) (CugPassRun *self, GError **error);

  /* Says whether all that run() did is still right, now that the steps of an array of patches have
   * changed. It does not change the plan. Any verdict but HOLDS comes with a reason. */
  CugVerdict (*holds) (CugPassRun *self, const GArray *patches, GError **reason);

  /* Adapts to a change for which all passes hold, and may add patches. If the driver then refuses
   * the change, it is called again with the steps as they were. May be NULL. */
  void (*follow) (CugPassRun *self, GArray *patches);

  GDestroyNotify free_state;
} CugPass;

/* One pass's work on one plan. */
struct _CugPassRun
{
  const CugPass *pass;
  CugPlan *plan;
  gpointer state;
  char *summary; /* what it did, in sentences */
  GArray *notes;
};

CugPassRun *cug_pass_run_new (const CugPass *pass, CugPlan *plan);
void cug_pass_run_free (gpointer run);

/* Notes that the pass did less than it might with a step. Both texts are static: @outcome completes
 * "2 nodes" as in "kept in place", and @reason is a clause about one of them. */
void
cug_pass_run_note (CugPassRun *self, const CugStep *step, const char *outcome, const char *reason);

/* Appends the summary and the notes, as lines. */
void cug_pass_run_explain (const CugPassRun *self, GString *text);

static inline CugStep *
cug_patches_get_step (const GArray *patches, guint index)
{
  return g_array_index (patches, CugPatch, index).step;
}

/* Adds a step that has not changed itself. */
static inline void
cug_patches_add (GArray *patches, CugStep *step)
{
  g_array_append_vals (patches, &(CugPatch){ .step = step }, 1);
}
