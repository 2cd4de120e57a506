/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/memory/cug-cpu-pool-sharing-private.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pool that can be shared is a file in memory: a header, and then each block on pages of its own.
 * Offsets are never reused; a freed block leaves a hole. */

#define MAGIC "cug-pool-1"

typedef struct
{
  char magic[16];
  CUmemLocation location;
} Header;

typedef struct
{
  guint64 inode;
  guint64 offset;
  guint64 size;
} Pointer;

G_STATIC_ASSERT (sizeof (Pointer) <= sizeof (CUmemPoolPtrExportData));

CUresult
cug_cpu_pool_create_file (CUmemoryPool self)
{
  Header header = { .magic = MAGIC, .location = self->properties.location };

  self->descriptor = memfd_create ("cug-pool", MFD_CLOEXEC);
  self->file_size = sysconf (_SC_PAGESIZE);
  if (self->descriptor < 0 || pwrite (self->descriptor, &header, sizeof header, 0) != sizeof header)
    return CUDA_ERROR_OPERATING_SYSTEM;

  return CUDA_SUCCESS;
}

static CugCpuBlock *
map_block (CUmemoryPool self, guint64 offset, gsize size)
{
  gpointer start = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, self->descriptor, offset);
  CugCpuBlock *block;

  if (start == MAP_FAILED)
    return NULL;

  block = cug_cpu_block_new_mapped (self->kind, CUG_CPU_ORIGIN_POOL, self->device, start, size);
  block->pooled.offset = offset;
  return block;
}

CugCpuBlock *
cug_cpu_pool_extend_file (CUmemoryPool self, gsize size)
{
  guint64 offset = self->file_size;
  guint64 end = offset + cug_cpu_round_up (size, sysconf (_SC_PAGESIZE));

  if (ftruncate (self->descriptor, end) != 0)
    return NULL;

  self->file_size = end;
  return map_block (self, offset, size);
}

CUresult
cug_cpu_MemPoolExportToShareableHandle (void *handle,
                                        CUmemoryPool pool,
                                        CUmemAllocationHandleType type,
                                        unsigned long long flags)
{
  int descriptor;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (POOL, pool);
  CUG_CPU_REQUIRE (handle != NULL && flags == 0 &&
                   type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  CUG_CPU_REQUIRE (pool->descriptor >= 0 && !pool->is_imported);

  descriptor = fcntl (pool->descriptor, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0)
    return CUDA_ERROR_OPERATING_SYSTEM;

  *(int *) handle = descriptor;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemPoolImportFromShareableHandle (CUmemoryPool *pool,
                                          void *handle,
                                          CUmemAllocationHandleType type,
                                          unsigned long long flags)
{
  CUmemPoolProps properties = { .allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .handleTypes = type };
  int descriptor = GPOINTER_TO_INT (handle);
  CUresult result;
  Header header;

  CUG_CPU_ENTER (CUG_CPU_CALL_UNSAFE);
  CUG_CPU_REQUIRE (pool != NULL && flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  CUG_CPU_REQUIRE (pread (descriptor, &header, sizeof header, 0) == sizeof header &&
                   memcmp (header.magic, MAGIC, sizeof MAGIC) == 0);

  descriptor = fcntl (descriptor, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0)
    return CUDA_ERROR_OPERATING_SYSTEM;

  properties.location = header.location;
  result = cug_cpu_pool_new (&properties, pool);
  if (result != CUDA_SUCCESS)
    {
      close (descriptor);
      return result;
    }

  (*pool)->descriptor = descriptor;
  (*pool)->is_imported = TRUE;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemPoolExportPointer (CUmemPoolPtrExportData *data, CUdeviceptr address)
{
  CugCpuBlock *block;
  struct stat file;
  Pointer pointer;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);

  block = cug_cpu_block_find (address);
  CUG_CPU_REQUIRE (data != NULL && block != NULL && block->is_allocated &&
                   block->span.start == address);
  CUG_CPU_REQUIRE (block->pool != NULL && !block->pool->is_imported &&
                   fstat (block->pool->descriptor, &file) == 0);

  pointer =
      (Pointer){ .inode = file.st_ino, .offset = block->pooled.offset, .size = block->span.size };
  memset (data, 0, sizeof *data);
  memcpy (data, &pointer, sizeof pointer);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemPoolImportPointer (CUdeviceptr *address, CUmemoryPool pool, CUmemPoolPtrExportData *data)
{
  CugCpuBlock *block;
  struct stat file;
  Pointer pointer;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (POOL, pool);
  CUG_CPU_REQUIRE (address != NULL && data != NULL && pool->is_imported);

  memcpy (&pointer, data, sizeof pointer);
  CUG_CPU_REQUIRE (fstat (pool->descriptor, &file) == 0 && file.st_ino == pointer.inode);
  CUG_CPU_REQUIRE (
      pointer.offset > 0 &&
      cug_cpu_span_contains (&(CugCpuSpan){ .size = file.st_size }, pointer.offset, pointer.size));

  block = map_block (pool, pointer.offset, pointer.size);
  CUG_CPU_REQUIRE (block != NULL);

  block->is_borrowed = TRUE;
  cug_cpu_pool_adopt (pool, block);
  *address = block->span.start;
  cug_cpu_block_unref (block);
  return CUDA_SUCCESS;
}
