/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Acts on the notices of a watched kernel: it keeps warps in step, and in strict mode it reports. */

#include "cpu/kernels/cug-cpu-watch-private.h"

#include "driver/signature/cug-entity-private.h"

#define LANES CUG_CPU_WARP_SIZE

/* The most local memory that a thread can have on a GPU. */
#define MAX_STACK_DEPTH (512 * 1024)

static void
set_report (CugCpuRunner *self, guint thread, const char *deed)
{
  const CugCpuThreadBlock *block = &self->block;
  g_autofree char *kernel = cug_demangle_name (self->launch->kernel->symbol);

  g_free (self->report);
  self->report = g_strdup_printf (
      "In kernel %s, thread (%u, %u, %u) of block (%u, %u, %u) %s", kernel, thread % block->size[0],
      thread / block->size[0] % block->size[1], thread / block->size[0] / block->size[1],
      block->index[0], block->index[1], block->index[2], deed);
}

void
cug_cpu_watch_report (CugCpuRunner *self, guint thread, const char *deed)
{
  if (g_atomic_int_compare_and_exchange (self->launch->was_reported, FALSE, TRUE))
    set_report (self, thread, deed);
}

G_GNUC_NORETURN static void
fail_thread (CugCpuRunner *self, guint thread, CUresult result, char *taken_deed)
{
  set_report (self, thread, taken_deed);
  g_free (taken_deed);
  cug_cpu_runner_abandon (self, result);
}

static void
check_access (CugCpuRunner *self, guint thread, const CugCpuNotice *notice, const char *verb)
{
  const CugCpuSpan state = { .start = cug_pointer_to_address (&self->block),
                             .size = sizeof self->block };
  guint64 address = (guintptr) notice->address;
  char *place, *deed;

  if (cug_cpu_fiber_has_address (self->current, address) ||
      cug_cpu_span_contains (&state, address, notice->size))
    return;

  place = cug_cpu_checker_judge_access (&self->checker, address, notice->size);
  if (place == NULL)
    return;

  deed = g_strdup_printf ("%s %lu bytes %s", verb, notice->size, place);
  g_free (place);
  fail_thread (self, thread, CUDA_ERROR_ILLEGAL_ADDRESS, deed);
}

G_GNUC_NORETURN static void
fail_for_misalignment (CugCpuRunner *self, guint thread, guint64 address)
{
  char *place = cug_cpu_checker_describe_address (&self->checker, address);
  char *deed = g_strdup_printf ("uses an address that is not aligned for its type, %s", place);

  g_free (place);
  fail_thread (self, thread, CUDA_ERROR_MISALIGNED_ADDRESS, deed);
}

static char *
describe_at_line (const CugCpuNotice *notice, const char *deed, const char *consequence)
{
  g_autofree char *file = g_utf8_make_valid ((const char *) notice->address, -1);

  return g_strdup_printf ("%s at %s:%lu%s", deed, file, notice->size, consequence);
}

static void
report_at_line (CugCpuRunner *self, guint thread, const CugCpuNotice *notice, const char *deed)
{
  g_autofree char *text = NULL;

  if (g_atomic_int_get (self->launch->was_reported))
    return;

  text = describe_at_line (notice, deed, ", for which a GPU gives another result than the host");
  cug_cpu_watch_report (self, thread, text);
}

static void
check_notice (CugCpuRunner *self, guint thread, const CugCpuNotice *notice)
{
  switch (notice->kind)
    {
    case CUG_CPU_NOTICE_READ:
    case CUG_CPU_NOTICE_VOLATILE_READ:
      check_access (self, thread, notice, "reads");
      break;
    case CUG_CPU_NOTICE_WRITE:
    case CUG_CPU_NOTICE_VOLATILE_WRITE:
      check_access (self, thread, notice, "writes");
      break;
    case CUG_CPU_NOTICE_ATOMIC:
      check_access (self, thread, notice, "atomically changes");
      break;
    case CUG_CPU_NOTICE_CALL:
      if (cug_cpu_fiber_get_depth (self->current, notice->frame) > MAX_STACK_DEPTH)
        fail_thread (self, thread, CUDA_ERROR_HARDWARE_STACK_ERROR,
                     g_strdup ("needs more than 512 KiB of stack"));
      break;
    case CUG_CPU_NOTICE_MISALIGNMENT:
      fail_for_misalignment (self, thread, (guintptr) notice->address);
    case CUG_CPU_NOTICE_DIVISION:
      fail_thread (self, thread, CUDA_ERROR_LAUNCH_FAILED,
                   describe_at_line (notice, "divides an integer by zero", ""));
    case CUG_CPU_NOTICE_DIVISION_OVERFLOW:
      fail_thread (self, thread, CUDA_ERROR_LAUNCH_FAILED,
                   describe_at_line (notice, "divides the lowest integer of its type by -1",
                                     ", which overflows"));
    case CUG_CPU_NOTICE_WIDE_SHIFT:
      report_at_line (self, thread, notice, "shifts by a count outside the width of its type");
      break;
    case CUG_CPU_NOTICE_CONVERSION:
      report_at_line (self, thread, notice, "converts a number to an integer that cannot hold it");
      break;
    case CUG_CPU_NOTICE_ALLOCATION:
      cug_cpu_checker_note_allocation ((guintptr) notice->address, notice->size);
      break;
    case CUG_CPU_NOTICE_RELEASE:
      cug_cpu_checker_note_release ((guintptr) notice->address);
      break;
    case CUG_CPU_NOTICE_BRANCH:
      break;
    }
}

/* Returns whether the thread has waited. */
static gboolean
keep_in_step (CugCpuRunner *self, guint thread, const CugCpuNotice *notice)
{
  CugCpuLockstep *lockstep = &self->locksteps[thread / LANES];
  gconstpointer address = (gconstpointer) notice->address;
  gboolean must_wait = notice->kind != CUG_CPU_NOTICE_BRANCH;
  gsize depth;

  if (must_wait && cug_cpu_fiber_has_address (self->current, (guintptr) address))
    return FALSE;

  switch (notice->kind)
    {
    case CUG_CPU_NOTICE_BRANCH:
      break;
    case CUG_CPU_NOTICE_ATOMIC:
      cug_cpu_lockstep_note_access (lockstep, thread % LANES, address);
      break;
    case CUG_CPU_NOTICE_VOLATILE_READ:
      cug_cpu_lockstep_note_access (lockstep, thread % LANES, address);
      lockstep->has_volatile_access = TRUE;
      break;
    case CUG_CPU_NOTICE_VOLATILE_WRITE:
      cug_cpu_lockstep_note_access (lockstep, thread % LANES, NULL);
      lockstep->has_volatile_access = TRUE;
      break;
    case CUG_CPU_NOTICE_READ:
    case CUG_CPU_NOTICE_WRITE:
      /* The result of a warp's work is often fetched through a pointer that is not volatile.
       * A lane that need not wait here still leaves a trail, to match those of lanes that must. */
      must_wait = lockstep->has_volatile_access;
      break;
    default:
      return FALSE;
    }

  depth = cug_cpu_fiber_get_depth (self->current, notice->frame);
  if (cug_cpu_lockstep_pass (lockstep, thread % LANES, depth, notice->code))
    must_wait = TRUE;
  if (must_wait)
    cug_cpu_runner_wait_for_warp (self, thread);

  return must_wait;
}

int
cug_cpu_watch_notify (CugCpuThreadBlock *block, const CugCpuNotice *notice)
{
  CugCpuRunner *self = (CugCpuRunner *) block;

  /* A thread that has waited may not have restored its index yet. */
  guint thread = self->in_loop ? notice->thread : self->resumed;

  if (self->is_strict)
    check_notice (self, thread, notice);

  return self->uses_locksteps && keep_in_step (self, thread, notice);
}
