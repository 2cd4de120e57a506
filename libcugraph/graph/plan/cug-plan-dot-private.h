/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

/* Draws the root, a body or a child with the plan's links, and with its joins as points. */
char *cug_plan_to_dot (CugPlan *self, const CugTopology *topology);
