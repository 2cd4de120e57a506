/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Spreads the blocks of a launch over the cores. The calling thread runs blocks itself and only
 * invites others to help, so a kernel that holds every helper delays no other stream's. */

#include "cpu/kernels/cug-cpu-grid-private.h"

#include <stdatomic.h>
#include <stdio.h>

#include "cpu/cug-cpu-clock-private.h"
#include "cpu/kernels/cug-cpu-module-private.h"
#include "cpu/kernels/cug-cpu-runner-private.h"

/* With less work left than this, a helper would wake up too late to be of use. */
#define WORTH_SHARING_NS 100000

/* How much work a thread takes at a time. */
#define BATCH_NS 20000

typedef struct
{
  CugCpuLaunch launch;
  guint64 n_blocks;
  _Atomic guint64 next_block;
  _Atomic guint64 n_unfinished;
  _Atomic CUresult result;
  _Atomic int block_time;
  _Atomic int references;

  GMutex mutex;
  GCond changed;
  _Atomic guint64 n_synchronizing;
  _Atomic guint generation;
} Grid;

guint
cug_cpu_get_multiprocessor_count (void)
{
  static gsize count;

  if (g_once_init_enter (&count))
    g_once_init_leave (&count, g_get_num_processors ());

  return count;
}

static void
unref_grid (Grid *self)
{
  if (--self->references > 0)
    return;

  g_mutex_clear (&self->mutex);
  g_cond_clear (&self->changed);
  g_free (self);
}

static gboolean
synchronize_grid (CugCpuLaunch *launch)
{
  Grid *self = (Grid *) launch;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->mutex);
  guint generation = self->generation;

  self->n_synchronizing++;
  while (self->generation == generation && self->result == CUDA_SUCCESS)
    {
      if (self->n_synchronizing < self->n_unfinished)
        {
          g_cond_wait (&self->changed, &self->mutex);
          continue;
        }

      self->n_synchronizing = 0;
      self->generation++;
      g_cond_broadcast (&self->changed);
    }

  return self->result == CUDA_SUCCESS;
}

/* Takes up to @count blocks that nobody has started, and tells how many it got. Blocks start in
 * order, as kernels that wait for an earlier block expect. */
static guint64
claim_blocks (Grid *self, guint64 count, guint64 *first)
{
  *first = atomic_fetch_add (&self->next_block, count);
  return *first < self->n_blocks ? MIN (count, self->n_blocks - *first) : 0;
}

static void
finish_blocks (Grid *self, guint64 count, CUresult result)
{
  guint64 first;

  if (result != CUDA_SUCCESS)
    {
      g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->mutex);

      if (self->result == CUDA_SUCCESS)
        {
          self->result = result;
          count += claim_blocks (self, self->n_blocks, &first);
        }
    }

  if (atomic_fetch_sub (&self->n_unfinished, count) == count || self->launch.shape.cooperative)
    {
      g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->mutex);

      g_cond_broadcast (&self->changed);
    }
}

static guint64
count_unclaimed (Grid *self)
{
  guint64 next = self->next_block;

  return self->n_blocks - MIN (next, self->n_blocks);
}

/* Runs about twice as many blocks as last time, up to a batch. FALSE when none is left. */
static gboolean
run_batch (Grid *self, guint64 *count)
{
  guint64 share = count_unclaimed (self) / (2 * cug_cpu_get_multiprocessor_count ());
  guint64 limit = MIN (share, (guint64) BATCH_NS / MAX (self->block_time, 1));
  gint64 start = cug_cpu_get_time ();
  guint64 first;
  CUresult result;

  *count = self->launch.shape.cooperative ? 1 : MAX (MIN (2 * *count, limit), 1);
  *count = claim_blocks (self, *count, &first);
  if (*count == 0)
    return FALSE;

  result = cug_cpu_run_blocks (&self->launch, first, *count);
  self->block_time = CLAMP ((cug_cpu_get_time () - start) / (gint64) *count, 1, G_MAXINT);
  finish_blocks (self, *count, result);
  return TRUE;
}

static void
help_with_grid (gpointer data, gpointer unused)
{
  guint64 count = 0;

  while (run_batch (data, &count))
    ;
  unref_grid (data);
}

static gpointer
create_helper_pool (gpointer max_threads)
{
  return g_thread_pool_new (help_with_grid, NULL, GPOINTER_TO_INT (max_threads), FALSE, NULL);
}

static gboolean
invite_helper (Grid *self, GThreadPool *pool)
{
  g_autoptr (GError) error = NULL;

  /* The grid is queued even if no thread could be made for it. */
  self->references++;
  return g_thread_pool_push (pool, self, &error);
}

static void
invite_helpers (Grid *self)
{
  static GOnce once = G_ONCE_INIT;
  guint n_helpers = cug_cpu_get_multiprocessor_count () - 1;
  GThreadPool *pool = g_once (&once, create_helper_pool, GINT_TO_POINTER (n_helpers));
  guint n_queued = g_thread_pool_unprocessed (pool);

  for (guint i = n_queued; i < n_helpers && count_unclaimed (self) > i - n_queued + 1; i++)
    invite_helper (self, pool);
}

/* Blocks that wait for each other need a thread each, since shared memory belongs to the thread. */
static void
invite_one_for_each_block (Grid *self)
{
  static GOnce once = G_ONCE_INIT;
  GThreadPool *pool = g_once (&once, create_helper_pool, GINT_TO_POINTER (-1));

  for (guint64 i = 1; i < self->n_blocks && self->result == CUDA_SUCCESS; i++)
    if (!invite_helper (self, pool))
      finish_blocks (self, 0, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
}

static gboolean
is_worth_sharing (Grid *self)
{
  int block_time = self->block_time;
  guint64 n_left = count_unclaimed (self);

  return n_left > 1 && (block_time == 0 || n_left > (guint64) WORTH_SHARING_NS / block_time);
}

static CUresult
run_grid (CUfunction function, const CugCpuLaunch *launch, guint64 n_blocks)
{
  Grid *self = g_new0 (Grid, 1);
  gboolean is_shared = launch->shape.cooperative;
  guint64 count = 0;
  CUresult result;

  self->launch = *launch;
  self->launch.synchronize = synchronize_grid;
  self->n_blocks = n_blocks;
  self->n_unfinished = n_blocks;
  self->block_time = g_atomic_int_get (&function->block_time);
  self->references = 1;
  g_mutex_init (&self->mutex);
  g_cond_init (&self->changed);

  /* Publishes the fields above to the helpers, who read this one first. */
  self->next_block = 0;

  if (launch->shape.cooperative)
    invite_one_for_each_block (self);

  do
    {
      if (!is_shared && is_worth_sharing (self))
        {
          is_shared = TRUE;
          invite_helpers (self);
        }
    }
  while (run_batch (self, &count));

  g_mutex_lock (&self->mutex);
  while (self->n_unfinished > 0)
    g_cond_wait (&self->changed, &self->mutex);
  g_mutex_unlock (&self->mutex);

  g_atomic_int_set (&function->block_time, self->block_time);
  result = self->result;
  unref_grid (self);
  return result;
}

CUresult
cug_cpu_function_run (CUfunction function,
                      const CugCpuShape *shape,
                      void **parameters,
                      CugCpuSetConditional set_conditional)
{
  CugCpuLaunch launch = {
    .kernel = function->kernel,
    .shape = *shape,
    .parameters = parameters,
    .set_conditional = set_conditional,
    .signature = function->parameters,
    .is_strict = function->is_strict,
    .prints = function->prints,
    .was_reported = &function->was_reported,
  };
  guint64 n_blocks = (guint64) shape->grid[0] * shape->grid[1] * shape->grid[2];
  CUresult result;

  if (function->native != NULL)
    {
      function->native->run (parameters, set_conditional);
      return CUDA_SUCCESS;
    }

  if (n_blocks == 1 && !shape->cooperative)
    result = cug_cpu_run_blocks (&launch, 0, 1);
  else
    result = run_grid (function, &launch, n_blocks);

  if (function->prints)
    fflush (stdout);

  return result;
}
