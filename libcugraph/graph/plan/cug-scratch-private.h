/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

/* Gives scratch memory to each step whose operation asks for some. @keeper keeps all of it. */
gboolean cug_plan_place_scratch (CugPlan *self, CugLifetime *keeper, GError **error);
