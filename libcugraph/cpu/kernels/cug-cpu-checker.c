/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Strict mode's view of a kernel's loads and stores: which memory it may touch, and which argument
 * an access that leaves it most likely started from. */

#include "cpu/kernels/cug-cpu-checker-private.h"

#include <dlfcn.h>
#include <link.h>

#include "cpu/kernels/cug-cpu-module-private.h"

/* An access that is further than this from an argument's memory is not put down to it: buffers lie in
 * no order, so a long stride from one may end nearest to another. */
#define NEAR_DISTANCE 4096

/* Up to this distance, an argument is still suggested if no other could be meant. */
#define MAX_DISTANCE ((guint64) 1 << 32)

/* What kernels have allocated, as CugCpuSpan. The device's lock guards it. */
static GTree *heap;

void
cug_cpu_checker_note_allocation (guint64 address, gsize size)
{
  CugCpuSpan span = { .start = address, .size = size };
  CugCpuSpan *copy;

  if (address == 0 || size == 0)
    return;

  cug_cpu_checker_note_release (address);
  copy = g_memdup2 (&span, sizeof span);

  cug_cpu_lock ();
  if (heap == NULL)
    heap = cug_cpu_span_tree_new ();
  g_tree_insert (heap, copy, copy);
  cug_cpu_unlock ();
}

void
cug_cpu_checker_note_release (guint64 address)
{
  g_autofree CugCpuSpan *span = NULL;

  cug_cpu_lock ();
  span = cug_cpu_span_tree_find (heap, address);
  if (span != NULL)
    g_tree_remove (heap, span);
  cug_cpu_unlock ();
}

static int
inspect_loaded_object (struct dl_phdr_info *object, size_t size, void *data)
{
  CugCpuChecker *self = data;
  CugCpuSpan image = { .start = G_MAXUINT64 };
  gsize shared_size = 0;
  guint64 end = 0;

  for (guint i = 0; i < object->dlpi_phnum; i++)
    {
      const ElfW (Phdr) *segment = &object->dlpi_phdr[i];

      if (segment->p_type == PT_TLS)
        shared_size = segment->p_memsz;
      if (segment->p_type != PT_LOAD)
        continue;

      image.start = MIN (image.start, object->dlpi_addr + segment->p_vaddr);
      end = MAX (end, object->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    }

  image.size = end - MIN (end, image.start);
  if (!cug_cpu_span_contains (&image, cug_pointer_to_address (self->launch->kernel), 1))
    return FALSE;

  self->image = image;
  self->shared.start = cug_pointer_to_address (object->dlpi_tls_data);
  self->shared.size = shared_size;
  return TRUE;
}

/* This is put off until the kernel's first notice, since the thread may have no thread-local storage
 * for the program before that. */
static void
locate_program (CugCpuChecker *self)
{
  const CugCpuKernelRecord *kernel = self->launch->kernel;

  if (G_LIKELY (self->knows_program))
    return;

  self->knows_program = TRUE;
  dl_iterate_phdr (inspect_loaded_object, self);
  if (kernel->get_dynamic_shared != NULL)
    {
      self->dynamic_shared.start = cug_pointer_to_address (kernel->get_dynamic_shared ());
      self->dynamic_shared.size = CUG_CPU_SHARED_MEMORY_OPT_IN;
    }
}

/* Finds the allocation that holds @address. The device is locked. */
static gboolean
find_allocation (guint64 address, CugCpuSpan *span)
{
  const CugCpuBlock *block = cug_cpu_block_find (address);
  const CugCpuSpan *found = cug_cpu_span_tree_find (heap, address);

  if (block != NULL)
    found = block->n_holds > 0 ? &block->span : NULL;
  if (found != NULL)
    *span = *found;

  return found != NULL || cug_cpu_find_variable (address, &span->start, &span->size);
}

/* Neighbouring mappings of virtual memory act as one, so the two ends are looked up apart. */
static gboolean
is_device_memory (CugCpuChecker *self, guint64 address, gsize size)
{
  CugCpuSpan first, last;
  gboolean is_known;
  Dl_info program;

  cug_cpu_lock ();
  is_known = find_allocation (address, &first) && find_allocation (address + size - 1, &last);
  cug_cpu_unlock ();

  if (is_known)
    self->recent[self->n_found++ % CUG_CPU_CHECKER_N_RECENT] = first;

  /* Another program may have left a pointer to its constants, such as a virtual table. */
  return is_known || dladdr (cug_address_to_pointer (address), &program) != 0;
}

/* How far @address is from the memory that the argument at @index points into. */
static guint64
measure_distance (const CugCpuChecker *self, guint index, guint64 address, CugCpuSpan *reach)
{
  const CugParameter *parameter = &g_array_index (self->launch->signature, CugParameter, index);
  CugCpuSpan span = { 0 };

  if (parameter->kind != CUG_PARAMETER_KIND_POINTER)
    return G_MAXUINT64;

  memcpy (&reach->start, self->launch->parameters[index], sizeof reach->start);
  if (reach->start != 0 && !find_allocation (reach->start, &span))
    return G_MAXUINT64;

  reach->size = span.start + span.size - reach->start;
  if (address < span.start)
    return span.start - address;

  return address - MIN (address, span.start + span.size);
}

char *
cug_cpu_checker_describe_address (const CugCpuChecker *self, guint64 address)
{
  guint64 least_distance = MAX_DISTANCE;
  CugCpuSpan nearest = { 0 };
  guint argument = 0, n_candidates = 0;
  const CugCpuBlock *block;
  gboolean is_freed;

  cug_cpu_lock ();
  block = cug_cpu_block_find (address);
  is_freed = block != NULL && block->n_holds == 0;
  for (guint i = 0; i < self->launch->signature->len; i++)
    {
      CugCpuSpan reach = { 0 };
      guint64 distance = measure_distance (self, i, address, &reach);

      if (distance < MAX_DISTANCE)
        n_candidates++;
      if (distance >= least_distance)
        continue;

      least_distance = distance;
      nearest = reach;
      argument = i;
    }
  cug_cpu_unlock ();

  if (is_freed)
    return g_strdup_printf ("at 0x%" G_GINT64_MODIFIER "x, in memory that was freed", address);
  if (least_distance > NEAR_DISTANCE && n_candidates != 1)
    return g_strdup_printf ("at 0x%" G_GINT64_MODIFIER "x, which is near no argument", address);
  if (nearest.start == 0)
    return g_strdup_printf ("at offset %" G_GUINT64_FORMAT " of argument %u, which is null",
                            address, argument);
  if (least_distance > NEAR_DISTANCE)
    return g_strdup_printf ("at 0x%" G_GINT64_MODIFIER "x, which is near no argument, but would be "
                            "offset %" G_GINT64_FORMAT " of argument %u, which has %zu bytes",
                            address, (gint64) (address - nearest.start), argument, nearest.size);

  return g_strdup_printf ("at offset %" G_GINT64_FORMAT " of argument %u, which has %zu bytes",
                          (gint64) (address - nearest.start), argument, nearest.size);
}

char *
cug_cpu_checker_judge_access (CugCpuChecker *self, guint64 address, gsize size)
{
  guint given = self->launch->shape.shared_memory;

  locate_program (self);
  if (cug_cpu_span_contains (&self->dynamic_shared, address, 1) &&
      address - self->dynamic_shared.start + size > given)
    return g_strdup_printf ("at offset %" G_GUINT64_FORMAT " of the dynamic shared memory, which "
                            "has %u bytes",
                            address - self->dynamic_shared.start, given);

  if (size == 0 || cug_cpu_span_contains (&self->shared, address, size) ||
      cug_cpu_span_contains (&self->image, address, size))
    return NULL;

  for (guint i = 0; i < CUG_CPU_CHECKER_N_RECENT; i++)
    if (cug_cpu_span_contains (&self->recent[i], address, size))
      return NULL;

  if (is_device_memory (self, address, size))
    return NULL;

  return cug_cpu_checker_describe_address (self, address);
}
