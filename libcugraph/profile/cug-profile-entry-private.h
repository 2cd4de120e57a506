/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "profile/cug-outline-private.h"
#include "profile/cug-profile-entry.h"

/* @exec is the one that the row's node belongs to. */
CugProfileEntry *cug_profile_entry_new (const CugRow *row, CugGraphExec *exec);
