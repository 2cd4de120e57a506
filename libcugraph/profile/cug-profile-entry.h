/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_PROFILE_ENTRY (cug_profile_entry_get_type ())

CUG_AVAILABLE_IN_1_1
G_DECLARE_FINAL_TYPE (CugProfileEntry, cug_profile_entry, CUG, PROFILE_ENTRY, GObject)

CUG_AVAILABLE_IN_1_1
CugNode *cug_profile_entry_get_node (CugProfileEntry *self);
CUG_AVAILABLE_IN_1_1
const char *cug_profile_entry_get_description (CugProfileEntry *self);
CUG_AVAILABLE_IN_1_1
guint64 cug_profile_entry_get_count (CugProfileEntry *self);
CUG_AVAILABLE_IN_1_1
double cug_profile_entry_get_mean_time (CugProfileEntry *self);
CUG_AVAILABLE_IN_1_1
double cug_profile_entry_get_total_time (CugProfileEntry *self);
CUG_AVAILABLE_IN_1_1
gboolean cug_profile_entry_get_critical (CugProfileEntry *self);

G_END_DECLS
