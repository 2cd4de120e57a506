/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Runs the threads of a block on one thread of the host.
 *
 * One fiber runs them in a plain loop. When a thread has to wait, it keeps that fiber, and another
 * fiber takes up the loop at the next thread. So a kernel that never waits needs just one. */

#include "cpu/kernels/cug-cpu-block-private.h"

#include <time.h>

#include "cpu/kernels/cug-cpu-fiber-private.h"

#define MAX_THREADS CUG_CPU_MAX_THREADS_PER_BLOCK
#define LANES CUG_CPU_WARP_SIZE

/* The kernel's timer slack makes a shorter sleep last this long too. */
#define SHORTEST_SLEEP_NS 50000
#define LONGEST_SLEEP_NS 1000000

typedef struct
{
  CugCpuFiber *fiber;
  guint64 value;
  guint64 result;
  guint32 mask;
  guint8 operation;
  guint8 source;
} Thread;

typedef struct
{
  guint32 live;    /* lanes that exist and have not ended */
  guint32 waiting; /* in an exchange that names its lanes */
  guint32 polling; /* in __activemask() */
} Warp;

typedef struct
{
  CugCpuBlock block;
  CugCpuLaunch *launch;
  CUresult result;

  CugCpuFiber *home;
  CugCpuFiber *current;
  GPtrArray *fibers;
  CugCpuFiber *idle[MAX_THREADS];
  guint n_idle;

  guint n_threads;
  guint n_started; /* not counting those of the loop that is running */
  guint n_live;
  gboolean in_loop; /* the current fiber's thread has never waited */
  guint resumed;    /* otherwise, which thread that is */

  guint16 ready[MAX_THREADS]; /* a ring */
  guint ready_head;
  guint ready_tail;

  guint16 at_barrier[MAX_THREADS];
  guint n_at_barrier;
  guint n_true;
  guint barrier_result;
  gboolean barrier_is_for_grid;

  Warp warps[MAX_THREADS / LANES];
  Thread threads[MAX_THREADS];
} Runner;

static void run_fiber (gpointer data);

gint64
cug_cpu_get_time (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return now.tv_sec * G_GINT64_CONSTANT (1000000000) + now.tv_nsec;
}

static void
switch_to (Runner *self, CugCpuFiber *next)
{
  CugCpuFiber *previous = self->current;

  self->current = next;
  if (next != previous)
    cug_cpu_fiber_switch (previous, next);
}

/* Leaves the block for good: its fibers are dropped where they stand. */
G_GNUC_NORETURN static void
abandon (Runner *self, CUresult result)
{
  self->result = result;
  switch_to (self, self->home);
  g_assert_not_reached ();
}

G_GNUC_NORETURN static void
abandon_because (Runner *self, const char *reason)
{
  g_printerr ("%s: block: [%u,%u,%u] %s\n", self->launch->kernel->symbol, self->block.index[0],
              self->block.index[1], self->block.index[2], reason);
  abandon (self, CUDA_ERROR_LAUNCH_FAILED);
}

static void
make_ready (Runner *self, guint thread)
{
  self->ready[self->ready_tail++ % MAX_THREADS] = thread;
}

static void
release_barrier_if_full (Runner *self)
{
  if (self->n_at_barrier == 0 || self->n_at_barrier < self->n_live)
    return;

  if (self->barrier_is_for_grid && !self->launch->synchronize (self->launch))
    abandon (self, CUDA_ERROR_LAUNCH_FAILED);

  for (guint i = 0; i < self->n_at_barrier; i++)
    make_ready (self, self->at_barrier[i]);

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
match_lanes (const Thread *lanes, guint32 group, guint64 value)
{
  guint32 matches = 0;

  for (guint lane = next_lane (group, 0); lane < LANES; lane = next_lane (group, lane + 1))
    matches |= (guint32) (lanes[lane].value == value) << lane;

  return matches;
}

static void
release_lanes (Runner *self, guint warp, guint32 group)
{
  Thread *lanes = &self->threads[warp * LANES];
  guint32 ballot = group & ~match_lanes (lanes, group, 0);

  for (guint lane = next_lane (group, 0); lane < LANES; lane = next_lane (group, lane + 1))
    {
      Thread *thread = &lanes[lane];

      if (thread->operation == CUG_CPU_WARP_SHUFFLE)
        thread->result = lanes[group >> thread->source & 1 ? thread->source : lane].value;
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
release_exchange_if_full (Runner *self, guint warp, guint32 mask)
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
retire (Runner *self, guint first, guint end)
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
take_fiber (Runner *self)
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
start_next_thread (Runner *self)
{
  CugCpuFiber *fiber = take_fiber (self);

  if (fiber == NULL)
    abandon (self, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);

  switch_to (self, fiber);
}

static void
run_others (Runner *self)
{
  if (G_UNLIKELY (self->ready_head == self->ready_tail))
    {
      if (self->n_started < self->n_threads)
        {
          start_next_thread (self);
          return;
        }

      /* Every lane that can reach an __activemask() has now done so. */
      for (guint warp = 0; warp * LANES < self->n_threads; warp++)
        release_lanes (self, warp, self->warps[warp].polling);

      if (self->ready_head == self->ready_tail)
        abandon_because (self, "Deadlock: its threads wait for each other in different places.");
    }

  self->resumed = self->ready[self->ready_head++ % MAX_THREADS];
  switch_to (self, self->threads[self->resumed].fiber);
}

static void
run_fiber (gpointer data)
{
  Runner *self = data;

  while (TRUE)
    {
      guint first = self->n_started;

      self->in_loop = TRUE;
      self->launch->kernel->entry (&self->block, first);

      if (!self->in_loop)
        retire (self, self->resumed, self->resumed + 1);
      else if (first > 0)
        retire (self, first, self->n_started = self->n_threads);
      else
        self->n_live = 0;

      self->in_loop = FALSE;
      self->idle[self->n_idle++] = self->current;
      if (self->n_live > 0)
        run_others (self);
      else
        switch_to (self, self->home);
    }
}

/* Gives the current fiber to @thread, which is about to wait. */
static void
leave_loop (Runner *self, guint thread)
{
  guint first = self->n_started;

  if (!self->in_loop)
    return;

  if (first == 0)
    for (guint warp = 0; warp * LANES < self->n_threads; warp++)
      self->warps[warp] = (Warp){ .live = lanes_below (warp, self->n_threads) };

  self->in_loop = FALSE;
  self->n_started = thread + 1;
  self->threads[thread].fiber = self->current;
  retire (self, first, thread);
}

static unsigned
block_barrier (CugCpuBlock *block, unsigned thread, int predicate, int whole_grid)
{
  Runner *self = (Runner *) block;

  if (whole_grid && !block->cooperative)
    abandon_because (self, "Only a cooperative launch can synchronize its grid.");

  leave_loop (self, thread);
  self->at_barrier[self->n_at_barrier++] = thread;
  self->n_true += predicate;
  self->barrier_is_for_grid = whole_grid;
  release_barrier_if_full (self);
  run_others (self);
  return self->barrier_result;
}

static unsigned long
block_exchange (CugCpuBlock *block,
                unsigned rank,
                CugCpuWarpOperation operation,
                unsigned mask,
                unsigned long value,
                unsigned source)
{
  Runner *self = (Runner *) block;
  Thread *thread = &self->threads[rank];
  guint32 lane = 1u << rank % LANES;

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

  run_others (self);
  return thread->result;
}

static void
block_sleep (CugCpuBlock *block, unsigned thread, unsigned nanoseconds)
{
  Runner *self = (Runner *) block;
  gint64 end = cug_cpu_get_time () + MIN (nanoseconds, LONGEST_SLEEP_NS);
  gint64 left;

  /* The others go first: this thread may be polling for one of them, and their sleeps overlap. */
  leave_loop (self, thread);
  make_ready (self, thread);
  if (self->n_started < self->n_threads)
    start_next_thread (self);
  else
    run_others (self);

  while ((left = end - cug_cpu_get_time ()) > 0)
    if (left >= SHORTEST_SLEEP_NS)
      g_usleep (left / 1000);
    else
      g_thread_yield ();
}

static void
block_fail (CugCpuBlock *block, int is_assertion)
{
  abandon ((Runner *) block, is_assertion ? CUDA_ERROR_ASSERT : CUDA_ERROR_LAUNCH_FAILED);
}

static void
free_runner (gpointer data)
{
  Runner *self = data;

  g_ptr_array_unref (self->fibers);
  cug_cpu_fiber_free (self->home);
  g_free (self);
}

static GPrivate thread_runner = G_PRIVATE_INIT (free_runner);

static Runner *
get_runner (void)
{
  Runner *self = g_private_get (&thread_runner);

  if (self != NULL)
    return self;

  self = g_new0 (Runner, 1);
  self->block.barrier = block_barrier;
  self->block.exchange = block_exchange;
  self->block.sleep = block_sleep;
  self->block.fail = block_fail;
  self->block.get_time = cug_cpu_get_time;
  self->home = self->current = cug_cpu_fiber_new_for_thread ();
  self->fibers = g_ptr_array_new_with_free_func ((GDestroyNotify) cug_cpu_fiber_free);
  g_private_set (&thread_runner, self);
  return self;
}

CUresult
cug_cpu_run_blocks (CugCpuLaunch *launch, guint64 first, guint64 count)
{
  Runner *self = get_runner ();
  const CugCpuShape *shape = &launch->shape;
  CugCpuBlock *block = &self->block;

  self->launch = launch;
  self->n_threads = shape->block[0] * shape->block[1] * shape->block[2];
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

      self->n_started = 0;
      self->n_live = self->n_threads;
      switch_to (self, fiber);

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
