/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "collective/cug-communicator.h"
#include "collective/cug-membership-private.h"

/* Fails if the communicator is closed. */
CugMembership *cug_communicator_get_membership (CugCommunicator *self, GError **error);
