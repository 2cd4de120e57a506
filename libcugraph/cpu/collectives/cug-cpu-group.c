/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How ranks find each other, and how they leave. */

#include "cpu/collectives/cug-cpu-group-private.h"

#include <unistd.h>

typedef struct
{
  guint64 serial;
  gint64 epoch; /* tells apart processes that have the same number */
  pid_t process;
} Id;

G_STATIC_ASSERT (sizeof (Id) <= sizeof (CugNcclId));

static gint64 epoch;
static GHashTable *open_groups; /* by the serial of their id */
static GHashTable *live_ranks;
static _Thread_local char last_error[256];

CugNcclResult
cug_cpu_nccl_fail (CugNcclResult result, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_vsnprintf (last_error, sizeof last_error, format, arguments);
  va_end (arguments);
  return result;
}

const char *
cug_cpu_nccl_get_last_error (CugNcclComm handle)
{
  return last_error;
}

CugCpuGroup *
cug_cpu_group_ref (CugCpuGroup *self)
{
  return g_rc_box_acquire (self);
}

static void
clear_group (gpointer data)
{
  CugCpuGroup *self = data;

  g_free (self->failure);
  pthread_cond_destroy (&self->changed.condition);
}

void
cug_cpu_group_unref (CugCpuGroup *self)
{
  g_rc_box_release_full (self, clear_group);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugCpuGroup, cug_cpu_group_unref)

void
cug_cpu_group_generate_id (CugNcclId *id)
{
  CugCpuGroup *group = g_rc_box_new0 (CugCpuGroup);
  Id contents;

  if (open_groups == NULL)
    {
      epoch = g_get_real_time ();
      open_groups = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free,
                                           (GDestroyNotify) cug_cpu_group_unref);
      live_ranks = g_hash_table_new (NULL, NULL);
    }

  memset (&contents, 0, sizeof contents);
  contents.serial = cug_cpu_next_id ();
  contents.epoch = epoch;
  contents.process = getpid ();
  memset (id, 0, sizeof *id);
  memcpy (id, &contents, sizeof contents);

  group->changed = CUG_CPU_SIGNAL_INIT;
  g_hash_table_insert (open_groups, g_memdup2 (&contents.serial, sizeof contents.serial), group);
}

/* Why a rank cannot join those that have come, or NULL. */
static char *
find_conflict (const CugCpuGroup *self, int size, int number, CUdevice device)
{
  if (self->n_joined > 0 && size != self->size)
    return g_strdup_printf ("The ranks disagree on the size: one gave %d, and rank %d gave %d",
                            self->size, number, size);
  if (self->ranks[number].group != NULL)
    return g_strdup_printf ("Rank %d came twice: give each device a rank of its own", number);

  for (int i = 0; i < size; i++)
    if (self->ranks[i].group != NULL && self->ranks[i].device == device)
      return g_strdup_printf ("Ranks %d and %d are both on device %d: give each rank a device of "
                              "its own",
                              MIN (i, number), MAX (i, number), device);

  return NULL;
}

static void
admit_rank (CugCpuGroup *self, int size, int number, CUdevice device)
{
  self->failure = find_conflict (self, size, number, device);
  if (self->failure == NULL)
    {
      self->ranks[number] = (CugCpuRank){ .group = self, .number = number, .device = device };
      self->size = size;
      self->n_joined++;
    }

  cug_cpu_signal_emit (&self->changed);
}

static gboolean
is_open (const CugCpuGroup *self)
{
  return self->failure == NULL && self->n_joined < self->size;
}

/* A conflict fails the ranks that wait, too. */
CugNcclResult
cug_cpu_group_join (const CugNcclId *id, int size, int number, CugNcclComm *handle)
{
  CUcontext context = cug_cpu_context_get_current ();
  g_autoptr (CugCpuGroup) self = NULL;
  Id contents;

  memcpy (&contents, id, sizeof contents);
  if (open_groups == NULL || contents.epoch != epoch || contents.process != getpid ())
    return cug_cpu_nccl_fail (
        CUG_NCCL_INVALID_ARGUMENT,
        "The id is from another process, but the CPU device's ranks are "
        "devices of one process: set CUG_CPU_DEVICES, and join them all there");
  if (number < 0 || number >= size || size > CUG_CPU_MAX_DEVICES)
    return cug_cpu_nccl_fail (CUG_NCCL_INVALID_ARGUMENT,
                              "There is no rank %d among %d: the CPU device has at most %d ranks",
                              number, size, CUG_CPU_MAX_DEVICES);
  if (context == NULL)
    return cug_cpu_nccl_fail (CUG_NCCL_INVALID_USAGE, "No context is current");
  if (!g_hash_table_contains (open_groups, &contents.serial))
    return cug_cpu_nccl_fail (CUG_NCCL_INVALID_USAGE,
                              "The id has been used: generate one for each communicator");

  self = cug_cpu_group_ref (g_hash_table_lookup (open_groups, &contents.serial));
  admit_rank (self, size, number, context->device);
  if (!is_open (self))
    g_hash_table_remove (open_groups, &contents.serial);

  while (is_open (self))
    cug_cpu_signal_wait (&self->changed);
  if (self->failure != NULL)
    return cug_cpu_nccl_fail (CUG_NCCL_INVALID_USAGE, "%s", self->failure);

  *handle = (CugNcclComm) &cug_cpu_group_ref (self)->ranks[number];
  g_hash_table_add (live_ranks, *handle);
  return CUG_NCCL_SUCCESS;
}

CugCpuRank *
cug_cpu_rank_find (CugNcclComm handle)
{
  CugCpuRank *self = live_ranks != NULL ? g_hash_table_lookup (live_ranks, handle) : NULL;

  if (self == NULL)
    cug_cpu_nccl_fail (CUG_NCCL_INVALID_ARGUMENT,
                       "The handle is not that of a live communicator of the CPU device");
  return self;
}

void
cug_cpu_rank_leave (CugCpuRank *self)
{
  CugCpuGroup *group = self->group;

  g_hash_table_remove (live_ranks, self);
  self->has_left = TRUE;
  cug_cpu_signal_emit (&group->changed);

  while (self->visit != NULL)
    cug_cpu_signal_wait (&group->changed);
  cug_cpu_group_unref (group);
}
