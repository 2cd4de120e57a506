/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-function-private.h"

/* How many places a lane can pass before it has to wait for its warp. */
#define CUG_CPU_TRAIL_LENGTH 64

/* The places in the code that a lane has passed since it was last in step with its warp. */
typedef struct
{
  guint64 places[CUG_CPU_TRAIL_LENGTH]; /* a smaller one comes earlier in the program */
  guint length;
  guint n_matched;
  gconstpointer last_read; /* its last volatile access, if that was a read */
  gboolean is_polling;     /* it is about to read that again */
} CugCpuTrail;

/* Keeps the lanes of one warp in the order in which a GPU would run them. */
typedef struct
{
  CugCpuTrail trails[CUG_CPU_WARP_SIZE];
  guint32 waiting;
  guint impatience;
  gboolean has_volatile_access; /* since the last barrier */
} CugCpuLockstep;

/* Starts anew, as at the start of a block and after a barrier. */
void cug_cpu_lockstep_reset (CugCpuLockstep *self);

/* Notes that @lane has come to @code with @depth bytes on its stack. Returns whether its trail is
 * now full, so that it must wait. */
gboolean cug_cpu_lockstep_pass (CugCpuLockstep *self, guint lane, gsize depth, gconstpointer code);

/* Notes the address that @lane is about to read as volatile, or NULL for such a write. */
void cug_cpu_lockstep_note_access (CugCpuLockstep *self, guint lane, gconstpointer read);

void cug_cpu_lockstep_forget_trail (CugCpuLockstep *self, guint lane);

/* Whether its lanes now take turns in no particular order. */
gboolean cug_cpu_lockstep_has_given_up (const CugCpuLockstep *self);

/* Takes the lanes that go next from those that wait. No other lane of the warp can run now. */
guint32 cug_cpu_lockstep_take_next (CugCpuLockstep *self);
