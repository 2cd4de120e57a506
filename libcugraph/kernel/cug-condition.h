/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_CONDITION (cug_condition_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugCondition, cug_condition, CUG, CONDITION, GObject)

CUG_AVAILABLE_IN_1_0
CugCondition *cug_condition_new (guint default_value);
CUG_AVAILABLE_IN_1_0
CugCondition *cug_condition_new_from_buffer (CugBuffer *buffer, GError **error);
CUG_AVAILABLE_IN_1_0
guint cug_condition_get_default_value (CugCondition *self);
CUG_AVAILABLE_IN_1_0
CugBuffer *cug_condition_get_buffer (CugCondition *self);

G_END_DECLS
