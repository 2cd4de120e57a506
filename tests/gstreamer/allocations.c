/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "allocations.h"

#include "core/cug-device-private.h"
#include "support/support.h"

static CugDriver real;
static int n_made, n_freed;

static CUresult
count_success (int *counter, CUresult result)
{
  if (result == CUDA_SUCCESS)
    g_atomic_int_inc (counter);
  return result;
}

static CUresult
allocate_unpooled (CUdeviceptr *address, size_t size)
{
  return count_success (&n_made, real.MemAlloc (address, size));
}

static CUresult
allocate_pooled (CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
  return count_success (&n_made, real.MemAllocFromPoolAsync (address, size, pool, stream));
}

static CUresult
free_unpooled (CUdeviceptr address)
{
  return count_success (&n_freed, real.MemFree (address));
}

static CUresult
free_pooled (CUdeviceptr address, CUstream stream)
{
  return count_success (&n_freed, real.MemFreeAsync (address, stream));
}

void
allocations_watch (void)
{
  CugDriver *table = (CugDriver *) test_get_device ()->context->driver;

  real = *table;
  table->MemAlloc = allocate_unpooled;
  table->MemAllocFromPoolAsync = allocate_pooled;
  table->MemFree = free_unpooled;
  table->MemFreeAsync = free_pooled;
}

int
allocations_count_made (void)
{
  return g_atomic_int_get (&n_made);
}

int
allocations_count_live (void)
{
  return g_atomic_int_get (&n_made) - g_atomic_int_get (&n_freed);
}
