/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/memory/cug-cpu-pool-private.h"

/* A pool that other processes can import keeps its blocks in a file. */
CUresult cug_cpu_pool_create_file (CUmemoryPool self);
CugCpuBlock *cug_cpu_pool_extend_file (CUmemoryPool self, gsize size);
