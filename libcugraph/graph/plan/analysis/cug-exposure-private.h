/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/analysis/cug-range-index-private.h"

/* How far an operation's effects can go beyond its operands, in growing order. Memory is exposed if
 * its address has been handed out, or if it is wrapped or marked: only then can an integer be its
 * address. */
typedef enum
{
  CUG_EFFECT_DIRECT,   /* it touches its operands, which no integer reaches */
  CUG_EFFECT_EXPOSED,  /* it touches its operands, of which some are exposed */
  CUG_EFFECT_INDIRECT, /* it may touch any exposed memory too */
  CUG_EFFECT_UNKNOWN,  /* it may do anything */
} CugEffect;

/* What exposed memory means to one plan. */
typedef enum
{
  CUG_EXPOSURE_IGNORED, /* no step may use integers as addresses, so no operand counts as exposed */
  CUG_EXPOSURE_ABSENT,  /* a step takes a table, but the graph has nothing for it to point to */
  CUG_EXPOSURE_PRESENT,
} CugExposure;

/* Judges an operation by what is exposed now; the context is current. For INDIRECT and UNKNOWN it
 * gives a @reason. While exposure is IGNORED, one that may use integers as addresses is INDIRECT. */
CugEffect cug_operation_judge_effect (const CugOperation *self,
                                      CugContext *context,
                                      CugExposure exposure,
                                      const char **reason);

/* Whether it names exposed memory by an operand or by an integer, or may do so by a texture. */
gboolean cug_operation_names_exposed (const CugOperation *self, CugContext *context);

/* Appends the bytes that the step's integers would point to, if they were addresses. */
void cug_step_list_word_ranges (CugStep *step, GArray *ranges);
