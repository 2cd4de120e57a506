/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/ledger/cug-accounts-private.h"

/* Finds the lots that each vertex uses, and those that cannot move. The context is current. */
void cug_accounts_survey (CugAccounts *self);
