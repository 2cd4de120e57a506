/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

/* Adds the plan's steps to a driver graph, and notes their placements. @keeper keeps the memory that
 * the nodes need beside their operands. The context is current. */
gboolean cug_plan_emit (CugPlan *self, CUgraph graph, CugLifetime *keeper, GError **error);
