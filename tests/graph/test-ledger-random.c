/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A framework runs each random program twice: at once, and into a capture. The relocated graph must
 * give the same results in other memory. CUG_LEDGER_SEED and CUG_LEDGER_PROGRAMS choose the programs. */

#include "framework.h"

#define N_INPUTS 3
#define MOST_OPERATORS 30
#define MOST_BLOCKS 3

typedef struct
{
  Framework *fw;
  GRand *generator;
  GPtrArray *live; /* the constant, and then the arrays that can be written and freed */
  Array *scratch;
  GArray *reads; /* of the operator in hand */
  GArray *writes;
} Program;

static guint
draw (Program *self, guint count)
{
  return (guint) g_rand_int_range (self->generator, 0, (int) count);
}

static guint64
draw_part (Program *self, const Array *array)
{
  return array->address + (guint64) BLOCK_SIZE * draw (self, array->size / BLOCK_SIZE);
}

static guint64
draw_source (Program *self)
{
  guint64 address = draw_part (self, self->live->pdata[draw (self, self->live->len)]);

  g_array_append_val (self->reads, address);
  return address;
}

static guint64
draw_destination (Program *self)
{
  guint64 address = draw_part (self, self->live->pdata[1 + draw (self, self->live->len - 1)]);

  g_array_append_val (self->writes, address);
  return address;
}

/* Its padding is often an address that some array has had. */
static void
launch_mix (Program *self, guint64 in, guint64 out)
{
  const GPtrArray *arrays = self->fw->arrays;
  guint64 other = draw_source (self);
  guint64 stale = draw_part (self, arrays->pdata[draw (self, arrays->len)]);

  framework_launch (self->fw, "mix",
                    WORDS (in, other, out, BLOCK_SIZE / sizeof (int), draw (self, 2) * stale));
}

static void
compute_part (Program *self, guint64 out)
{
  guint64 in = draw_source (self);
  Array *working;

  switch (draw (self, 8))
    {
    case 0:
      foreign (MemsetD8Async (out, draw (self, 256), BLOCK_SIZE, self->fw->handle));
      break;
    case 1:
      if (in != out)
        foreign (MemcpyAsync (out, in, BLOCK_SIZE, self->fw->handle));
      break;
    case 2:
      working = framework_allocate (self->fw, BLOCK_SIZE, ARRAY);
      launch_mix (self, in, working->address);
      launch_mix (self, working->address, out);
      working->is_free = TRUE;
      break;
    case 3:
      launch_mix (self, in, self->scratch->address);
      launch_mix (self, self->scratch->address, out);
      break;
    default:
      launch_mix (self, in, out);
    }
}

static void
run_operator (Program *self)
{
  guint kind = draw (self, 30);
  CugOperatorFlags flags = kind == 0  ? CUG_OPERATOR_FLAGS_OPAQUE
                           : kind < 6 ? PLAIN
                                      : EXHAUSTIVE | CUG_OPERATOR_FLAGS_SCRATCH;

  g_array_set_size (self->reads, 0);
  g_array_set_size (self->writes, 0);
  framework_mark (self->fw);
  if (draw (self, 4) == 0)
    compute_part (self, draw_destination (self));
  else
    {
      guint64 size = (guint64) BLOCK_SIZE * (1 + draw (self, MOST_BLOCKS));
      Array *result = framework_allocate (self->fw, size, ARRAY);

      for (guint64 offset = 0; offset < size; offset += BLOCK_SIZE)
        compute_part (self, result->address + offset);
      g_ptr_array_add (self->live, result);
    }

  /* Some work goes unreported. */
  if (kind != 1)
    framework_report (self->fw, NULL, flags, (guint64 *) self->reads->data, self->reads->len,
                      (guint64 *) self->writes->data, self->writes->len);
}

static CugBuffer *
wrap_array (const Array *array)
{
  return checked (
      cug_buffer_new_from_address (test_get_device (), array->address, array->size, NULL, &error));
}

static void
run_our_kernel (Program *self)
{
  g_autoptr (CugBuffer) sum = wrap_array (self->live->pdata[1 + draw (self, self->live->len - 1)]);

  enqueue_add (self->fw->builder != NULL ? (CugStream *) self->fw->builder : self->fw->stream, sum,
               1);
}

/* Its contents go into the first input, so that all work reaches a result. */
static void
free_array (Program *self)
{
  Array *array = g_ptr_array_steal_index (self->live, 2 + draw (self, self->live->len - 2));
  guint64 sum = ((Array *) self->live->pdata[1])->address, part = draw_part (self, array);

  framework_mark (self->fw);
  framework_launch (self->fw, "mix", WORDS (part, sum, sum, BLOCK_SIZE / sizeof (int), 0));
  framework_report (self->fw, NULL, EXHAUSTIVE, WORDS (part), WORDS (sum));
  array->is_free = TRUE;
}

static void
fill_input (CugBuffer *buffer, guint index)
{
  fill_now (buffer, (guint8) (17 + index));
}

static void
run_program (Framework *fw, guint32 seed, gboolean captures)
{
  g_autoptr (GRand) generator = g_rand_new_with_seed (seed);
  g_autoptr (GPtrArray) live = g_ptr_array_new ();
  g_autoptr (GArray) reads = g_array_new (FALSE, FALSE, sizeof (guint64));
  g_autoptr (GArray) writes = g_array_new (FALSE, FALSE, sizeof (guint64));
  Program self = {
    .fw = fw, .generator = generator, .live = live, .reads = reads, .writes = writes
  };

  for (guint i = 0; i <= N_INPUTS; i++)
    {
      Array *array = framework_allocate (fw, BLOCK_SIZE, i > 0 ? PORT : ARRAY);
      g_autoptr (CugBuffer) buffer = wrap_array (array);

      fill_input (buffer, i);
      g_ptr_array_add (live, array);
    }

  self.scratch = framework_allocate (fw, BLOCK_SIZE, CUG_BLOCK_FLAGS_SCRATCH);
  if (captures)
    (seed % 2 == 0 ? framework_begin : framework_begin_on_own_stream) (fw);

  for (guint left = 1 + draw (&self, MOST_OPERATORS); left > 0; left--)
    {
      run_operator (&self);
      if (draw (&self, 15) == 0)
        run_our_kernel (&self);
      while (live->len > 2 && draw (&self, 12) < live->len)
        free_array (&self);
    }

  for (guint i = 1; i < live->len; i++)
    if (draw (&self, 5) > 0)
      ((Array *) live->pdata[i])->flags = PORT;
}

static void
assert_same_contents (CugBuffer *buffer, const Array *eager)
{
  g_autoptr (CugBuffer) original = wrap_array (eager);
  guint8 found[MOST_BLOCKS * BLOCK_SIZE], expected[MOST_BLOCKS * BLOCK_SIZE];

  test_read (buffer, found, eager->size);
  test_read (original, expected, eager->size);
  g_assert_cmpmem (found, eager->size, expected, eager->size);
}

static void
launch_and_compare (Framework *fw, CugGraphExec *exec, const Framework *eager)
{
  g_autoptr (GPtrArray) buffers = g_ptr_array_new_with_free_func (g_object_unref);

  framework_scribble (fw);
  for (guint i = 0; i < fw->arrays->len; i++)
    {
      const Array *array = fw->arrays->pdata[i];
      g_autofree char *name = g_strdup_printf ("p%u", i);

      g_ptr_array_add (buffers,
                       array->flags == PORT ? test_allocate (array->size) : wrap_array (array));
      if (array->flags != PORT)
        continue;

      fill_input (buffers->pdata[i], i);
      set_port (exec, name, (CugBuffer *) buffers->pdata[i]);
    }

  test_launch (exec);
  for (guint i = 0; i < fw->arrays->len; i++)
    {
      const Array *array = fw->arrays->pdata[i];

      if (!array->is_free && (array->flags == PORT || array->born >= 0))
        assert_same_contents (buffers->pdata[i], eager->arrays->pdata[i]);
    }
}

static void
check_program (guint32 seed, CugInstantiateFlags flags, CugWorkspace *workspace, guint *fates)
{
  g_autoptr (Framework) eager = framework_new (), fw = framework_new ();
  g_autoptr (CugGraphExec) exec = NULL;

  g_test_message ("Seed %u", seed);
  run_program (eager, seed, FALSE);
  assert_ok (cug_stream_synchronize (eager->stream, &error));
  run_program (fw, seed, TRUE);
  framework_relocate (fw, workspace);

  for (guint i = 0; i < fw->arrays->len; i++)
    {
      const Array *array = fw->arrays->pdata[i];
      g_autofree char *name = g_strdup_printf ("p%u", i);

      fates[cug_ledger_get_fate (fw->ledger, array->block)]++;
      if (array->flags == PORT && array->born < 0)
        add_input (fw->graph, name, framework_get_port_memory (fw, array));
      else if (array->flags == PORT)
        add_output (fw->graph, name, framework_get_port_memory (fw, array));
    }

  exec = instantiate_in (fw->graph, flags, workspace);
  launch_and_compare (fw, exec, eager);
  launch_and_compare (fw, exec, eager);
}

static guint
get_setting (const char *name, guint fallback)
{
  const char *text = g_getenv (name);

  return text != NULL ? (guint) g_ascii_strtoull (text, NULL, 10) : fallback;
}

static void
test_graph_gives_the_eager_results (CugInstantiateFlags flags)
{
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  guint seed = get_setting ("CUG_LEDGER_SEED", 1), count = get_setting ("CUG_LEDGER_PROGRAMS", 100);
  guint fates[CUG_BLOCK_FATE_HELD + 1] = { 0 };

  for (guint i = 0; i < count; i++)
    check_program (seed + i, flags, workspace, fates);

  /* A ledger that moved nothing would give the right results too. */
  if (count >= 100)
    {
      g_assert_cmpuint (fates[CUG_BLOCK_FATE_TEMPORARY], >, count);
      g_assert_cmpuint (fates[CUG_BLOCK_FATE_PORT], >, count);
      g_assert_cmpuint (fates[CUG_BLOCK_FATE_HELD], >, 0);
    }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_flag ("/ledger/random/graph-gives-the-eager-results",
                          test_graph_gives_the_eager_results);

  return g_test_run ();
}
