/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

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

/* What is exposed. It starts zeroed but for the context, and is not watched. */
typedef struct
{
  CugContext *context;
  GArray *ranges; /* sorted and apart; NULL until it is watched */
  guint edition;
} CugExposure;

void cug_exposure_clear (CugExposure *self);

static inline gboolean
cug_exposure_is_watched (const CugExposure *self)
{
  return self->ranges != NULL;
}

/* Reads what is exposed now, and so starts to watch. FALSE if nothing can have been added. */
gboolean cug_exposure_refresh (CugExposure *self);

/* Judges an operation; the context is current. For INDIRECT and UNKNOWN it gives a @reason.
 *
 * While nothing is watched, no operand counts as exposed, which is right only as long as no operation
 * uses integers as addresses. For one that may, the answer is INDIRECT. */
CugEffect
cug_exposure_judge (const CugExposure *self, const CugOperation *operation, const char **reason);
