/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How tightly and how quickly temporaries are laid out, and what they cost a launch. */

#include <math.h>

#include "bench.h"

#define ONE CUG_LAUNCH_CONFIG (1, 1)
#define MIB (1 << 20)
#define CHAIN_LENGTH 50
#define N_SEQUENCES 120

/* It reads the first word of one input and the last of the other, and writes both of its output. */
static const char source[] =
    "__global__ void\n"
    "mix (const unsigned *a, const unsigned *b, int b_last, unsigned *out, int last)\n"
    "{ out[0] = out[last] = 3 * a[0] + b[b_last] + 1; }";

/* Makes one value from two earlier ones. Step 0 stands for the input, which is 0. */
typedef struct
{
  guint a;
  guint b;
  guint64 size;
} Step;

/* The steps as a graph. The last one's value goes to the output. */
typedef struct
{
  Step *steps;
  guint n_steps; /* without step 0 */
  CugKernel *kernel;
  CugBuffer *input;
  CugBuffer *output;
  CugGraph *graph;
} Sequence;

static Sequence *
sequence_new (CugKernel *kernel, guint n_steps)
{
  Sequence *self = g_new0 (Sequence, 1);

  self->steps = g_new0 (Step, n_steps + 1);
  self->steps[0].size = sizeof (guint);
  self->n_steps = n_steps;
  self->kernel = kernel;
  self->input = bench_allocate (sizeof (guint));
  self->output = bench_allocate (sizeof (guint));
  return self;
}

static void
sequence_free (Sequence *self)
{
  g_clear_object (&self->graph);
  g_object_unref (self->output);
  g_object_unref (self->input);
  g_free (self->steps);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Sequence, sequence_free)

static Sequence *
make_chain (CugKernel *kernel)
{
  Sequence *self = sequence_new (kernel, CHAIN_LENGTH);

  for (guint i = 1; i <= CHAIN_LENGTH; i++)
    self->steps[i] = (Step){ .a = i - 1, .b = i - 1, .size = MIB };
  return self;
}

/* Each step reads two of the @reach before it. The sizes are spread evenly over @n_octaves below
 * 1 MiB. */
static Sequence *
make_random (CugKernel *kernel, guint seed, guint n_steps, guint reach, guint n_octaves)
{
  g_autoptr (GRand) generator = g_rand_new_with_seed (seed);
  Sequence *self = sequence_new (kernel, n_steps);

  for (guint i = 1; i <= n_steps; i++)
    {
      gint32 earliest = (gint32) (i - MIN (i, reach));
      double size = MIB / exp2 (g_rand_double_range (generator, 0, n_octaves));

      self->steps[i].a = g_rand_int_range (generator, earliest, (gint32) i);
      self->steps[i].b = g_rand_int_range (generator, earliest, (gint32) i);
      self->steps[i].size = (guint64) size / sizeof (guint) * sizeof (guint);
    }

  return self;
}

static int
get_last_word (const Sequence *self, guint step)
{
  return (int) (self->steps[step].size / sizeof (guint)) - 1;
}

/* The values come from @memory. */
static CugGraph *
capture_sequence (const Sequence *self, CugMemoryResource *memory)
{
  g_autoptr (CugGraphBuilder) builder = checked (cug_graph_builder_new (bench.device, &error));
  g_autoptr (GPtrArray) values = g_ptr_array_new_with_free_func (g_object_unref);
  CugStream *stream = CUG_STREAM (builder);
  CugBuffer *value = self->input;

  g_ptr_array_add (values, g_object_ref (value));
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  for (guint i = 1; i <= self->n_steps; i++)
    {
      const Step *step = &self->steps[i];
      CugBuffer *a = values->pdata[step->a], *b = values->pdata[step->b];

      value = checked (cug_memory_resource_allocate (memory, step->size, stream, &error));
      g_ptr_array_add (values, value);
      assert_ok (cug_kernel_launch (
          self->kernel, stream, ONE,
          CUG_ARGS (a, b, get_last_word (self, step->b), value, get_last_word (self, i)), &error));
    }

  assert_ok (cug_kernel_launch (self->kernel, stream, ONE,
                                CUG_ARGS (value, value, 0, self->output, 0), &error));
  return checked (cug_graph_builder_end (builder, &error));
}

static CugGraph *
capture_with_temporaries (const Sequence *self)
{
  g_autoptr (CugMemoryResource) temporaries =
      checked (cug_temporary_memory_resource_new (bench.device, &error));

  return capture_sequence (self, temporaries);
}

static CugGraph *
capture_with_buffers (const Sequence *self)
{
  return capture_sequence (self, bench.memory);
}

/* For a chain only. Each value is freed straight after its one reader. */
static CugGraph *
build_with_allocation_nodes (const Sequence *self)
{
  CugGraph *graph = checked (cug_graph_new (bench.device, &error));
  CugBuffer *value = self->input;
  CugNode *last = NULL;

  for (guint i = 1; i <= self->n_steps; i++)
    {
      CugBuffer *before = value;

      last = CUG_NODE (
          checked (cug_graph_add_alloc (graph, &last, last != NULL, self->steps[i].size, &error)));
      value = cug_alloc_node_get_buffer (CUG_ALLOC_NODE (last));
      last = CUG_NODE (checked (cug_graph_add_kernel (
          graph, &last, 1, self->kernel, ONE,
          CUG_ARGS (before, before, get_last_word (self, i - 1), value, get_last_word (self, i)),
          &error)));
      if (i > 1)
        last = CUG_NODE (checked (cug_graph_add_free (graph, &last, 1, before, &error)));
    }

  last = CUG_NODE (checked (cug_graph_add_kernel (
      graph, &last, 1, self->kernel, ONE, CUG_ARGS (value, value, 0, self->output, 0), &error)));
  assert_ok (cug_graph_add_free (graph, &last, 1, value, &error));
  return graph;
}

static void
check_launch (const Sequence *self, CugGraphExec *exec)
{
  g_autofree guint *values = g_new0 (guint, self->n_steps + 1);
  guint actual;

  for (guint i = 1; i <= self->n_steps; i++)
    values[i] = 3 * values[self->steps[i].a] + values[self->steps[i].b] + 1;

  assert_ok (cug_buffer_fill (self->output, 0, 1, bench.stream, &error));
  bench_time_replays (exec, 1);
  assert_ok (cug_buffer_read_data (self->output, &actual, sizeof actual, bench.stream, &error));
  g_assert_cmpuint (actual, ==, 4 * values[self->n_steps] + 1);
}

/* In KiB. */
typedef struct
{
  double workspace;
  double baseline;
} Sizes;

static double
get_workspace_size (gpointer sizes)
{
  return ((Sizes *) sizes)->workspace;
}

static double
get_baseline_size (gpointer sizes)
{
  return ((Sizes *) sizes)->baseline;
}

static double
weigh_workspace (const Sequence *self)
{
  g_autoptr (CugGraph) graph = capture_with_temporaries (self);
  g_autoptr (CugWorkspace) workspace = checked (cug_workspace_new (bench.device, &error));
  g_autoptr (CugGraphExec) exec = checked (
      cug_graph_instantiate_with_workspace (graph, CUG_INSTANTIATE_FLAGS_NONE, workspace, &error));

  check_launch (self, exec);
  return (double) cug_workspace_get_size (workspace) / 1024;
}

/* A value is alive from the step that writes it to the last that reads it. */
static double
weigh_most_alive (const Sequence *self)
{
  g_autofree guint *last_use = g_new (guint, self->n_steps + 1);
  guint64 most = 0;

  for (guint i = 1; i <= self->n_steps; i++)
    last_use[i] = last_use[self->steps[i].a] = last_use[self->steps[i].b] = i;

  for (guint now = 1; now <= self->n_steps; now++)
    {
      guint64 alive = 0;

      for (guint i = 1; i <= now; i++)
        alive += last_use[i] >= now ? self->steps[i].size : 0;
      most = MAX (most, alive);
    }

  return (double) most / 1024;
}

static void
print_sizes (const char *name, Sizes sizes, const char *baseline_name, double bound)
{
  const Row row = {
    .name = name,
    .unit = "KiB",
    .repeats = 1,
    .ours = get_workspace_size,
    .baseline = get_baseline_size,
    .baseline_name = baseline_name,
    .target = TARGET_TIMES,
    .bound = bound,
    .on_any_device = TRUE,
  };

  table_measure (&row, &sizes);
}

static void
measure_chain_size (const char *name, CugKernel *kernel)
{
  g_autoptr (Sequence) chain = make_chain (kernel);

  print_sizes (name, (Sizes){ .workspace = weigh_workspace (chain), .baseline = MIB / 1024.0 },
               "one of them", 2);
}

static void
measure_random_sizes (const char *name, CugKernel *kernel)
{
  static const guint lengths[] = { 20, 100, 400 }, reaches[] = { 2, 4, 8, 32, 400 };
  static const guint octaves[] = { 1, 3, 6, 12 };
  Sizes worst = { .workspace = 0, .baseline = 1 };

  /* The three counts have no common factor, so every combination comes up. */
  for (guint i = 0; i < N_SEQUENCES; i++)
    {
      g_autoptr (Sequence) sequence =
          make_random (kernel, i, lengths[i % G_N_ELEMENTS (lengths)],
                       reaches[i % G_N_ELEMENTS (reaches)], octaves[i % G_N_ELEMENTS (octaves)]);
      Sizes sizes = { .workspace = weigh_workspace (sequence),
                      .baseline = weigh_most_alive (sequence) };

      if (sizes.workspace / sizes.baseline > worst.workspace / worst.baseline)
        worst = sizes;
    }

  print_sizes (name, worst, "alive at once", 1.25);
}

typedef struct
{
  Sequence *small;
  Sequence *large;
} Growth;

/* In ms. The layout is a part of instantiating, and has no call of its own. */
static double
time_instantiating (Sequence *self)
{
  gboolean is_first = self->graph == NULL;
  CugGraphExec *exec;
  double start, end;

  if (is_first)
    self->graph = capture_with_temporaries (self);

  start = bench_now ();
  exec = checked (cug_graph_instantiate (self->graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  end = bench_now ();

  if (is_first)
    check_launch (self, exec);
  g_object_unref (exec);
  assert_ok (cug_device_collect (bench.device, TRUE, &error));
  return (end - start) / 1000;
}

static double
instantiate_small (gpointer self)
{
  return time_instantiating (((Growth *) self)->small);
}

static double
instantiate_large (gpointer self)
{
  return time_instantiating (((Growth *) self)->large);
}

static void
measure_layout_time (const char *name, CugKernel *kernel)
{
  g_autoptr (Sequence) small = make_random (kernel, 1, 10000, 16, 6);
  g_autoptr (Sequence) large = make_random (kernel, 1, 100000, 16, 6);
  const Row row = {
    .name = name,
    .unit = "ms",
    .repeats = 5,
    .ours = instantiate_large,
    .baseline = instantiate_small,
    .baseline_name = "10000 of them",
    .target = TARGET_TIMES,
    .bound = 15,
    .on_any_device = TRUE,
  };

  table_measure (&row, &(Growth){ .small = small, .large = large });
}

typedef struct
{
  CugGraphExec *ours;
  CugGraphExec *rival;
} Rivals;

static double
replay_ours (gpointer self)
{
  return bench_time_replays (((Rivals *) self)->ours, 50);
}

static double
replay_rival (gpointer self)
{
  return bench_time_replays (((Rivals *) self)->rival, 50);
}

static void
compare_replays (const char *name,
                 CugKernel *kernel,
                 CugGraph *(*make_rival) (const Sequence *),
                 const char *rival_name,
                 double bound)
{
  g_autoptr (Sequence) chain = make_chain (kernel);
  g_autoptr (CugGraph) graph = capture_with_temporaries (chain), rival_graph = make_rival (chain);
  g_autoptr (CugGraphExec) ours =
      checked (cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  g_autoptr (CugGraphExec) rival =
      checked (cug_graph_instantiate (rival_graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  const Row row = {
    .name = name,
    .repeats = 41,
    .ours = replay_ours,
    .baseline = replay_rival,
    .baseline_name = rival_name,
    .target = TARGET_TIMES,
    .bound = bound,
  };

  table_measure (&row, &(Rivals){ .ours = ours, .rival = rival });
  check_launch (chain, ours);
  check_launch (chain, rival);
}

/* Both sides run the same kernels, so the bound only allows for noise. */
static void
measure_beside_buffers (const char *name, CugKernel *kernel)
{
  compare_replays (name, kernel, capture_with_buffers, "plain buffers", 1.02);
}

static void
measure_beside_allocation_nodes (const char *name, CugKernel *kernel)
{
  compare_replays (name, kernel, build_with_allocation_nodes, "alloc nodes", 1);
}

void
measure_temporaries (void)
{
  static const struct
  {
    const char *name;
    void (*measure) (const char *name, CugKernel *kernel);
  } rows[] = {
    { .name = "dataflow: workspace, chain of 50", .measure = measure_chain_size },
    { .name = "dataflow: workspace, worst of 120 random", .measure = measure_random_sizes },
    { .name = "dataflow: instantiate 100000 temporaries", .measure = measure_layout_time },
    { .name = "dataflow: 50 temporaries, beside buffers", .measure = measure_beside_buffers },
    { .name = "dataflow: 50 temporaries, beside nodes",
      .measure = measure_beside_allocation_nodes },
  };
  g_autoptr (CugKernel) kernel = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (rows); i++)
    {
      if (!table_wants (rows[i].name))
        continue;

      if (kernel == NULL)
        kernel = bench_compile (bench.device, source, "mix");
      rows[i].measure (rows[i].name, kernel);
    }
}
