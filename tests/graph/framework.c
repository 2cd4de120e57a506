/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "framework.h"

#include "memory/cug-virtual-memory-resource-private.h"
#include "promises/dot-order.h"

#define SEGMENT_SIZE (4 * MIB)
#define MOST_ARGUMENTS 8

static const char kernels[] =
    "__global__ void step (const int *in, int *out, int amount) { *out = *in + amount; }\n"
    "__global__ void padded_step (const int *in, int *out, size_t padding) { *out = *in + 1; }\n"
    "__global__ void step_before (const int *end, int *out, int count) { *out = end[-count] + 1; "
    "}\n"
    "__global__ void measure (const char *begin, const char *end, int *out) { *out = end - begin; "
    "}\n"
    "__global__ void keep_low_half (const int *in, int *out, size_t word) { *out = (int) word; }\n"
    "__global__ void write_table (const int **table, const int *target) { *table = target; }\n"
    "__global__ void read_table (const int *const *table, int *out) { *out = **table; }\n"
    "__global__ void mix (const unsigned *a, const unsigned *b, unsigned *out, size_t count,\n"
    "                     size_t padding)\n"
    "{ for (size_t i = 0; i < count; i++) out[i] = 3 * a[i] + 5 * b[i] + i + 1; }\n";

Framework *
framework_new (void)
{
  Framework *self = g_new0 (Framework, 1);

  self->arrays = g_ptr_array_new_with_free_func (g_free);
  self->stream = test_new_stream ();
  self->handle = get_handle (self->stream);
  self->now = -1;
  foreign (MemAlloc (&self->allocation, 2 * SEGMENT_SIZE + 4 * MIB));

  /* Near a multiple of 4 GiB an address looks like a small number, and its block may not move. */
  self->segment = self->allocation;
  if ((guint32) - (self->allocation - MIB) <= SEGMENT_SIZE + 2 * MIB)
    self->segment += SEGMENT_SIZE + 4 * MIB;
  g_object_unref (test_get_kernel (kernels, "step"));
  return self;
}

Framework *
framework_new_at (guint32 low_bits)
{
  Framework *self = framework_new ();

  self->placed =
      checked (cug_device_allocate_congruent (test_get_device (), low_bits, SEGMENT_SIZE, &error));
  self->segment = cug_buffer_get_address (self->placed);
  return self;
}

void
framework_free (Framework *self)
{
  g_clear_object (&self->ledger);
  g_clear_object (&self->graph);
  g_clear_object (&self->builder);
  g_clear_object (&self->placed);
  g_object_unref (self->stream);
  g_ptr_array_unref (self->arrays);
  test_collect ();
  foreign (MemFree (self->allocation));
  g_free (self);
}

static const Array *
find_in_the_way (const Framework *self, guint64 address, guint64 size)
{
  for (guint i = 0; i < self->arrays->len; i++)
    {
      const Array *array = self->arrays->pdata[i];

      if (!array->is_free && array->address < address + size &&
          address < array->address + array->size)
        return array;
    }

  return NULL;
}

Array *
framework_allocate (Framework *self, guint64 size, CugBlockFlags flags)
{
  Array *array = g_new (Array, 1);
  guint64 address = self->segment;
  const Array *other;

  while ((other = find_in_the_way (self, address, size)) != NULL)
    address = other->address + other->size;

  g_assert_cmpuint (address + size, <=, self->segment + SEGMENT_SIZE);
  *array = (Array){
    .address = address,
    .size = size,
    .flags = flags,
    .born = self->now,
    .died = -1,
    .block = -1,
  };
  g_ptr_array_add (self->arrays, array);
  return array;
}

static CugBuffer *
wrap_memory (guint64 address, guint64 size)
{
  return checked (cug_buffer_new_from_address (test_get_device (), address, size, NULL, &error));
}

Array *
framework_new_number (Framework *self, int value, CugBlockFlags flags)
{
  Array *array = framework_allocate (self, BLOCK_SIZE, flags);
  g_autoptr (CugBuffer) buffer = wrap_memory (array->address, sizeof value);

  write_number (buffer, value);
  return array;
}

int
framework_read (Framework *self, guint64 address)
{
  g_autoptr (CugBuffer) buffer = wrap_memory (address, sizeof (int));

  assert_ok (cug_stream_synchronize (self->stream, &error));
  return read_number (buffer);
}

static gboolean
must_be_kept (const Framework *self, guint64 address)
{
  for (guint i = 0; i < self->arrays->len; i++)
    {
      const Array *array = self->arrays->pdata[i];
      CugBlockFate fate = cug_ledger_get_fate (self->ledger, array->block);

      if (address - array->address < array->size &&
          (fate == CUG_BLOCK_FATE_IN_PLACE || fate == CUG_BLOCK_FATE_HELD))
        return TRUE;
    }

  return FALSE;
}

void
framework_scribble (Framework *self)
{
  CUstream handle = get_handle (self->stream);
  guint64 end = 0;

  for (guint i = 0; i < self->arrays->len; i++)
    end = MAX (end, ((Array *) self->arrays->pdata[i])->address +
                        ((Array *) self->arrays->pdata[i])->size);

  for (guint64 address = self->segment; address < end; address += BLOCK_SIZE)
    if (!must_be_kept (self, address))
      foreign (MemsetD8Async (address, 0xee, BLOCK_SIZE, handle));
  foreign (StreamSynchronize (handle));
}

static void
begin_with_stream (Framework *self, CugStream *stream)
{
  self->builder = test_begin_capture ();
  self->ledger = checked (cug_ledger_new (self->builder, stream, &error));
  if (stream == NULL)
    self->handle = get_handle (self->builder);
  framework_mark (self);
}

void
framework_begin (Framework *self)
{
  begin_with_stream (self, NULL);
}

void
framework_begin_on_own_stream (Framework *self)
{
  begin_with_stream (self, self->stream);
}

void
framework_enter_blocks (Framework *self)
{
  for (guint i = 0; i < self->arrays->len; i++)
    {
      Array *array = self->arrays->pdata[i];

      array->block =
          result_of (cug_ledger_add_block (self->ledger, array->address, array->size, array->born,
                                           array->died, array->flags, &error));
    }
}

void
framework_relocate (Framework *self, CugWorkspace *workspace)
{
  framework_mark (self);
  self->graph = end_capture (self->builder);
  framework_enter_blocks (self);
  assert_ok (cug_ledger_relocate (self->ledger, workspace, &error));
}

static void
set_time (Framework *self, int now)
{
  self->now = now;
  for (guint i = 0; i < self->arrays->len; i++)
    {
      Array *array = self->arrays->pdata[i];

      if (array->is_free && array->died < 0)
        array->died = now;
    }
}

void
framework_mark (Framework *self)
{
  if (self->ledger != NULL)
    set_time (self, result_of (cug_ledger_mark (self->ledger, &error)));
}

void
framework_launch (Framework *self, const char *name, const guint64 *words, gsize n_words)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (kernels, name);
  CUfunction function = cug_address_to_pointer (checked (cug_kernel_get_handle (kernel, &error)));
  void *parameters[MOST_ARGUMENTS];

  /* A shorter argument is the low end of its word. */
  for (gsize i = 0; i < n_words; i++)
    parameters[i] = (void *) &words[i];
  foreign (LaunchKernel (function, 1, 1, 1, 1, 1, 1, 0, self->handle, parameters, NULL));
}

void
framework_report (Framework *self,
                  const char *label,
                  CugOperatorFlags flags,
                  const guint64 *reads,
                  gsize n_reads,
                  const guint64 *writes,
                  gsize n_writes)
{
  if (self->ledger != NULL)
    set_time (self, result_of (cug_ledger_add_operator (self->ledger, label, flags, reads, n_reads,
                                                        writes, n_writes, &error)));
}

Array *
framework_step (Framework *self, const Array *in, int amount, CugBlockFlags flags)
{
  Array *out;

  framework_mark (self);
  out = framework_allocate (self, BLOCK_SIZE, flags);
  framework_launch (self, "step", WORDS (in->address, out->address, amount));
  framework_report (self, "step", EXHAUSTIVE, WORDS (in->address), NO_WORDS);
  return out;
}

void
framework_add_to (Framework *self, const Array *sum, int amount)
{
  framework_mark (self);
  framework_launch (self, "step", WORDS (sum->address, sum->address, amount));
  framework_report (self, "add_to", EXHAUSTIVE, NO_WORDS, WORDS (sum->address));
}

CugBuffer *
framework_get_port_memory (Framework *self, const Array *array)
{
  CugBuffer *memory = cug_ledger_get_port_memory (self->ledger, array->block);

  g_assert_nonnull (memory);
  g_assert_cmpuint (cug_buffer_get_size (memory), ==, array->size);
  return memory;
}

int
framework_run (Framework *self, CugInstantiateFlags flags, Array *x, Array *y, int value)
{
  g_autoptr (CugBuffer) input = new_block (value), output = new_block (0);
  g_autoptr (CugGraphExec) exec = NULL;

  add_input (self->graph, "x", framework_get_port_memory (self, x));
  add_output (self->graph, "y", framework_get_port_memory (self, y));
  exec = instantiate (self->graph, flags);
  framework_scribble (self);
  set_port (exec, "x", input);
  set_port (exec, "y", output);
  test_launch (exec);
  return framework_read (self, cug_buffer_get_address (output));
}

gboolean
framework_keeps_order (Framework *self, guint before, guint after)
{
  g_autoptr (CugGraphExec) exec = instantiate (self->graph, PARALLEL);
  g_autoptr (DotOrder) order = dot_order_new_for_executable (exec);

  return dot_order_has_path (order, before, after);
}

CugBuffer *
new_block (int value)
{
  CugBuffer *block = test_allocate_filled (BLOCK_SIZE, 0);
  g_autoptr (CugBuffer) number = slice_of (block, 0, sizeof value);

  write_number (number, value);
  return block;
}

void
assert_ledger_explains (Framework *self, const char *pattern)
{
  g_autofree char *text = cug_ledger_explain (self->ledger);

  assert_matches (text, pattern);
}
