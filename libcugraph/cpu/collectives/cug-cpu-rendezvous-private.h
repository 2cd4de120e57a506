/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/collectives/cug-cpu-group-private.h"
#include "cpu/collectives/cug-cpu-transfer-private.h"

/* Offers @transfers to the peers, all at once. Returns when they are over, or the rank has left. */
void cug_cpu_rendezvous (CugCpuRank *rank, const CugCpuTransfer *transfers, guint n_transfers);
