/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/memory/cug-cpu-pool-private.h"

/* A graph's block has its address from the start, and takes memory once it is launched. */
void cug_cpu_graph_block_allocate (CugCpuBlock *block);
void cug_cpu_graph_block_retire (CugCpuBlock *block);
