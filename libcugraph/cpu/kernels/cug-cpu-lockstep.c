/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A warp on a GPU runs one instruction for all its lanes, and lanes that a branch has parted meet
 * again after it. The same order comes from always running the lanes that are earliest in the code,
 * with those in a called function first.
 *
 * A switch at every branch would be slow. So a lane runs ahead to its next access that other lanes
 * can see, and leaves a trail. The trails are then replayed in that order, until one runs out. */

#include "cpu/kernels/cug-cpu-lockstep-private.h"

#define LANES CUG_CPU_WARP_SIZE

/* Lanes that run may be waiting for one that is passed over, as at a lock. After this many turns the
 * warp gives up its order until the next barrier, as a GPU's does. Polling counts for many turns. */
#define PATIENCE 65536
#define COST_OF_POLLING 256

#define CODE_BITS 40

void
cug_cpu_lockstep_forget_trail (CugCpuLockstep *self, guint lane)
{
  self->trails[lane].length = 0;
  self->trails[lane].n_matched = 0;
}

void
cug_cpu_lockstep_reset (CugCpuLockstep *self)
{
  self->waiting = 0;
  self->impatience = 0;
  self->has_volatile_access = FALSE;
  for (guint lane = 0; lane < LANES; lane++)
    {
      cug_cpu_lockstep_forget_trail (self, lane);
      cug_cpu_lockstep_note_access (self, lane, NULL);
    }
}

gboolean
cug_cpu_lockstep_pass (CugCpuLockstep *self, guint lane, gsize depth, gconstpointer code)
{
  const guint64 code_mask = ((guint64) 1 << CODE_BITS) - 1;
  CugCpuTrail *trail = &self->trails[lane];

  trail->places[trail->length++] = ~(guint64) depth << CODE_BITS | ((guintptr) code & code_mask);
  return trail->length == CUG_CPU_TRAIL_LENGTH;
}

void
cug_cpu_lockstep_note_access (CugCpuLockstep *self, guint lane, gconstpointer read)
{
  CugCpuTrail *trail = &self->trails[lane];

  trail->is_polling = read != NULL && read == trail->last_read;
  trail->last_read = read;
}

/* The waiting lanes whose next place is the earliest. */
static guint32
find_earliest (const CugCpuLockstep *self)
{
  guint64 earliest = G_MAXUINT64;
  guint32 lanes = 0;

  for (guint32 rest = self->waiting; rest != 0; rest &= rest - 1)
    {
      const CugCpuTrail *trail = &self->trails[__builtin_ctz (rest)];
      guint64 place = trail->places[trail->n_matched];

      if (place < earliest)
        lanes = 0;
      if (place <= earliest)
        lanes |= rest & -rest;
      earliest = MIN (earliest, place);
    }

  return lanes;
}

gboolean
cug_cpu_lockstep_has_given_up (const CugCpuLockstep *self)
{
  return self->impatience >= PATIENCE;
}

guint32
cug_cpu_lockstep_take_next (CugCpuLockstep *self)
{
  guint32 next = cug_cpu_lockstep_has_given_up (self) ? self->waiting : 0;
  guint cost = 1;

  while (next == 0)
    for (guint32 rest = find_earliest (self); rest != 0; rest &= rest - 1)
      {
        CugCpuTrail *trail = &self->trails[__builtin_ctz (rest)];

        if (++trail->n_matched == trail->length)
          next |= rest & -rest;
      }

  for (guint32 rest = next; rest != 0; rest &= rest - 1)
    {
      guint lane = __builtin_ctz (rest);

      if (self->trails[lane].is_polling)
        cost = COST_OF_POLLING;
      self->trails[lane].is_polling = FALSE;
      cug_cpu_lockstep_forget_trail (self, lane);
    }

  self->waiting &= ~next;
  if (!cug_cpu_lockstep_has_given_up (self))
    self->impatience = self->waiting != 0 ? self->impatience + cost : 0;

  return next;
}
