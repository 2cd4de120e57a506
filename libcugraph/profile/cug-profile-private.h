/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "profile/cug-outline-private.h"
#include "profile/cug-profile.h"

/* Takes over @outline. */
CugProfile *cug_profile_new (CugOutline *outline, CugGraphExec *exec);
