/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/sample.h"

/* The checks also judge the files of version 1, so what they expect never changes. */

static const char source[] =
    "__device__ int launches = 0;\n"
    "struct Link { int scale; const int *target; };\n"
    "__global__ void count (int *out) { *out = ++launches; }\n"
    "__global__ void scale (const int *in, int *out, float gain)\n"
    "{ out[threadIdx.x] = in[threadIdx.x] * gain; }\n"
    "__global__ void follow (Link link, int *out) { *out = link.scale * *link.target; }\n"
    "__global__ void peek (size_t address, int *out) { *out = *(int *) address; }\n"
    "__global__ void repeat (cudaGraphConditionalHandle again, int *passes, int most)\n"
    "{ cudaGraphSetConditional (again, ++*passes < most); }\n";

static CugBuffer *
new_unified_number (int value)
{
  g_autoptr (CugMemoryResource) resource =
      checked (cug_unified_memory_resource_new (test_get_device (), &error));
  CugBuffer *number = allocate_from (resource, sizeof value);

  write_number (number, value);
  return number;
}

/* Copies a number to word @index of @out, after the graph's newest node. */
static void
add_store (CugGraph *graph, CugBuffer *out, guint index, CugBuffer *number)
{
  g_autoptr (CugBuffer) word = slice_of (out, 4 * index, 4);

  assert_ok (cug_graph_add_memcpy (graph, AFTER_LAST (graph), word, number, -1, &error));
}

static CugGraph *
new_setter (CugBuffer *out, guint index, int value)
{
  g_autoptr (CugBuffer) word = slice_of (out, 4 * index, 4);
  CugGraph *graph = new_graph ();

  assert_ok (cug_graph_add_memset (graph, ROOT, word, value, 4, &error));
  return graph;
}

static void
add_memory_kinds (CugGraph *graph)
{
  static int host = 3;
  g_autoptr (CugBuffer) out = new_numbers (0, 0, 0, 0, 0), temporary = new_temporary (graph, 4);
  g_autoptr (CugBuffer) pinned = test_allocate_pinned (4), unified = new_unified_number (2);
  g_autoptr (CugBuffer) pageable = wrap_host (&host);
  CugNode *store;

  write_number (pinned, 1);
  add_store (graph, out, 0, pinned);
  add_store (graph, out, 1, unified);
  add_store (graph, out, 2, pageable);

  add_store (graph, out, 3, temporary);
  store = get_last_node (graph);
  assert_ok (cug_graph_add_memset (graph, ROOT, temporary, 4, 4, &error));
  assert_ok (cug_graph_add_edge (graph, get_last_node (graph), store, &error));

  add_store (graph, out, 4, pinned);
  cug_node_set_label (named (get_last_node (graph), "off"), "kinds/last");
  assert_ok (cug_node_set_enabled (get_last_node (graph), FALSE, &error));
  add_output (graph, "kinds", out);
}

static void
add_matrices (CugGraph *graph)
{
  g_autoptr (CugBuffer) x = new_buffer_with ((float[]){ 1, 2, 3, 4 }, 16);
  g_autoptr (CugBuffer) turned = test_allocate_filled (16, 0), y = test_allocate_filled (16, 0);
  g_autoptr (CugStridedView) a = new_matrix (x, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  g_autoptr (CugStridedView) b = new_matrix (turned, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  g_autoptr (CugStridedView) b_turned = new_matrix (turned, CUG_DATA_TYPE_FLOAT32, 2, 2, 1, 2);
  g_autoptr (CugStridedView) c = new_matrix (y, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  g_autoptr (CugStridedView) column = new_matrix (y, CUG_DATA_TYPE_FLOAT32, 2, 1, 2, 1);
  g_autoptr (CugBlas) blas = checked (cug_blas_new (test_get_device (), &error));
  g_autoptr (GBytes) pattern = g_bytes_new ((float[]){ 2, 4, 6, 8 }, 16);

  assert_ok (cug_graph_add_memcpy_views (graph, ROOT, b_turned, a, &error));
  assert_ok (cug_graph_add_memset_pattern (graph, AFTER_LAST (graph), y, pattern, &error));
  assert_ok (cug_graph_add_memset_view (graph, AFTER_LAST (graph), column, CUG_ARG (100), &error));
  assert_ok (cug_graph_add_gemm (graph, AFTER_LAST (graph), blas, a, b, c, 2, 0.5, &error));
  add_input (graph, "matrix", a);
  add_output (graph, "product", c);
}

static void
add_control_flow (CugGraph *graph)
{
  g_autoptr (CugBuffer) out = new_numbers (0, 0, 0, 0), choice = new_number (1);
  g_autoptr (CugBuffer) goes_on = new_number (1), zero = new_number (0);
  g_autoptr (CugCondition) chosen = checked (cug_condition_new_from_buffer (choice, &error));
  g_autoptr (CugGraph) inner = new_setter (out, 0, 1), yes = new_setter (out, 1, 2);
  g_autoptr (CugGraph) no = new_setter (out, 1, -2), first = new_setter (out, 2, -3);
  g_autoptr (CugGraph) second = new_setter (out, 2, 3), pass = new_setter (out, 3, 4);

  assert_ok (cug_graph_add_child_graph (yes, ROOT, inner, &error));
  assert_ok (cug_graph_add_if_else (graph, ROOT, chosen, yes, no, &error));
  assert_ok (cug_graph_add_switch (graph, AFTER_LAST (graph), chosen,
                                   (CugGraph *[]){ first, second }, 2, &error));
  add_store (pass, goes_on, 0, zero);
  add_loop (graph, goes_on, pass);
  add_input (graph, "choice", choice);
  add_output (graph, "paths", out);
}

CugGraph *
build_sample_without_code (void)
{
  CugGraph *graph = new_graph ();

  assert_ok (cug_graph_add_empty (graph, ROOT, &error));
  add_memory_kinds (graph);
  add_matrices (graph);
  add_control_flow (graph);
  return graph;
}

void
check_sample_without_code (CugGraph *graph)
{
  g_autoptr (GPtrArray) labelled = cug_graph_find_nodes (graph, "kinds/*");
  g_autoptr (CugGraphExec) exec = instantiate (graph, OPTIMIZE);

  g_assert_cmpuint (labelled->len, ==, 1);
  g_assert_cmpstr (cug_node_get_name (labelled->pdata[0]), ==, "off");

  test_launch (exec);
  assert_port (exec, "kinds", 1, 2, 3, 4, 0);
  assert_port (exec, "paths", 1, 2, 3, 4);
  assert_port_starts_with (exec, "product", (float[]){ 60, 24, 72, 54 }, 16);

  write_port (exec, "choice", 0);
  test_launch (exec);
  assert_port (exec, "paths", 1, -2, -3, 4);
}

static CugNode *
add_sample_kernel (CugGraph *graph,
                   CugProgram *program,
                   const char *name,
                   guint n_threads,
                   const GValue *arguments,
                   gsize n_arguments)
{
  g_autoptr (CugKernel) kernel = checked (cug_program_get_kernel (program, name, &error));

  return (CugNode *) checked (cug_graph_add_kernel (graph, AFTER_LAST (graph), kernel,
                                                    CUG_LAUNCH_CONFIG (1, n_threads), arguments,
                                                    n_arguments, &error));
}

CugGraph *
build_sample_with_code (void)
{
  g_autoptr (CugProgram) program = checked (cug_program_new (test_get_device (), source, &error));
  g_autoptr (CugBuffer) x = new_numbers (2, 4), y = new_numbers (0, 0), marked = new_number (9);
  g_autoptr (CugBuffer) out = new_numbers (0, 0, 0, 0), passes = slice_of (out, 0, 4);
  g_autoptr (CugBuffer) followed = slice_of (out, 4, 4), peeked = slice_of (out, 8, 4);
  g_autoptr (CugBuffer) counted = slice_of (out, 12, 4);
  g_autoptr (GBytes) link = g_bytes_new ((guint64[]){ 10, cug_buffer_get_address (x) + 4 }, 16);
  g_autoptr (CugCondition) again = cug_condition_new (1);
  g_autoptr (CugGraph) pass = new_setter (followed, 0, 0);
  CugGraph *graph = new_setter (out, 0, 0);
  CugNode *node;

  add_sample_kernel (pass, program, "repeat", 1,
                     CUG_ARGS (again, passes, add_input (graph, "passes", 3)));
  assert_ok (cug_graph_add_while (graph, AFTER_LAST (graph), again, pass, &error));
  add_sample_kernel (graph, program, "scale", 2, CUG_ARGS (x, y, add_input (graph, "gain", 1.5)));
  node = add_sample_kernel (graph, program, "follow", 1, CUG_ARGS (link, followed));
  assert_ok (cug_node_declare_access (node, CUG_BUFFERS (x), CUG_BUFFERS (followed), &error));
  add_sample_kernel (graph, program, "peek", 1, CUG_ARGS (cug_buffer_get_address (marked), peeked));
  assert_ok (cug_graph_keep_alive (graph, G_OBJECT (marked), &error));
  add_sample_kernel (graph, program, "count", 1, CUG_ARGS (counted));
  add_input (graph, "x", x);
  add_output (graph, "y", y);
  add_output (graph, "out", out);

  /* Its variable is then not what the source says. */
  test_run (graph);
  return graph;
}

void
check_sample_with_code (CugGraph *graph)
{
  g_autoptr (CugGraphExec) exec = instantiate (graph, OPTIMIZE);
  g_autoptr (CugBuffer) x = new_numbers (5, 7);

  test_launch (exec);
  assert_port (exec, "y", 3, 6);
  assert_port (exec, "out", 3, 40, 9, 2);

  set_port (exec, "x", x);
  set_port (exec, "gain", 2);
  set_port (exec, "passes", 5);
  test_launch (exec);
  assert_port (exec, "y", 10, 14);
  assert_port (exec, "out", 5, 70, 9, 3);
}
