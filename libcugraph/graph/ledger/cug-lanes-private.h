/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/ledger/cug-accounts-private.h"

/* Gives the uses of scratch memory their lanes, after the survey. */
void cug_accounts_assign_lanes (CugAccounts *self);
