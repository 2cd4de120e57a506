/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Runs the threads of a block on one thread of the host.
 *
 * One fiber runs them in a plain loop. When a thread has to wait, it keeps that fiber, and another
 * fiber takes up the loop at the next thread. So a kernel that never waits needs just one. */

#include "cpu/kernels/cug-cpu-runner-private.h"

#include <locale.h>

#include "cpu/cug-cpu-clock-private.h"
#include "cpu/kernels/cug-cpu-watch-private.h"

#define MAX_THREADS CUG_CPU_MAX_THREADS_PER_BLOCK
#define LANES CUG_CPU_WARP_SIZE

/* Linux's timer slack makes a shorter sleep last this long too. */
#define SHORTEST_SLEEP_NS 50000
#define LONGEST_SLEEP_NS 1000000

static void run_fiber (gpointer data);

static void
switch_to_fiber (CugCpuRunner *self, CugCpuFiber *next)
{
  CugCpuFiber *previous = self->current;

  self->current = next;
  if (next != previous)
    cug_cpu_fiber_switch (previous, next);
}

void
cug_cpu_runner_abandon (CugCpuRunner *self, CUresult result)
{
  self->result = result;
  switch_to_fiber (self, self->home);
  g_assert_not_reached ();
}

G_GNUC_NORETURN static void
abandon_because (CugCpuRunner *self, const char *reason)
{
  g_printerr ("%s: block: [%u,%u,%u] %s\n", self->launch->kernel->symbol, self->block.index[0],
              self->block.index[1], self->block.index[2], reason);
  cug_cpu_runner_abandon (self, CUDA_ERROR_LAUNCH_FAILED);
}

static void
make_ready (CugCpuRunner *self, guint thread)
{
  self->ready[self->ready_tail++ % MAX_THREADS] = thread;
}

static void
reset_locksteps (CugCpuRunner *self)
{
  for (guint warp = 0; warp * LANES < self->n_threads; warp++)
    cug_cpu_lockstep_reset (&self->locksteps[warp]);
}

static void
release_barrier_if_full (CugCpuRunner *self)
{
  if (self->n_at_barrier == 0 || self->n_at_barrier < self->n_live)
    return;

  if (self->barrier_is_for_grid && !self->launch->synchronize (self->launch))
    cug_cpu_runner_abandon (self, CUDA_ERROR_LAUNCH_FAILED);

  for (guint i = 0; i < self->n_at_barrier; i++)
    make_ready (self, self->at_barrier[i]);

  if (self->uses_locksteps)
    reset_locksteps (self);

  self->barrier_result = self->n_true;
  self->n_at_barrier = self->n_true = 0;
}

/* The first lane of @mask from @lane on, or LANES. */
static guint
next_lane (guint64 mask, guint lane)
{
  return lane + __builtin_ctzll ((mask | 1ull << LANES) >> lane);
}

static guint32
match_lanes (const CugCpuThread *lanes, guint32 group, guint64 value)
{
  guint32 matches = 0;

  for (guint lane = next_lane (group, 0); lane < LANES; lane = next_lane (group, lane + 1))
    matches |= (guint32) (lanes[lane].value == value) << lane;

  return matches;
}

/* CUDA leaves the value of a lane that takes no part undefined. A GPU gives 0 if that lane is not
 * running, and otherwise its value, which is not to be had here. */
static guint64
read_shuffle_source (CugCpuRunner *self, guint warp, guint lane, guint32 group)
{
  const CugCpuThread *lanes = &self->threads[warp * LANES];
  guint source = lanes[lane].source;

  if (G_LIKELY (group >> source & 1))
    return lanes[source].value;

  if (self->is_strict && !(lanes[lane].mask >> source & 1))
    cug_cpu_watch_report (self, warp * LANES + lane,
                          "shuffles from a lane that its mask leaves out");
  return 0;
}

static void
release_lanes (CugCpuRunner *self, guint warp, guint32 group)
{
  CugCpuThread *lanes = &self->threads[warp * LANES];
  guint32 ballot = group & ~match_lanes (lanes, group, 0);

  for (guint lane = next_lane (group, 0); lane < LANES; lane = next_lane (group, lane + 1))
    {
      CugCpuThread *thread = &lanes[lane];

      if (thread->operation == CUG_CPU_WARP_SHUFFLE)
        thread->result = read_shuffle_source (self, warp, lane, group);
      else if (thread->operation == CUG_CPU_WARP_BALLOT)
        thread->result = ballot;
      else
        thread->result = match_lanes (lanes, group, thread->value);

      make_ready (self, warp * LANES + lane);
    }

  self->warps[warp].waiting &= ~group;
  self->warps[warp].polling &= ~group;
}

static void
release_exchange_if_full (CugCpuRunner *self, guint warp, guint32 mask)
{
  guint32 live = self->warps[warp].live;
  guint32 group = mask & live;

  if ((group & ~self->warps[warp].waiting) != 0)
    return;

  /* Some of these lanes may still be in an earlier exchange, with others. */
  for (guint lane = next_lane (group, 0); lane < LANES; lane = next_lane (group, lane + 1))
    if ((self->threads[warp * LANES + lane].mask & live) != group)
      return;

  release_lanes (self, warp, group);
}

/* The lanes of @warp whose threads are below @end. */
static guint32
lanes_below (guint warp, guint end)
{
  guint count = end - MIN (end, warp * LANES);

  return count >= LANES ? G_MAXUINT32 : (1u << count) - 1;
}

/* As on a GPU, nobody waits for a thread that has ended. */
static void
retire_threads (CugCpuRunner *self, guint first, guint end)
{
  if (first == end)
    return;

  self->n_live -= end - first;
  for (guint warp = first / LANES; warp * LANES < end; warp++)
    {
      const guint32 *waiting = &self->warps[warp].waiting;

      self->warps[warp].live &= ~lanes_below (warp, end) | lanes_below (warp, first);
      for (guint lane = next_lane (*waiting, 0); lane < LANES;
           lane = next_lane (*waiting, lane + 1))
        release_exchange_if_full (self, warp, self->threads[warp * LANES + lane].mask);
    }

  release_barrier_if_full (self);
}

static CugCpuFiber *
take_fiber (CugCpuRunner *self)
{
  CugCpuFiber *fiber;

  if (self->n_idle > 0)
    return self->idle[--self->n_idle];

  fiber = cug_cpu_fiber_new (run_fiber, self);
  if (fiber != NULL)
    g_ptr_array_add (self->fibers, fiber);
  return fiber;
}

static void
start_next_thread (CugCpuRunner *self)
{
  CugCpuFiber *fiber = take_fiber (self);

  if (fiber == NULL)
    cug_cpu_runner_abandon (self, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);

  switch_to_fiber (self, fiber);
}

/* No thread can run, so each lane that can reach a step or an __activemask() has done so. */
static void
release_warp (CugCpuRunner *self, guint warp)
{
  guint32 next;

  if (!self->uses_locksteps || self->locksteps[warp].waiting == 0)
    {
      release_lanes (self, warp, self->warps[warp].polling);
      return;
    }

  next = cug_cpu_lockstep_take_next (&self->locksteps[warp]);
  for (guint lane = next_lane (next, 0); lane < LANES; lane = next_lane (next, lane + 1))
    make_ready (self, warp * LANES + lane);

  if (cug_cpu_lockstep_has_given_up (&self->locksteps[warp]))
    release_lanes (self, warp, self->warps[warp].polling);
}

static void
run_other_threads (CugCpuRunner *self)
{
  if (G_UNLIKELY (self->ready_head == self->ready_tail))
    {
      if (self->n_started < self->n_threads)
        {
          start_next_thread (self);
          return;
        }

      for (guint warp = 0; warp * LANES < self->n_threads; warp++)
        release_warp (self, warp);

      if (self->ready_head == self->ready_tail)
        abandon_because (self, "Deadlock: its threads wait for each other in different places.");
    }

  self->resumed = self->ready[self->ready_head++ % MAX_THREADS];
  switch_to_fiber (self, self->threads[self->resumed].fiber);
}

static void
run_fiber (gpointer data)
{
  CugCpuRunner *self = data;

  while (TRUE)
    {
      guint first = self->n_started;

      self->in_loop = TRUE;
      self->launch->kernel->entry (&self->block, first);

      if (!self->in_loop)
        {
          retire_threads (self, self->resumed, self->resumed + 1);
        }
      else if (first > 0)
        {
          self->n_started = self->n_threads;
          retire_threads (self, first, self->n_threads);
        }
      else
        {
          self->n_live = 0;
        }

      self->in_loop = FALSE;
      self->idle[self->n_idle++] = self->current;
      if (self->n_live > 0)
        run_other_threads (self);
      else
        switch_to_fiber (self, self->home);
    }
}

/* Gives the current fiber to @thread, which is about to wait. */
static void
leave_loop (CugCpuRunner *self, guint thread)
{
  guint first = self->n_started;

  if (!self->in_loop)
    return;

  if (first == 0)
    for (guint warp = 0; warp * LANES < self->n_threads; warp++)
      self->warps[warp] = (CugCpuWarp){ .live = lanes_below (warp, self->n_threads) };

  self->in_loop = FALSE;
  self->n_started = thread + 1;
  self->threads[thread].fiber = self->current;
  retire_threads (self, first, thread);
}

void
cug_cpu_runner_wait_for_warp (CugCpuRunner *self, guint thread)
{
  leave_loop (self, thread);
  self->locksteps[thread / LANES].waiting |= 1u << thread % LANES;
  run_other_threads (self);
}

static unsigned
block_barrier (CugCpuThreadBlock *block, unsigned thread, int predicate, int whole_grid)
{
  CugCpuRunner *self = (CugCpuRunner *) block;

  if (whole_grid && !block->cooperative)
    abandon_because (self, "Only a cooperative launch can synchronize its grid.");

  leave_loop (self, thread);
  self->at_barrier[self->n_at_barrier++] = thread;
  self->n_true += predicate;
  self->barrier_is_for_grid = whole_grid;
  release_barrier_if_full (self);
  run_other_threads (self);
  return self->barrier_result;
}

static unsigned long
block_exchange (CugCpuThreadBlock *block,
                unsigned rank,
                CugCpuWarpOperation operation,
                unsigned mask,
                unsigned long value,
                unsigned source)
{
  CugCpuRunner *self = (CugCpuRunner *) block;
  CugCpuThread *thread = &self->threads[rank];
  guint32 lane = 1u << rank % LANES;

  if (self->is_strict && operation != CUG_CPU_WARP_ACTIVE && (mask & lane) == 0)
    cug_cpu_watch_report (self, rank,
                          "calls a function of its warp with a mask that leaves it out");
  if (self->uses_locksteps)
    cug_cpu_lockstep_forget_trail (&self->locksteps[rank / LANES], rank % LANES);

  leave_loop (self, rank);
  thread->operation = operation;
  thread->mask = mask | lane;
  thread->value = value;
  thread->source = source % LANES;

  if (operation == CUG_CPU_WARP_ACTIVE)
    {
      self->warps[rank / LANES].polling |= lane;
    }
  else
    {
      self->warps[rank / LANES].waiting |= lane;
      release_exchange_if_full (self, rank / LANES, thread->mask);
    }

  run_other_threads (self);
  return thread->result;
}

static void
block_sleep (CugCpuThreadBlock *block, unsigned thread, unsigned nanoseconds)
{
  CugCpuRunner *self = (CugCpuRunner *) block;
  gint64 end = cug_cpu_get_time () + MIN (nanoseconds, LONGEST_SLEEP_NS);

  /* The others go first: this thread may be polling for one of them, and their sleeps overlap. */
  leave_loop (self, thread);
  make_ready (self, thread);
  if (self->n_started < self->n_threads)
    start_next_thread (self);
  else
    run_other_threads (self);

  for (gint64 left = end - cug_cpu_get_time (); left > 0; left = end - cug_cpu_get_time ())
    if (left >= SHORTEST_SLEEP_NS)
      g_usleep (left / 1000);
    else
      g_thread_yield ();
}

static void
block_fail (CugCpuThreadBlock *block, unsigned thread, int is_assertion)
{
  CugCpuRunner *self = (CugCpuRunner *) block;

  if (self->is_strict && !is_assertion)
    g_printerr ("%s: block: [%u,%u,%u], thread: [%u,%u,%u] Trap.\n", self->launch->kernel->symbol,
                block->index[0], block->index[1], block->index[2], thread % block->size[0],
                thread / block->size[0] % block->size[1], thread / block->size[0] / block->size[1]);

  cug_cpu_runner_abandon (self, is_assertion ? CUDA_ERROR_ASSERT : CUDA_ERROR_LAUNCH_FAILED);
}

static void
block_refuse (CugCpuThreadBlock *block, const char *reason)
{
  abandon_because ((CugCpuRunner *) block, reason);
}

static void
free_runner (gpointer data)
{
  CugCpuRunner *self = data;

  g_ptr_array_unref (self->fibers);
  cug_cpu_fiber_free (self->home);
  g_free (self->locksteps);
  g_free (self);
}

static GPrivate thread_runner = G_PRIVATE_INIT (free_runner);

static CugCpuRunner *
get_runner (void)
{
  CugCpuRunner *self = g_private_get (&thread_runner);

  if (self != NULL)
    return self;

  self = g_new0 (CugCpuRunner, 1);
  self->block.barrier = block_barrier;
  self->block.exchange = block_exchange;
  self->block.sleep = block_sleep;
  self->block.notify = cug_cpu_watch_notify;
  self->block.fail = block_fail;
  self->block.refuse = block_refuse;
  self->block.get_time = cug_cpu_get_time;
  self->home = self->current = cug_cpu_fiber_new_for_thread ();
  self->fibers = g_ptr_array_new_with_free_func ((GDestroyNotify) cug_cpu_fiber_free);
  g_private_set (&thread_runner, self);
  return self;
}

static void
log_report (CugCpuRunner *self)
{
  g_autofree char *report = g_steal_pointer (&self->report);

  g_critical ("%s", report);
}

static CUresult
run_blocks (CugCpuLaunch *launch, guint64 first, guint64 count)
{
  CugCpuRunner *self = get_runner ();
  const CugCpuShape *shape = &launch->shape;
  CugCpuThreadBlock *block = &self->block;

  self->launch = launch;
  self->n_threads = shape->block[0] * shape->block[1] * shape->block[2];
  self->is_strict = launch->is_strict;
  self->uses_locksteps = launch->kernel->runs_in_step;
  if (self->uses_locksteps && self->locksteps == NULL)
    self->locksteps = g_new (CugCpuLockstep, CUG_CPU_MAX_WARPS);
  if (self->is_strict || self->uses_locksteps)
    self->checker = (CugCpuChecker){ .launch = launch };

  block->cooperative = shape->cooperative;
  block->parameters = launch->parameters;
  block->set_conditional = launch->set_conditional;
  for (int axis = 0; axis < 3; axis++)
    {
      block->grid[axis] = shape->grid[axis];
      block->size[axis] = shape->block[axis];
      block->index[axis] = first % shape->grid[axis];
      first /= shape->grid[axis];
    }

  for (; count > 0; count--)
    {
      CugCpuFiber *fiber = take_fiber (self);
      CUresult result;

      if (fiber == NULL)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;

      if (self->uses_locksteps)
        reset_locksteps (self);

      self->n_started = 0;
      self->n_live = self->n_threads;
      switch_to_fiber (self, fiber);

      if (self->report != NULL)
        log_report (self);

      result = self->result;
      if (result != CUDA_SUCCESS)
        {
          g_private_replace (&thread_runner, NULL);
          return result;
        }

      for (int axis = 0; axis < 3 && ++block->index[axis] == block->grid[axis]; axis++)
        block->index[axis] = 0;
    }

  return CUDA_SUCCESS;
}

static gpointer
create_c_locale (gpointer unused)
{
  return newlocale (LC_ALL_MASK, "C", (locale_t) 0);
}

CUresult
cug_cpu_run_blocks (CugCpuLaunch *launch, guint64 first, guint64 count)
{
  static GOnce c_locale = G_ONCE_INIT;
  locale_t previous;
  CUresult result;

  if (!launch->prints)
    return run_blocks (launch, first, count);

  /* A kernel prints a decimal point whatever the host's locale is. */
  previous = uselocale (g_once (&c_locale, create_c_locale, NULL));
  result = run_blocks (launch, first, count);
  uselocale (previous);
  return result;
}
