/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/streams/cug-cpu-counter-private.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NAME_PREFIX "cug-event-"

/* How long a waiter sleeps before it looks whether the recording process still lives. */
#define PATIENCE_NANOSECONDS 20000000

typedef struct
{
  int recorded;
  int reached;
  int recorder;
} Shared;

/* No descriptor travels with a handle, so the importer opens the exporter's through /proc. The
 * file's name is unique, which tells a stale handle from a live one. */
typedef struct
{
  int process;
  int descriptor;
  char name[48];
} Handle;

G_STATIC_ASSERT (sizeof (Handle) <= sizeof (CUipcEventHandle));

struct _CugCpuCounter
{
  Shared *shared;
  int descriptor; /* -1 if imported */
  Handle handle;
};

static CUresult
map_counter (int descriptor, CugCpuCounter **counter)
{
  Shared *shared = mmap (NULL, sizeof (Shared), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);

  if (shared == MAP_FAILED)
    return CUDA_ERROR_OUT_OF_MEMORY;

  *counter = g_rc_box_new0 (CugCpuCounter);
  (*counter)->shared = shared;
  (*counter)->descriptor = -1;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_counter_new (CugCpuCounter **counter)
{
  g_autofree char *unique = g_uuid_string_random ();
  Handle handle = { .process = getpid () };

  g_snprintf (handle.name, sizeof handle.name, NAME_PREFIX "%s", unique);
  handle.descriptor = memfd_create (handle.name, MFD_CLOEXEC);
  if (handle.descriptor < 0)
    return CUDA_ERROR_OPERATING_SYSTEM;

  if (ftruncate (handle.descriptor, sizeof (Shared)) != 0 ||
      map_counter (handle.descriptor, counter) != CUDA_SUCCESS)
    {
      close (handle.descriptor);
      return CUDA_ERROR_OUT_OF_MEMORY;
    }

  (*counter)->descriptor = handle.descriptor;
  (*counter)->handle = handle;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_counter_export (CugCpuCounter *self, CUipcEventHandle *handle)
{
  CUG_CPU_REQUIRE (self->descriptor >= 0);

  memset (handle, 0, sizeof *handle);
  memcpy (handle, &self->handle, sizeof self->handle);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_counter_import (const CUipcEventHandle *exported, CugCpuCounter **counter)
{
  g_autofree char *path = NULL;
  g_autofree char *target = NULL;
  g_autofree char *expected = NULL;
  CUresult result;
  Handle handle;
  int descriptor;

  memcpy (&handle, exported, sizeof handle);
  CUG_CPU_REQUIRE (handle.name[sizeof handle.name - 1] == '\0' &&
                   g_str_has_prefix (handle.name, NAME_PREFIX));
  if (handle.process == getpid ())
    return CUDA_ERROR_INVALID_CONTEXT;

  path = g_strdup_printf ("/proc/%d/fd/%d", handle.process, handle.descriptor);
  expected = g_strconcat ("/memfd:", handle.name, NULL);
  target = g_file_read_link (path, NULL);
  if (target == NULL || !g_str_has_prefix (target, expected))
    return CUDA_ERROR_INVALID_HANDLE;

  descriptor = open (path, O_RDWR | O_CLOEXEC);
  if (descriptor < 0)
    return CUDA_ERROR_OPERATING_SYSTEM;

  result = map_counter (descriptor, counter);
  close (descriptor);
  return result;
}

static void
counter_clear (gpointer data)
{
  CugCpuCounter *self = data;

  munmap (self->shared, sizeof (Shared));
  if (self->descriptor >= 0)
    close (self->descriptor);
}

void
cug_cpu_counter_unref (CugCpuCounter *self)
{
  g_rc_box_release_full (self, counter_clear);
}

guint
cug_cpu_counter_record (CugCpuCounter *self)
{
  g_atomic_int_set (&self->shared->recorder, getpid ());
  return (guint) g_atomic_int_add (&self->shared->recorded, 1) + 1;
}

guint
cug_cpu_counter_get_latest (CugCpuCounter *self)
{
  return g_atomic_int_get (&self->shared->recorded);
}

/* The numbers wrap around. */
static gboolean
is_before (guint number, guint other)
{
  return (int) (number - other) < 0;
}

void
cug_cpu_counter_reach (CugCpuCounter *self, guint record)
{
  int reached;

  do
    reached = g_atomic_int_get (&self->shared->reached);
  while (is_before (reached, record) &&
         !g_atomic_int_compare_and_exchange (&self->shared->reached, reached, (int) record));

  syscall (SYS_futex, &self->shared->reached, FUTEX_WAKE, G_MAXINT, NULL, NULL, 0);
}

gboolean
cug_cpu_counter_is_reached (CugCpuCounter *self, guint record)
{
  if (!is_before (g_atomic_int_get (&self->shared->reached), record))
    return TRUE;

  /* A process that has ended has no work left. */
  return kill (g_atomic_int_get (&self->shared->recorder), 0) != 0 && errno == ESRCH;
}

void
cug_cpu_counter_wait (CugCpuCounter *self, guint record)
{
  const struct timespec patience = { .tv_nsec = PATIENCE_NANOSECONDS };
  int reached = g_atomic_int_get (&self->shared->reached);

  cug_cpu_unlock ();
  if (is_before (reached, record))
    syscall (SYS_futex, &self->shared->reached, FUTEX_WAIT, reached, &patience, NULL, 0);
  cug_cpu_lock ();
}
