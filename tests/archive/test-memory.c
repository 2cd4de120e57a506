/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a file keeps of memory, ports and addresses. */

#include "archive/fixture.h"
#include "graph/framework.h"

/* It is more than the writer holds at once, and no multiple of anything. */
#define LARGE_SIZE (33 * MIB + 12)

#define STALE_BYTE 0x5e

/* One of the sizes that cug_archive_inspect() gives for the graph's file. */
static guint64
measure_file (CugGraph *graph, const char *key)
{
  g_autoptr (GFile) file = save_graph (graph);
  g_autoptr (GVariant) facts = checked (cug_archive_inspect (file, NULL, &error));
  guint64 size;

  g_assert_true (g_variant_lookup (facts, key, "t", &size));
  return size;
}

static CugBuffer *
get_buffer_argument (CugGraph *graph, guint node, guint index)
{
  g_auto (GValue) value = G_VALUE_INIT;

  assert_ok (cug_kernel_node_get_argument (get_node (graph, node), index, &value, &error));
  return g_value_dup_object (&value);
}

static int
run_with (CugGraph *graph, CugInstantiateFlags flags, int value)
{
  g_autoptr (CugBuffer) old = cug_port_get_buffer (port_of (graph, "x"));
  g_autoptr (CugBuffer) x = test_allocate_filled (cug_buffer_get_size (old), 0);
  g_autoptr (CugBuffer) y = test_allocate_filled (cug_buffer_get_size (old), 0);
  g_autoptr (CugGraphExec) exec = instantiate (graph, flags);

  set_port (exec, "x", x);
  set_port (exec, "y", y);
  write_port (exec, "x", value);
  test_launch (exec);
  return read_port (exec, "y");
}

/* With new memory for both ports, “y” is “x” plus @amount, whatever the flags. */
static void
assert_adds (CugGraph *graph, int amount)
{
  g_assert_cmpint (run_with (graph, IN_PLACE, 100), ==, 100 + amount);
  g_assert_cmpint (run_with (graph, OPTIMIZE, 200), ==, 200 + amount);
}

static CugGraph *
with_ports (CugGraph *graph, CugBuffer *x, CugBuffer *y)
{
  add_input (graph, "x", x);
  add_output (graph, "y", y);
  return graph;
}

static CugGraph *
build_kinds (void)
{
  static int host = 4000;
  g_autoptr (CugMemoryResource) resource =
      checked (cug_unified_memory_resource_new (test_get_device (), &error));
  g_autoptr (CugBuffer) device = new_number (1), pinned = test_allocate_pinned (4);
  g_autoptr (CugBuffer) unified = allocate_from (resource, 4), pageable = wrap_host (&host);
  g_autoptr (CugBuffer) sum = new_number (0), constant = wrap_read_only (device);
  CugGraph *graph = new_graph ();

  write_number (pinned, 20);
  write_number (unified, 300);
  assert_ok (cug_graph_add_memcpy (graph, ROOT, sum, pageable, 4, &error));
  add_last (graph, "add_from", CUG_ARGS (sum, constant));
  add_last (graph, "add_from", CUG_ARGS (sum, pinned));
  add_last (graph, "add_from", CUG_ARGS (sum, unified));
  add_output (graph, "sum", sum);
  return graph;
}

static void
check_kinds (CugGraph *graph)
{
  static const CugMemoryKind kinds[] = { CUG_MEMORY_KIND_DEVICE, CUG_MEMORY_KIND_PINNED,
                                         CUG_MEMORY_KIND_UNIFIED };

  test_run (graph);
  assert_port (graph, "sum", 4321);
  g_assert_cmpint (cug_buffer_get_kind (cug_memcpy_node_get_source (get_node (graph, 0))), ==,
                   CUG_MEMORY_KIND_HOST);
  for (guint i = 0; i < G_N_ELEMENTS (kinds); i++)
    {
      g_autoptr (CugBuffer) buffer = get_buffer_argument (graph, 1 + i, 1);

      g_assert_cmpint (cug_buffer_get_kind (buffer), ==, kinds[i]);
    }
}

/* It uses bytes 100 to 120 of a large buffer, through two slices and a wrapper that overlap. */
static CugGraph *
build_aliases (void)
{
  g_autoptr (CugBuffer) whole = test_allocate_filled (MIB, 1), y = new_number (0);
  g_autoptr (CugBuffer) wide = slice_of (whole, 100, 16), last = slice_of (whole, 112, 8);
  g_autoptr (CugBuffer) alias = checked (cug_buffer_new_from_address (
      test_get_device (), cug_buffer_get_address (whole) + 112, 4, G_OBJECT (whole), &error));
  CugGraph *graph = new_graph ();

  assert_ok (cug_graph_add_memset (graph, ROOT, wide, 5, 4, &error));
  add_add (graph, AFTER_LAST (graph), last, 10);
  add_step (graph, alias, y, 100);
  add_output (graph, "y", y);
  return graph;
}

static void
check_aliases (CugGraph *graph)
{
  g_autoptr (CugGraphExec) exec = instantiate (graph, OPTIMIZE);
  CugBuffer *wide = cug_memset_node_get_destination (get_node (graph, 0));

  test_launch (exec);
  assert_port (exec, "y", 115);
  g_assert_cmpuint (cug_buffer_get_address (wide) % 256, ==, 100);
  g_assert_cmpuint (measure_file (graph, "memory"), ==, 20 + 4);
}

static guint32 *
make_large_contents (void)
{
  guint32 *words = g_malloc (LARGE_SIZE);

  for (guint32 i = 0; i < LARGE_SIZE / sizeof *words; i++)
    words[i] = i * 2654435761u;
  return words;
}

static CugGraph *
build_large (void)
{
  g_autofree guint32 *words = make_large_contents ();
  g_autoptr (CugBuffer) large = new_buffer_with (words, LARGE_SIZE);
  g_autoptr (CugBuffer) small = new_number (7), pinned = test_allocate_pinned (4);
  CugGraph *graph = new_graph ();

  write_number (pinned, 8);
  add_input (graph, "large", large);
  add_input (graph, "small", small);
  add_input (graph, "pinned", pinned);
  return graph;
}

static void
check_large (CugGraph *graph)
{
  g_autofree guint32 *words = make_large_contents ();

  assert_port_starts_with (graph, "large", words, LARGE_SIZE);
  assert_port (graph, "small", 7);
  assert_port (graph, "pinned", 8);
}

static CugGraph *
build_ports (void)
{
  g_autoptr (CugBuffer) x = new_numbers (1, 2, 3, 4, 5, 6), y = new_number (0);
  g_autoptr (CugBuffer) numbers = test_allocate_filled (24, 0), last = slice_of (x, 20, 4);
  g_autoptr (CugStridedView) matrix = new_matrix (x, CUG_DATA_TYPE_INT32, 2, 3, 1, 2);
  CugGraph *graph = new_graph ();
  CugPort *real = add_input (graph, "real", 0.25), *amount = add_input (graph, "amount", -3);
  CugPort *size = add_input (graph, "size", G_MAXUINT64 - 2047);

  add_step (graph, last, y, amount);
  add_last (graph, "store", CUG_ARGS (numbers, real, size, 1));
  add_input (graph, "x", matrix);
  add_output (graph, "y", y);
  add_output (graph, "numbers", numbers);
  return graph;
}

static void
check_ports (CugGraph *graph)
{
  static const char *const names[] = { "real", "amount", "size", "x", "y", "numbers" };
  g_autoptr (CugStridedView) matrix = cug_port_get_view (port_of (graph, "x"));
  g_autoptr (CugBuffer) other = new_numbers (0, 0, 0, 0, 0, 60);
  g_autoptr (CugStridedView) by_rows = new_matrix (other, CUG_DATA_TYPE_INT32, 2, 3, 3, 1);
  g_autoptr (CugGraphExec) exec = instantiate (graph, OPTIMIZE);
  g_autoptr (GPtrArray) ports = cug_graph_get_ports (graph);

  g_assert_cmpuint (ports->len, ==, G_N_ELEMENTS (names));
  for (guint i = 0; i < ports->len; i++)
    {
      g_assert_cmpstr (cug_port_get_name (ports->pdata[i]), ==, names[i]);
      g_assert_cmpint (cug_port_get_direction (ports->pdata[i]), ==,
                       i < 4 ? CUG_PORT_DIRECTION_INPUT : CUG_PORT_DIRECTION_OUTPUT);
    }
  g_assert_null (cug_port_get_view (port_of (graph, "y")));
  g_assert_cmpint (cug_strided_view_get_data_type (matrix), ==, CUG_DATA_TYPE_INT32);
  g_assert_cmpmem (cug_strided_view_get_shape (matrix, &(gsize){ 0 }), 16, ((gint64[]){ 2, 3 }),
                   16);

  test_launch (exec);
  assert_port (exec, "y", 3);
  assert_port_starts_with (exec, "numbers", (double[]){ 0.25, 0x1p64 - 2048 }, 16);

  assert_fails (try_set (exec, "x", by_rows), INVALID_ARGUMENT, "*“x”*");
  set_port (exec, "x", other);
  set_port (exec, "amount", 7);
  test_launch (exec);
  assert_port (exec, "y", 67);
}

/* A typed port has been given a plain buffer, and a number port, which a body uses, another number. */
static CugGraph *
build_ports_that_were_set (void)
{
  g_autoptr (CugBuffer) old = new_number (1), x = new_number (20), y = new_number (0);
  g_autoptr (CugStridedView) matrix = new_matrix (old, CUG_DATA_TYPE_INT32, 1, 1, 1, 1);
  g_autoptr (CugGraph) child = new_graph ();
  CugGraph *graph = new_graph ();

  add_step (child, old, y, add_input (graph, "k", 1));
  assert_ok (cug_graph_add_child_graph (graph, ROOT, child, &error));
  add_input (graph, "x", matrix);
  add_output (graph, "y", y);
  set_port (graph, "x", x);
  set_port (graph, "k", 300);
  return graph;
}

static void
check_ports_that_were_set (CugGraph *graph)
{
  g_autoptr (CugStridedView) matrix = cug_port_get_view (port_of (graph, "x"));

  g_assert_nonnull (matrix);
  test_run (graph);
  assert_port (graph, "y", 320);
  assert_adds (graph, 300);
}

/* The nodes were given views, and the ports' plain buffers have taken their place. */
static CugGraph *
build_views_that_were_moved (void)
{
  g_autoptr (CugBuffer) old_x = test_allocate_filled (20, 0), old_y = test_allocate_filled (16, 0);
  g_autoptr (CugBuffer) x = new_buffer_with ((float[]){ 0, 1, 2, 3, 4 }, 20);
  g_autoptr (CugBuffer) y = test_allocate_filled (16, 0), last = new_number (0);
  g_autoptr (CugBuffer) elements = slice_of (old_x, 4, 16);
  CugGraph *graph = new_graph ();
  g_autoptr (CugBuffer) hidden = new_temporary (graph, 16);
  g_autoptr (CugStridedView) a = new_matrix (elements, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  g_autoptr (CugStridedView) b = new_matrix (hidden, CUG_DATA_TYPE_FLOAT32, 2, 2, 1, 2);
  g_autoptr (CugStridedView) c = new_matrix (old_y, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  g_autoptr (CugStridedView) word = checked (cug_strided_view_new_strided (
      old_x, CUG_DATA_TYPE_INT32, (gint64[]){ 1 }, 1, (gint64[]){ 4 }, 1, 16, &error));
  g_autoptr (CugBlas) blas = checked (cug_blas_new (test_get_device (), &error));

  assert_ok (cug_graph_add_memcpy_views (graph, ROOT, b, a, &error));
  assert_ok (cug_graph_add_gemm (graph, AFTER_LAST (graph), blas, a, b, c, 1, 0, &error));
  add_step (graph, word, last, 0);
  with_ports (graph, old_x, old_y);
  add_output (graph, "last", last);
  set_port (graph, "x", x);
  set_port (graph, "y", y);
  return graph;
}

static void
check_views_that_were_moved (CugGraph *graph)
{
  test_run (graph);
  assert_port_starts_with (graph, "y", (float[]){ 7, 10, 15, 22 }, 16);
  assert_port_starts_with (graph, "last", (float[]){ 4 }, 4);
}

static CugGraph *
build_no_bytes (void)
{
  g_autoptr (CugBuffer) none = test_allocate (0), pinned = test_allocate_pinned (0);
  g_autoptr (CugBuffer) y = new_number (5), end = slice_of (y, 4, 0);
  CugGraph *graph = new_graph ();
  g_autoptr (CugBuffer) hidden = new_temporary (graph, 0);

  assert_ok (cug_graph_add_memcpy (graph, ROOT, hidden, pinned, -1, &error));
  add_last (graph, "copy", CUG_ARGS (none, end, 0));
  add_last (graph, "copy", CUG_ARGS (hidden, (void *) NULL, 0));
  add_output (graph, "y", y);
  return graph;
}

static void
check_no_bytes (CugGraph *graph)
{
  test_run (graph);
  assert_port (graph, "y", 5);
}

static CugGraph *
build_temporaries (void)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0);
  CugGraph *graph = with_ports (new_chain_graph (x, y, 4, MIB), x, y);
  g_autoptr (CugBuffer) whole = new_temporary (graph, 4096), part = slice_of (whole, 1028, 4);

  assert_ok (cug_graph_add_memset (graph, AFTER_LAST (graph), whole, 10, 4, &error));
  add_last (graph, "add_from", CUG_ARGS (y, part));
  return graph;
}

static void
check_temporaries (CugGraph *graph)
{
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (CugGraphExec) exec = instantiate_in (graph, IN_PLACE, workspace);

  assert_adds (graph, 14);
  g_assert_cmpuint (cug_workspace_get_size (workspace), ==, 2 * MIB);
  g_assert_cmpuint (measure_file (graph, "memory"), ==, 8);
  g_assert_cmpuint (measure_file (graph, "blank-memory"), ==, 0);
}

static CugNode *
add_struct_reader (CugGraph *graph, CugBuffer *target, guint64 offset, CugBuffer *out)
{
  guint64 address = cug_buffer_get_address (target) + offset;
  g_autoptr (GBytes) link = g_bytes_new (&address, sizeof address);

  return add_last (graph, "read_struct", CUG_ARGS (link, out));
}

/* The first struct points into a port, and the second into what has become a temporary. */
static CugGraph *
build_declared_access (void)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0), weights = new_numbers (1, 20);
  g_autoptr (CugBuffer) stand_in = new_number (0), weight = new_number (0);
  CugGraph *graph = with_ports (new_graph (), x, y);
  g_autoptr (CugBuffer) hidden = new_temporary (graph, 4);
  CugNode *node = add_struct_reader (graph, x, 0, hidden);

  assert_ok (cug_node_declare_access (node, CUG_BUFFERS (x), CUG_BUFFERS (hidden), &error));
  node = add_struct_reader (graph, stand_in, 0, y);
  assert_ok (cug_node_declare_access (node, CUG_BUFFERS (stand_in), CUG_BUFFERS (y), &error));
  assert_ok (cug_node_rebind (node, CUG_BUFFERS (stand_in), CUG_BUFFERS (hidden), &error));
  node = add_struct_reader (graph, weights, 4, weight);
  assert_ok (cug_node_declare_access (node, CUG_BUFFERS (weights), CUG_BUFFERS (weight), &error));
  add_last (graph, "add_from", CUG_ARGS (y, weight));
  return graph;
}

static void
check_adds_20 (CugGraph *graph)
{
  assert_adds (graph, 20);
}

/* Nothing is declared: one address leads into another node's buffer, and one into marked memory. */
static CugGraph *
build_bare_addresses (void)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0), filled = new_numbers (0, 0);
  g_autoptr (CugBuffer) marked = new_numbers (1, 15), read = new_number (0);
  g_autoptr (CugKernel) kernel = get_kernel ("step");
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  CugGraph *graph;

  assert_ok (cug_buffer_fill (filled, 5, 4, CUG_STREAM (builder), &error));
  assert_ok (cug_buffer_mark_used (marked, CUG_STREAM (builder), &error));
  graph = with_ports (end_capture (builder), x, y);
  add_step (graph, x, y, 0);
  add_struct_reader (graph, filled, 4, read);
  add_last (graph, "add_from", CUG_ARGS (y, read));
  add_last (graph, "read_address", CUG_ARGS (cug_buffer_get_address (marked) + 4, read));
  add_last (graph, "add_from", CUG_ARGS (y, read));
  return graph;
}

/* A node names the start of a buffer, and a kernel goes on from its address to the rest. */
static CugGraph *
build_partly_named (void)
{
  g_autoptr (CugKernel) add_third = test_get_kernel (
      "__global__ void add_third (size_t array, int *sum) { *sum += ((int *) array)[2]; }",
      "add_third");
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0);
  g_autoptr (CugBuffer) whole = new_numbers (0, 0, 20), start = slice_of (whole, 0, 4);
  CugGraph *graph = with_ports (new_graph (), x, y);

  add_step (graph, x, start, 0);
  add_step (graph, start, y, 0);
  assert_ok (cug_graph_add_kernel (graph, AFTER_LAST (graph), add_third, ONE_THREAD,
                                   CUG_ARGS (cug_buffer_get_address (whole), y), &error));
  return graph;
}

/* The framework stays for good, since the graph uses its memory. */
static CugGraph *
take_framework_graph (Framework *fw, Array *x, Array *y)
{
  CugGraph *graph = g_object_ref (fw->graph);

  with_ports (graph, framework_get_port_memory (fw, x), framework_get_port_memory (fw, y));
  g_object_set_data_full (G_OBJECT (test_get_device ()), g_test_get_path (), fw,
                          (GDestroyNotify) framework_free);
  return graph;
}

static Framework *
new_stale_framework (void)
{
  Framework *fw = framework_new ();

  foreign (MemsetD8Async (fw->segment, STALE_BYTE, 3 * MIB, fw->handle));
  foreign (StreamSynchronize (fw->handle));
  return fw;
}

static CugGraph *
build_ledger (void)
{
  Framework *fw = new_stale_framework ();
  Array *scratch = framework_allocate (fw, MIB, CUG_BLOCK_FLAGS_SCRATCH);
  Array *x = framework_new_number (fw, 0, PORT), *middle, *y;

  framework_begin (fw);
  middle = framework_step (fw, x, 5, ARRAY);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "step", WORDS (middle->address, scratch->address, 5));
  framework_launch (fw, "step", WORDS (scratch->address, y->address, 10));
  framework_report (fw, NULL, EXHAUSTIVE | CUG_OPERATOR_FLAGS_SCRATCH, WORDS (middle->address),
                    NO_WORDS);
  middle->is_free = TRUE;
  framework_relocate (fw, NULL);
  return take_framework_graph (fw, x, y);
}

static void
check_ledger (CugGraph *graph)
{
  assert_adds (graph, 20);
  g_assert_cmpuint (measure_file (graph, "memory"), <=, 2 * BLOCK_SIZE);
  g_assert_cmpuint (measure_file (graph, "blank-memory"), >=, MIB);
}

/* Padding in a kernel's arguments has kept the addresses of scratch memory and of a buffer of ours. */
static CugGraph *
build_stale_words (void)
{
  g_autoptr (CugBuffer) unrelated = test_allocate_filled (MIB, 1);
  Framework *fw = new_stale_framework ();
  Array *scratch = framework_allocate (fw, MIB, CUG_BLOCK_FLAGS_SCRATCH | CUG_BLOCK_FLAGS_BLANK);
  Array *x = framework_new_number (fw, 0, PORT), *y;
  guint64 stale[] = { scratch->address, cug_buffer_get_address (unrelated) };

  framework_begin (fw);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  for (gsize i = 0; i < G_N_ELEMENTS (stale); i++)
    framework_launch (fw, "padded_step", WORDS (x->address, y->address, stale[i]));
  framework_launch (fw, "step", WORDS (y->address, y->address, 19));
  framework_report (fw, NULL, EXHAUSTIVE, WORDS (x->address), NO_WORDS);
  framework_relocate (fw, NULL);
  return take_framework_graph (fw, x, y);
}

/* The ledger moves nothing, and “y” has the first bytes of a larger block that was freed. */
static CugGraph *
build_reused_block (void)
{
  Framework *fw = new_stale_framework ();
  Array *x = framework_new_number (fw, 0, ARRAY), *large, *middle, *y;
  g_autoptr (CugBuffer) x_memory = NULL, y_memory = NULL;

  framework_begin (fw);
  large = framework_allocate (fw, 4 * BLOCK_SIZE, ARRAY);
  framework_launch (fw, "step", WORDS (x->address, large->address, 5));
  framework_report (fw, NULL, EXHAUSTIVE, WORDS (x->address), NO_WORDS);
  middle = framework_step (fw, large, 5, ARRAY);
  large->is_free = TRUE;
  y = framework_step (fw, middle, 10, ARRAY);
  g_assert_cmpuint (y->address, ==, large->address);
  framework_enter_blocks (fw);
  assert_ok (cug_ledger_declare (fw->ledger, &error));
  fw->graph = end_capture (fw->builder);

  x_memory =
      checked (cug_buffer_new_from_address (test_get_device (), x->address, x->size, NULL, &error));
  y_memory =
      checked (cug_buffer_new_from_address (test_get_device (), y->address, y->size, NULL, &error));
  g_object_set_data_full (G_OBJECT (test_get_device ()), g_test_get_path (), fw,
                          (GDestroyNotify) framework_free);
  return with_ports (g_object_ref (fw->graph), x_memory, y_memory);
}

static void
check_reused_block (CugGraph *graph)
{
  assert_adds (graph, 20);
}

/* A word lies in a block and may be a number as well, so its low half must not change. The port
 * “word” has what it was. */
static CugGraph *
build_doubtful_word (void)
{
  Framework *fw = new_stale_framework ();
  Array *x = framework_new_number (fw, 0, PORT), *large, *y;
  guint64 word;

  framework_begin (fw);
  large = framework_allocate (fw, 2 * MIB, ARRAY);
  framework_launch (fw, "step", WORDS (x->address, large->address, 1));
  framework_report (fw, NULL, EXHAUSTIVE, WORDS (x->address), NO_WORDS);
  word = (large->address / MIB + 1) * MIB;
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "keep_low_half", WORDS (large->address, y->address, word));
  framework_report (fw, NULL, EXHAUSTIVE, WORDS (large->address), NO_WORDS);
  large->is_free = TRUE;
  framework_relocate (fw, NULL);

  add_input (fw->graph, "word", (int) word);
  return take_framework_graph (fw, x, y);
}

static void
check_doubtful_word (CugGraph *graph)
{
  g_assert_cmpint (run_with (graph, OPTIMIZE, 0), ==,
                   (int) cug_port_get_number (port_of (graph, "word")));
  g_assert_cmpuint (measure_file (graph, "blank-memory"), >=, 2 * MIB);
}

/* What is saved has been loaded before. */
#define DEFINE_RELOADED(name)                                                                      \
  static CugGraph *reload_##name (void)                                                            \
  {                                                                                                \
    g_autoptr (CugGraph) graph = build_##name ();                                                  \
    g_autoptr (GBytes) bytes = graph_to_bytes (graph);                                             \
    return graph_from_bytes (bytes);                                                               \
  }

DEFINE_RELOADED (kinds)
DEFINE_RELOADED (ports)
DEFINE_RELOADED (temporaries)
DEFINE_RELOADED (declared_access)
DEFINE_RELOADED (bare_addresses)
DEFINE_RELOADED (doubtful_word)

/* A product's scratch memory comes from the library's own pools, as a file's unified memory does. */
static void
test_kinds_after_a_product (void)
{
  g_autoptr (CugGraph) product = build_views_that_were_moved (), loaded = NULL;

  test_run (product);
  loaded = reload_kinds ();
  check_kinds (loaded);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_portable_round_trip ("/archive/memory/each-kind", build_kinds, check_kinds);
  g_test_add_func ("/archive/memory/kinds-after-a-product", test_kinds_after_a_product);
  add_round_trip ("/archive/memory/aliases-are-stored-once", build_aliases, check_aliases);
  add_round_trip ("/archive/memory/large", build_large, check_large);
  add_portable_round_trip ("/archive/memory/ports", build_ports, check_ports);
  add_round_trip ("/archive/memory/ports-that-were-set", build_ports_that_were_set,
                  check_ports_that_were_set);
  add_round_trip ("/archive/memory/views-that-were-moved", build_views_that_were_moved,
                  check_views_that_were_moved);
  add_round_trip ("/archive/memory/no-bytes", build_no_bytes, check_no_bytes);
  add_portable_round_trip ("/archive/memory/temporaries", build_temporaries, check_temporaries);
  add_portable_round_trip ("/archive/memory/declared-access", build_declared_access, check_adds_20);
  add_portable_round_trip ("/archive/memory/bare-addresses", build_bare_addresses, check_adds_20);
  add_round_trip ("/archive/memory/bare-address-of-partly-named-buffer", build_partly_named,
                  check_adds_20);
  add_round_trip ("/archive/memory/ledger-stores-no-scratch", build_ledger, check_ledger);
  add_round_trip ("/archive/memory/stale-words-store-nothing", build_stale_words, check_ledger);
  add_round_trip ("/archive/memory/port-in-a-freed-block", build_reused_block, check_reused_block);
  add_round_trip ("/archive/memory/doubtful-word-keeps-its-low-half", build_doubtful_word,
                  check_doubtful_word);

  add_round_trip ("/archive/saved-again/each-kind", reload_kinds, check_kinds);
  add_round_trip ("/archive/saved-again/ports", reload_ports, check_ports);
  add_round_trip ("/archive/saved-again/temporaries", reload_temporaries, check_temporaries);
  add_round_trip ("/archive/saved-again/declared-access", reload_declared_access, check_adds_20);
  add_round_trip ("/archive/saved-again/bare-addresses", reload_bare_addresses, check_adds_20);
  add_round_trip ("/archive/saved-again/doubtful-word", reload_doubtful_word, check_doubtful_word);

  return g_test_run ();
}
