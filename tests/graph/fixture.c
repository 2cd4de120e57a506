/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#define PATIENCE (10 * G_TIME_SPAN_SECOND)

static const char kernels[] =
    "__global__ void append (int *log, int digit) { *log = *log * 10 + digit; }\n"
    "__global__ void add (int *sum, int amount) { atomicAdd (sum, amount); }\n"
    "__global__ void add_from (int *sum, const int *amount) { *sum += *amount; }\n"
    "__global__ void step (const int *in, int *out, int amount) { *out = *in + amount; }\n"
    "__global__ void copy (const int *in, int *out, size_t n) { while (n--) out[n] = in[n]; }\n"
    "__global__ void read_address (size_t address, int *out) { *out = *(int *) address; }\n"
    "__global__ void read_table (const size_t *table, int *out) { *out = *(int *) *table; }\n"
    "struct Link { const int *target; };\n"
    "__global__ void read_struct (Link link, int *out) { *out = *link.target; }\n"
    "__global__ void store (double *out, float real, size_t size, unsigned count)\n"
    "{ out[0] = real; out[1] = size; out[2] = count; }\n"
    "__global__ void decide (cudaGraphConditionalHandle condition, const int *value)\n"
    "{ cudaGraphSetConditional (condition, *value); }\n"
    "__global__ void count_down (cudaGraphConditionalHandle condition, int *left)\n"
    "{ cudaGraphSetConditional (condition, --*left > 0); }\n";

CugKernel *
get_kernel (const char *name)
{
  return test_get_kernel (kernels, name);
}

CugBuffer *
new_number (int value)
{
  CugBuffer *number = test_allocate (sizeof value);

  write_number (number, value);
  return number;
}

void
write_number (CugBuffer *number, int value)
{
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_ok (cug_buffer_write_data (number, &value, sizeof value, stream, &error));
}

int
read_number (CugBuffer *number)
{
  int value;

  test_read (number, &value, sizeof value);
  return value;
}

int
take_number (CugBuffer *number)
{
  int value = read_number (number);

  write_number (number, 0);
  return value;
}

static void
enqueue (gpointer stream, const char *name, CugBuffer *number, int value)
{
  g_autoptr (CugKernel) kernel = get_kernel (name);

  assert_ok (cug_kernel_launch (kernel, stream, ONE_THREAD, CUG_ARGS (number, value), &error));
}

void
enqueue_append (gpointer stream, CugBuffer *log, int digit)
{
  enqueue (stream, "append", log, digit);
}

void
enqueue_add (gpointer stream, CugBuffer *sum, int amount)
{
  enqueue (stream, "add", sum, amount);
}

gpointer
add_append (CugGraph *graph, CugNode *const *after, gsize n_after, CugBuffer *log, int digit)
{
  g_autoptr (CugKernel) append = get_kernel ("append");

  return checked (cug_graph_add_kernel (graph, after, n_after, append, ONE_THREAD,
                                        CUG_ARGS (log, digit), &error));
}

gpointer
add_add (CugGraph *graph, CugNode *const *after, gsize n_after, CugBuffer *sum, int amount)
{
  g_autoptr (CugKernel) add = get_kernel ("add");

  return checked (cug_graph_add_kernel (graph, after, n_after, add, ONE_THREAD,
                                        CUG_ARGS (sum, amount), &error));
}

gpointer
add_last (CugGraph *graph, const char *name, const GValue *arguments, gsize n_arguments)
{
  g_autoptr (CugKernel) kernel = get_kernel (name);
  guint count = cug_graph_get_node_count (graph);
  CugNode *last = count > 0 ? get_node (graph, count - 1) : NULL;

  return checked (cug_graph_add_kernel (graph, &last, count > 0, kernel, ONE_THREAD, arguments,
                                        n_arguments, &error));
}

CugBuffer *
new_table (guint64 address)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  CugBuffer *table = test_allocate (sizeof address);

  assert_ok (cug_buffer_write_data (table, &address, sizeof address, stream, &error));
  return table;
}

CugGraph *
new_graph (void)
{
  return checked (cug_graph_new (test_get_device (), &error));
}

CugGraph *
new_append_graph (CugBuffer *log, int digit)
{
  CugGraph *graph = new_graph ();

  add_append (graph, ROOT, log, digit);
  return graph;
}

CugGraph *
end_capture (CugGraphBuilder *builder)
{
  return checked (cug_graph_builder_end (builder, &error));
}

CugGraphExec *
instantiate (CugGraph *graph, CugInstantiateFlags flags)
{
  return checked (cug_graph_instantiate (graph, flags, &error));
}

int
launch_and_take (CugGraphExec *exec, CugBuffer *number)
{
  test_launch (exec);
  return take_number (number);
}

int
run_and_take (CugGraph *graph, CugBuffer *number)
{
  test_run (graph);
  return take_number (number);
}

gpointer
named (gpointer node, const char *name)
{
  cug_node_set_name (node, name);
  return node;
}

gpointer
get_node (CugGraph *graph, guint index)
{
  g_autoptr (GPtrArray) nodes = cug_graph_get_nodes (graph);

  g_assert_cmpuint (index, <, nodes->len);
  return nodes->pdata[index];
}

gpointer
get_exec_node (CugGraphExec *exec, gpointer node)
{
  return checked (cug_graph_exec_get_node (exec, node, &error));
}

void
assert_dependencies (gpointer node, CugNode *const *expected, gsize n_expected)
{
  g_autoptr (GPtrArray) dependencies = cug_node_get_dependencies (node);

  g_assert_cmpuint (dependencies->len, ==, n_expected);
  for (gsize i = 0; i < n_expected; i++)
    {
      g_autoptr (GPtrArray) dependents = cug_node_get_dependents (expected[i]);

      g_assert_true (g_ptr_array_find (dependencies, expected[i], NULL));
      g_assert_true (g_ptr_array_find (dependents, node, NULL));
    }
}

void
assert_prints (gpointer node, const char *pattern)
{
  g_autofree char *text = cug_node_to_string (node);

  assert_matches (text, pattern);
}

void
assert_explains (CugGraphExec *exec, const char *pattern)
{
  g_autofree char *text = checked (cug_graph_exec_explain (exec, &error));

  assert_matches (text, pattern);
}

void
fill_now (CugBuffer *buffer, guint8 byte)
{
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_ok (cug_buffer_fill (buffer, byte, 1, stream, &error));
  assert_ok (cug_stream_synchronize (stream, &error));
}

CugEvent *
new_event (void)
{
  return checked (cug_event_new (test_get_device (), CUG_EVENT_FLAGS_NONE, &error));
}

CugStridedView *
new_matrix (CugBuffer *buffer,
            CugDataType type,
            gint64 rows,
            gint64 columns,
            gint64 row_stride,
            gint64 column_stride)
{
  gint64 size = cug_data_type_get_size (type);
  gint64 shape[] = { rows, columns }, strides[] = { row_stride * size, column_stride * size };

  return checked (cug_strided_view_new_strided (buffer, type, shape, 2, strides, 2, 0, &error));
}

guint
count_live (CugMemoryResource *tracker)
{
  test_collect ();
  return cug_tracking_memory_resource_get_allocation_count (CUG_TRACKING_MEMORY_RESOURCE (tracker));
}

void
note_call (gpointer calls)
{
  ((Calls *) calls)->caller = g_thread_self ();
  ((Calls *) calls)->n_calls++;
}

void
note_destroy (gpointer calls)
{
  ((Calls *) calls)->destroyer = g_thread_self ();
  ((Calls *) calls)->n_destroys++;
}

struct _Gate
{
  TestGate *gate;
  GAsyncQueue *requests;
  GThread *keeper;
};

static gpointer
keep_gate (gpointer data)
{
  Gate *self = data;
  gpointer request = g_async_queue_timeout_pop (self->requests, PATIENCE);

  test_gate_open (self->gate);
  return request;
}

Gate *
gate_new (void)
{
  Gate *self = g_new (Gate, 1);

  self->gate = test_gate_new ();
  self->requests = g_async_queue_new ();
  self->keeper = g_thread_new ("gate", keep_gate, self);
  return self;
}

void
gate_hold (Gate *self, gpointer stream)
{
  test_gate_hold (self->gate, stream);
}

void
gate_open (Gate *self)
{
  g_async_queue_push (self->requests, self);
  if (g_thread_join (self->keeper) == NULL)
    g_test_fail_printf ("A call blocked until the held kernel was let go");

  g_async_queue_unref (self->requests);
  test_gate_free (self->gate);
  g_free (self);
}

static void
set_up_subject (Subject *self, gconstpointer way)
{
  *self = (Subject){ GPOINTER_TO_INT (way), IN_PLACE, new_graph () };
}

static void
tear_down_subject (Subject *self, gconstpointer way)
{
  g_clear_object (&self->exec);
  g_clear_object (&self->graph);
  test_collect ();
}

void
add_test_for_each_way (const char *path, void (*test) (Subject *, gconstpointer))
{
  static const char *const names[] = { "by-instantiating", "by-update", "by-get-node" };

  for (guint way = 0; way < G_N_ELEMENTS (names); way++)
    {
      g_autofree char *full_path = g_strdup_printf ("%s/%s", path, names[way]);

      g_test_add (full_path, Subject, GUINT_TO_POINTER (way), set_up_subject, test,
                  tear_down_subject);
    }
}

gpointer
subject_edit (Subject *self, gpointer node)
{
  if (self->way != BY_INSTANTIATING)
    self->exec = instantiate (self->graph, self->flags);

  return self->way == BY_GET_NODE ? get_exec_node (self->exec, node) : node;
}

void
subject_run (Subject *self)
{
  if (self->way == BY_UPDATE)
    assert_ok (cug_graph_exec_update (self->exec, self->graph, &error));

  if (self->way == BY_INSTANTIATING)
    test_run (self->graph);
  else
    test_launch (self->exec);
}
