/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Making a program, and how fast the CPU device runs kernels. */

#include <sched.h>

#include "bench.h"

#define N_ELEMENTS (1 << 20)
#define N_BLOCKS 64
#define BLOCK 256
#define N_WAITS 100

static const char saxpy_source[] =
    "__global__ void saxpy (float a, const float *x, float *y, int n)\n"
    "{ int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] += a * x[i]; }\n";

/* Both leave the number of waits in each thread's element. */
static const char waits_source[] =
    "__global__ void barriers (int *counts, int n)\n"
    "{ int count = 0; for (; count < n; count++) __syncthreads ();\n"
    "  counts[blockIdx.x * blockDim.x + threadIdx.x] = count; }\n"
    "__global__ void shuffles (int *counts, int n)\n"
    "{ int count = 0; for (int i = 0; i < n; i++) count = __shfl_xor_sync (~0u, count, 1) + 1;\n"
    "  counts[blockIdx.x * blockDim.x + threadIdx.x] = count; }\n";

static double
time_program (const char *source)
{
  double start = bench_now ();
  CugKernel *kernel = bench_compile (bench.device, source, "saxpy");
  double end = bench_now ();

  /* With nothing of it left in the process, the next one has to come from the disk. */
  g_assert_true (cug_kernel_has_signature (kernel));
  g_object_unref (kernel);
  assert_ok (cug_device_collect (bench.device, TRUE, &error));
  return (end - start) / 1000;
}

static double
start_warm (gpointer unused)
{
  return time_program (saxpy_source);
}

static double
start_cold (gpointer count)
{
  g_autofree char *source = g_strdup_printf ("%s// %u\n", saxpy_source, ++*(guint *) count);

  return time_program (source);
}

/* A kernel on the CPU device, with memory that the host can see. */
typedef struct
{
  CugKernel *kernel;
  CugStream *stream;
  CugBuffer *x, *y;
  GBytes *x_mapping, *y_mapping;
  guint n_runs;
} Job;

static void
job_init (Job *self, const char *source, const char *name)
{
  CugDevice *cpu = cug_device_get_cpu ();
  g_autoptr (CugMemoryResource) memory = NULL;
  gsize size = N_ELEMENTS * sizeof (float);

  self->kernel = bench_compile (cpu, source, name);
  assert_ok (self->stream = cug_stream_new (cpu, &error));
  assert_ok (memory = cug_pinned_memory_resource_new (cpu, &error));
  assert_ok (self->x = cug_memory_resource_allocate (memory, size, NULL, &error));
  assert_ok (self->y = cug_memory_resource_allocate (memory, size, NULL, &error));
  assert_ok (cug_buffer_fill (self->x, 0x3F800000 /* 1.0f */, 4, self->stream, &error));
  assert_ok (cug_buffer_fill (self->y, 0, 4, self->stream, &error));
  assert_ok (cug_stream_synchronize (self->stream, &error));
  assert_ok (self->x_mapping = cug_buffer_map (self->x, &error));
  assert_ok (self->y_mapping = cug_buffer_map (self->y, &error));
}

static void
job_clear (Job *self)
{
  g_clear_pointer (&self->x_mapping, g_bytes_unref);
  g_clear_pointer (&self->y_mapping, g_bytes_unref);
  g_clear_object (&self->x);
  g_clear_object (&self->y);
  g_clear_object (&self->stream);
  g_clear_object (&self->kernel);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Job, job_clear)

/* In nanoseconds for each thread of the grid. */
static double
job_run (Job *self, guint n_blocks, guint n_launches, const GValue *arguments, gsize n_arguments)
{
  double start = bench_now ();

  for (guint i = 0; i < n_launches; i++)
    assert_ok (cug_kernel_launch (self->kernel, self->stream, CUG_LAUNCH_CONFIG (n_blocks, BLOCK),
                                  arguments, n_arguments, &error));
  assert_ok (cug_stream_synchronize (self->stream, &error));
  self->n_runs += n_launches;
  return 1000 * (bench_now () - start) / n_launches / n_blocks / BLOCK;
}

static double
run_saxpy (gpointer data)
{
  Job *self = data;

  return job_run (self, N_ELEMENTS / BLOCK, 8, CUG_ARGS (2, self->x, self->y, N_ELEMENTS));
}

static void
plain_saxpy (float a, const float *x, float *y, int n)
{
  for (int i = 0; i < n; i++)
    y[i] += a * x[i];
}

static double
run_loop (gpointer data)
{
  /* As a kernel, the loop knows nothing of its arguments. */
  __typeof__ (plain_saxpy) *volatile loop = plain_saxpy;
  Job *self = data;
  double start = bench_now ();

  for (int i = 0; i < 8; i++, self->n_runs++)
    loop (2, g_bytes_get_data (self->x_mapping, NULL),
          (float *) g_bytes_get_data (self->y_mapping, NULL), N_ELEMENTS);
  return 1000 * (bench_now () - start) / 8 / N_ELEMENTS;
}

static double
run_waits (gpointer data)
{
  Job *self = data;

  return job_run (self, N_BLOCKS, 1, CUG_ARGS (self->y, N_WAITS)) / N_WAITS;
}

static void
set_affinity_of_all_threads (const cpu_set_t *cores)
{
  g_autoptr (GDir) threads = NULL;
  const char *id;

  assert_ok (threads = g_dir_open ("/proc/self/task", 0, &error));
  while ((id = g_dir_read_name (threads)) != NULL)
    sched_setaffinity ((pid_t) g_ascii_strtoll (id, NULL, 10), sizeof *cores, cores);
}

static void
measure_on_one_core (const Row *row, Job *job)
{
  cpu_set_t all, one;

  g_assert_no_errno (sched_getaffinity (0, sizeof all, &all));
  CPU_ZERO (&one);
  CPU_SET (sched_getcpu (), &one);

  set_affinity_of_all_threads (&one);
  table_measure (row, job);
  set_affinity_of_all_threads (&all);
}

static gboolean
can_run_on_cpu (const Row *row)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *compiler = NULL;

  if (!table_wants (row->name))
    return FALSE;

  if (!(compiler = cug_component_describe (CUG_COMPONENT_HOST_COMPILER, &error)))
    g_printerr ("Not measured: %s. %s\n", row->name, error->message);
  return compiler != NULL;
}

static void
measure_saxpy (void)
{
  const Row row = { "CPU device, one core: SAXPY, an element",
                    "ns",
                    21,
                    run_saxpy,
                    run_loop,
                    "C loop",
                    TARGET_TIMES,
                    3,
                    TRUE };
  g_auto (Job) job = { 0 };

  if (!can_run_on_cpu (&row))
    return;

  job_init (&job, saxpy_source, "saxpy");
  measure_on_one_core (&row, &job);
  for (const float *y = g_bytes_get_data (job.y_mapping, NULL), *end = y + N_ELEMENTS; y < end; y++)
    g_assert_cmpfloat (*y, ==, 2 * job.n_runs);
}

static void
measure_waits (const char *name, const char *kernel)
{
  const Row row = { name, "ns", 7, run_waits, NULL, NULL, TARGET_AT_MOST, 100, TRUE };
  g_auto (Job) job = { 0 };

  if (!can_run_on_cpu (&row))
    return;

  job_init (&job, waits_source, kernel);
  measure_on_one_core (&row, &job);
  for (int i = 0; i < N_BLOCKS * BLOCK; i++)
    g_assert_cmpint (((const int *) g_bytes_get_data (job.y_mapping, NULL))[i], ==, N_WAITS);
}

void
measure_programs (void)
{
  const Row warm = {
    "new program, warm cache", "ms", 21, start_warm, NULL, NULL, TARGET_AT_MOST, 5, TRUE
  };
  const Row cold = { "new program, cold cache", "ms", 3, start_cold };

  table_measure (&warm, NULL);
  table_measure (&cold, &(guint){ 0 });

  measure_saxpy ();
  measure_waits ("CPU device, one core: switch at a barrier", "barriers");
  measure_waits ("CPU device, one core: switch at a shuffle", "shuffles");
}
