/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Solves a linear system by conjugate gradients. The whole solve, with the loop that runs until it
 * has converged, is one launch of a graph; and the tolerance is changed on the executable.
 * The kernels are in ../kernels/conjugate-gradient.cu. */

#include <cugraph-glib.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#define SIDE 64
#define N 4096
#define MAX_ITERATIONS 1000

/* No eigenvalue of the matrix is lower, so the error is at most the residual divided by this. */
#define LEAST_EIGENVALUE 0.1

#define EACH_ELEMENT CUG_LAUNCH_CONFIG (N / 256, 256)
#define ONE_BLOCK CUG_LAUNCH_CONFIG (1, 256)
#define ONE_THREAD CUG_LAUNCH_CONFIG (1, 1)

G_STATIC_ASSERT (N == SIDE * SIDE);

static const char source[] = {
#include "conjugate-gradient.cu.inc"
};

typedef struct
{
  CugDevice *device;
  CugProgram *program;
  GPtrArray *buffers; /* owns those below */

  CugBuffer *b, *x, *residual, *direction, *product;
  CugBuffer *squared_residual, *next_squared_residual, *curvature;
  CugBuffer *iterations, *goes_on;
} Solver;

static void
solver_clear (Solver *self)
{
  g_clear_object (&self->program);
  g_clear_pointer (&self->buffers, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Solver, solver_clear)

static gboolean
allocate (Solver *self, CugBuffer **buffer, gsize size, GError **error)
{
  g_autoptr (CugMemoryResource) memory = cug_device_get_memory_resource (self->device);

  if (!(*buffer = cug_memory_resource_allocate (memory, size, NULL, error)))
    return FALSE;

  g_ptr_array_add (self->buffers, *buffer);
  return TRUE;
}

static gboolean
solver_init (Solver *self, GError **error)
{
  self->buffers = g_ptr_array_new_with_free_func (g_object_unref);

  return (self->device = cug_device_get_default (error)) &&
         (self->program = cug_program_new (self->device, source, error)) &&
         allocate (self, &self->b, N * sizeof (double), error) &&
         allocate (self, &self->x, N * sizeof (double), error) &&
         allocate (self, &self->residual, N * sizeof (double), error) &&
         allocate (self, &self->direction, N * sizeof (double), error) &&
         allocate (self, &self->product, N * sizeof (double), error) &&
         allocate (self, &self->squared_residual, sizeof (double), error) &&
         allocate (self, &self->next_squared_residual, sizeof (double), error) &&
         allocate (self, &self->curvature, sizeof (double), error) &&
         allocate (self, &self->iterations, sizeof (int), error) &&
         allocate (self, &self->goes_on, sizeof (int), error);
}

static gboolean
launch (Solver *self,
        const char *name,
        CugStream *stream,
        const CugLaunchConfig *config,
        const GValue *arguments,
        gsize n_arguments,
        GError **error)
{
  g_autoptr (CugKernel) kernel = cug_program_get_kernel (self->program, name, error);

  return kernel != NULL &&
         cug_kernel_launch (kernel, stream, config, arguments, n_arguments, error);
}

static gboolean
enqueue_start (Solver *self, CugStream *stream, GError **error)
{
  return cug_buffer_fill (self->x, 0, 1, stream, error) &&
         cug_buffer_fill (self->iterations, 0, sizeof (int), stream, error) &&
         cug_buffer_fill (self->goes_on, TRUE, sizeof (int), stream, error) &&
         cug_buffer_copy_to (self->b, self->residual, stream, error) &&
         cug_buffer_copy_to (self->b, self->direction, stream, error) &&
         launch (self, "dot", stream, ONE_BLOCK,
                 CUG_ARGS (self->b, self->b, self->squared_residual, N), error);
}

static gboolean
enqueue_iteration (Solver *self, double tolerance, CugStream *stream, GError **error)
{
  CugBuffer *now = self->squared_residual, *next = self->next_squared_residual;
  CugBuffer *residual = self->residual, *direction = self->direction, *product = self->product;

  return launch (self, "apply_matrix", stream, EACH_ELEMENT, CUG_ARGS (direction, product, SIDE),
                 error) &&
         launch (self, "dot", stream, ONE_BLOCK, CUG_ARGS (direction, product, self->curvature, N),
                 error) &&
         launch (self, "step", stream, EACH_ELEMENT,
                 CUG_ARGS (self->x, residual, direction, product, now, self->curvature, N),
                 error) &&
         launch (self, "dot", stream, ONE_BLOCK, CUG_ARGS (residual, residual, next, N), error) &&
         launch (self, "turn", stream, EACH_ELEMENT, CUG_ARGS (direction, residual, now, next, N),
                 error) &&
         launch (self, "decide", stream, ONE_THREAD,
                 CUG_ARGS (tolerance, MAX_ITERATIONS, now, next, self->iterations, self->goes_on),
                 error);
}

/* Returns the solve, and the executable's node whose first argument is the tolerance. */
static CugGraphExec *
build (Solver *self, CugNode **decision, GError **error)
{
  g_autoptr (CugGraphBuilder) builder = cug_graph_builder_new (self->device, error);
  g_autoptr (CugCondition) condition = NULL;
  g_autoptr (CugGraph) body = NULL, graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  CugNode *last;

  /* A loop's body is an ordinary graph. */
  if (builder == NULL || !cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, error) ||
      !enqueue_iteration (self, 1, CUG_STREAM (builder), error))
    return NULL;
  last = cug_graph_builder_get_last_node (builder);
  if (!(body = cug_graph_builder_end (builder, error)))
    return NULL;

  if (!(condition = cug_condition_new_from_buffer (self->goes_on, error)) ||
      !cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, error) ||
      !enqueue_start (self, CUG_STREAM (builder), error) ||
      !cug_graph_builder_add_while (builder, condition, body, error) ||
      !(graph = cug_graph_builder_end (builder, error)))
    return NULL;

  if (!(exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, error)) ||
      !(*decision = cug_graph_exec_get_node (exec, last, error)))
    return NULL;

  return g_steal_pointer (&exec);
}

/* Picks the solution first, and makes the right-hand side from it. */
static gboolean
pose_problem (Solver *self, double *solution, CugStream *stream, GError **error)
{
  g_autoptr (GRand) generator = g_rand_new_with_seed (42);

  for (int i = 0; i < N; i++)
    solution[i] = g_rand_double_range (generator, -1, 1);

  return cug_buffer_write_data (self->x, solution, N * sizeof (double), stream, error) &&
         launch (self, "apply_matrix", stream, EACH_ELEMENT, CUG_ARGS (self->x, self->b, SIDE),
                 error);
}

static gboolean
check (Solver *self, const double *solution, double tolerance, CugStream *stream, GError **error)
{
  g_autofree double *x = g_new (double, N);
  double distance = 0;
  int iterations;

  if (!cug_buffer_read_data (self->x, x, N * sizeof (double), stream, error) ||
      !cug_buffer_read_data (self->iterations, &iterations, sizeof iterations, stream, error))
    return FALSE;

  for (int i = 0; i < N; i++)
    distance = hypot (distance, x[i] - solution[i]);
  g_print ("%9.0e %11d %9.1e\n", tolerance, iterations, distance);

  if (distance <= tolerance / LEAST_EIGENVALUE && iterations < MAX_ITERATIONS)
    return TRUE;

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_FAILED, "The solver did not converge");
  return FALSE;
}

static gboolean
run (GError **error)
{
  static const double tolerances[] = { 1e-2, 1e-6, 1e-10 };
  g_autofree double *solution = g_new (double, N);
  g_auto (Solver) solver = { 0 };
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  CugNode *decision;

  if (!solver_init (&solver, error) || !(stream = cug_stream_new (solver.device, error)) ||
      !pose_problem (&solver, solution, stream, error) ||
      !(exec = build (&solver, &decision, error)))
    return FALSE;

  g_print ("Device: %s\n%d unknowns, and one launch for each solve\n\n",
           cug_device_get_name (solver.device), N);
  g_print ("Tolerance  Iterations     Error\n");

  for (gsize i = 0; i < G_N_ELEMENTS (tolerances); i++)
    if (!cug_kernel_node_set_argument (CUG_KERNEL_NODE (decision), 0, CUG_ARG (tolerances[i]),
                                       error) ||
        !cug_graph_exec_launch (exec, stream, error) ||
        !check (&solver, solution, tolerances[i], stream, error))
      return FALSE;

  return TRUE;
}

int
main (void)
{
  g_autoptr (GError) error = NULL;

  setlocale (LC_ALL, "");
  if (run (&error))
    return EXIT_SUCCESS;

  g_printerr ("conjugate-gradient: %s\n", error->message);
  return EXIT_FAILURE;
}
