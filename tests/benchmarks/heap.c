/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Counts allocations by standing in front of the C library's allocator, for the whole process. */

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

#ifdef WATCH_HEAP

#define EXPORT __attribute__ ((visibility ("default")))

void *real_malloc (size_t size) __asm__("__libc_malloc");
void *real_calloc (size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc (void *block, size_t size) __asm__("__libc_realloc");
void *real_memalign (size_t alignment, size_t size) __asm__("__libc_memalign");

EXPORT void *
malloc (size_t size)
{
  n_allocations++;
  return real_malloc (size);
}

EXPORT void *
calloc (size_t nmemb, size_t size)
{
  n_allocations++;
  return real_calloc (nmemb, size);
}

EXPORT void *
realloc (void *ptr, size_t size)
{
  n_allocations++;
  return real_realloc (ptr, size);
}

EXPORT void *
aligned_alloc (size_t alignment, size_t size)
{
  n_allocations++;
  return real_memalign (alignment, size);
}

EXPORT int
posix_memalign (void **memptr, size_t alignment, size_t size)
{
  n_allocations++;
  return (*memptr = real_memalign (alignment, size)) != NULL ? 0 : ENOMEM;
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
