/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Watches allocations by standing in front of the C library's allocator, for the whole process. */

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "bench.h"

static _Thread_local guint64 n_allocations;

guint64
heap_count_allocations (void)
{
  return n_allocations;
}

static struct
{
  gboolean is_on;
  gssize bytes;
  gssize most_bytes;
} peak;

void
heap_begin_peak (void)
{
  __atomic_store_n (&peak.bytes, 0, __ATOMIC_RELAXED);
  __atomic_store_n (&peak.most_bytes, 0, __ATOMIC_RELAXED);
  g_atomic_int_set (&peak.is_on, TRUE);
}

double
heap_end_peak (void)
{
  g_atomic_int_set (&peak.is_on, FALSE);
  return (double) __atomic_load_n (&peak.most_bytes, __ATOMIC_RELAXED);
}

#ifdef WATCH_HEAP

#define EXPORT __attribute__ ((visibility ("default")))

void *real_malloc (size_t size) __asm__("__libc_malloc");
void *real_calloc (size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc (void *block, size_t size) __asm__("__libc_realloc");
void *real_memalign (size_t alignment, size_t size) __asm__("__libc_memalign");
void real_free (void *block) __asm__("__libc_free");

/* @sign is 1 for a block that was just allocated, and -1 for one that is about to be freed. */
static void *
weigh_block (void *block, gssize sign)
{
  gssize bytes;

  if (G_LIKELY (!g_atomic_int_get (&peak.is_on)))
    return block;

  bytes = __atomic_add_fetch (&peak.bytes, sign * (gssize) malloc_usable_size (block),
                              __ATOMIC_RELAXED);
  if (bytes > __atomic_load_n (&peak.most_bytes, __ATOMIC_RELAXED))
    __atomic_store_n (&peak.most_bytes, bytes, __ATOMIC_RELAXED);
  return block;
}

EXPORT void
free (void *ptr)
{
  real_free (weigh_block (ptr, -1));
}

EXPORT void *
malloc (size_t size)
{
  n_allocations++;
  return weigh_block (real_malloc (size), 1);
}

EXPORT void *
calloc (size_t nmemb, size_t size)
{
  n_allocations++;
  return weigh_block (real_calloc (nmemb, size), 1);
}

EXPORT void *
realloc (void *ptr, size_t size)
{
  n_allocations++;
  return weigh_block (real_realloc (weigh_block (ptr, -1), size), 1);
}

EXPORT void *
aligned_alloc (size_t alignment, size_t size)
{
  n_allocations++;
  return weigh_block (real_memalign (alignment, size), 1);
}

EXPORT int
posix_memalign (void **memptr, size_t alignment, size_t size)
{
  n_allocations++;
  *memptr = weigh_block (real_memalign (alignment, size), 1);
  return *memptr != NULL ? 0 : ENOMEM;
}

gboolean
heap_is_watched (void)
{
  guint64 before = n_allocations;
  gpointer (*volatile allocate) (gsize) = g_malloc;

  g_free (allocate (1));
  return *(volatile guint64 *) &n_allocations > before;
}

double
heap_get_bytes_in_use (void)
{
  struct mallinfo2 figures = mallinfo2 ();

  return (double) (figures.uordblks + figures.hblkhd);
}

#else

gboolean
heap_is_watched (void)
{
  return FALSE;
}

double
heap_get_bytes_in_use (void)
{
  return 0;
}

#endif
