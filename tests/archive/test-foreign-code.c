/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Other libraries' kernels in a file. The tests play such a library through the driver's table. */

#include "archive/code.h"
#include "graph/foreign.h"
#include "kernel/cug-kernel-private.h"

#define COUNTER(step)                                                                              \
  "__device__ int count;\n"                                                                        \
  "extern \"C\" __global__ void add (int *out, int place) { out[place] = count += " #step "; }"

typedef struct
{
  CUmodule module;
  CUfunction add;
} Library;

static Library
load_library (const char *source)
{
  g_autoptr (CugProgram) program = checked (cug_program_new (test_get_device (), source, &error));
  gconstpointer image = g_bytes_get_data (cug_program_get_binary (program), NULL);
  Library library;

  foreign (ModuleLoadDataEx (&library.module, image, 0, NULL, NULL));
  foreign (ModuleGetFunction (&library.add, library.module, "add"));
  return library;
}

static void
unload_library (Library *library)
{
  if (library->module != NULL)
    foreign (ModuleUnload (g_steal_pointer (&library->module)));
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Library, unload_library)

/* Each function writes the result at its own place. */
static CugGraph *
capture (const CUfunction *functions, int count, guint shared_memory)
{
  g_autoptr (CugBuffer) results = allocate_results ();
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  CUstream stream = get_handle (builder);
  guint64 address = cug_buffer_get_address (results);
  CugGraph *graph;

  for (int place = 0; place < count; place++)
    {
      void *parameters[] = { &address, &place };

      foreign (LaunchKernel (functions[place], 1, 1, 1, 1, 1, 1, shared_memory, stream, parameters,
                             NULL));
    }

  graph = checked (cug_graph_builder_end (builder, &error));
  add_results_port (graph, results);
  return graph;
}

static void
assert_refused (CugGraph *graph, const char *pattern)
{
  g_autoptr (GFile) file = new_scratch_file ();
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_fails (cug_graph_save (graph, file, stream, NULL, &error), NOT_SUPPORTED, pattern);
}

static void
keep_code (void)
{
  assert_ok (cug_keep_foreign_code (&error));
}

static void
test_loaded_before_keeping (void)
{
  if (g_test_subprocess ())
    {
      g_auto (Library) early = load_library (COUNTER (1));
      g_autoptr (CugGraph) graph = capture (&early.add, 1, 0);
      g_auto (Library) namesake = { 0 };

      assert_refused (graph, "*was not kept: call Cug.keep_foreign_code() before*");
      keep_code ();
      namesake = load_library (COUNTER (2));
      assert_refused (graph, "*loaded before Cug.keep_foreign_code()*");
      return;
    }

  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
  g_test_trap_assert_passed ();
}

static void
test_modules_stay_apart (void)
{
  g_auto (Library) first = { 0 }, same_binary = { 0 }, same_name = { 0 };
  g_autoptr (CugGraph) graph = NULL, loaded = NULL;
  g_autoptr (GFile) file = NULL, second_file = NULL;
  g_autoptr (GVariant) programs = NULL;
  g_autofree char *text = NULL;

  keep_code ();
  first = load_library (COUNTER (1));
  same_binary = load_library (COUNTER (1));
  same_name = load_library (COUNTER (100));
  graph = capture ((CUfunction[]){ first.add, first.add, same_binary.add, same_name.add }, 4, 0);
  test_run (graph);

  file = save_graph (graph);
  assert_runs (file, NULL, LOAD_WITHOUT_COMPILER, "3 4 2 200");

  loaded = load_graph (file);
  test_run (loaded);
  second_file = save_graph (loaded);
  assert_runs (second_file, NULL, LOAD_WITHOUT_COMPILER, "5 6 3 300");

  programs = describe_programs (second_file);
  text = g_variant_print (programs, FALSE);
  g_assert_cmpuint (g_variant_n_children (programs), ==, 3);
  g_assert_null (strstr (text, "'foreign': <false>"));
  g_assert_null (strstr (text, "'has-source': <true>"));
}

static goffset
measure (CugGraph *graph)
{
  g_autoptr (GBytes) bytes = graph_to_bytes (graph);

  return g_bytes_get_size (bytes);
}

static void
test_equal_binaries_are_stored_once (void)
{
  static const char large[] = "__device__ const char table[100000] = { 1 };\n"
                              "extern \"C\" __global__ void add (int *out, int place)\n"
                              "{ out[place] = table[out[place]]; }";
  g_auto (Library) first = { 0 }, second = { 0 };
  g_autoptr (CugGraph) one = NULL, both = NULL;

  keep_code ();
  first = load_library (large);
  second = load_library (large);
  one = capture (&first.add, 1, 0);
  both = capture ((CUfunction[]){ first.add, second.add }, 2, 0);

  /* On a GPU each module's table is saved as a variable, too. */
  g_assert_cmpint (measure (both) - measure (one), <,
                   cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CPU ? 50000
                                                                                   : 150000);
}

static void
test_reused_handles (void)
{
  g_auto (Library) last = { 0 };
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (GFile) file = NULL;

  keep_code ();
  for (int i = 0; i < 4; i++)
    {
      Library unloaded = load_library (COUNTER (1));

      unload_library (&unloaded);
    }

  last = load_library (COUNTER (100));
  graph = capture (&last.add, 1, 0);
  file = save_graph (graph);
  assert_runs (file, NULL, LOAD_WITHOUT_COMPILER, "100 0 0 0");
}

static gpointer
load_on_thread (gpointer source)
{
  Library library = load_library (source);

  return g_memdup2 (&library, sizeof library);
}

static void
test_threads (void)
{
  const char *sources[] = { COUNTER (1), COUNTER (100), COUNTER (2), COUNTER (1) };
  GThread *threads[N_RESULTS];
  Library *libraries[N_RESULTS];
  CUfunction functions[N_RESULTS];
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (GFile) file = NULL;

  keep_code ();
  for (int i = 0; i < N_RESULTS; i++)
    threads[i] = g_thread_new ("library", load_on_thread, (gpointer) sources[i]);
  for (int i = 0; i < N_RESULTS; i++)
    {
      libraries[i] = g_thread_join (threads[i]);
      functions[i] = libraries[i]->add;
    }

  graph = capture (functions, N_RESULTS, 0);
  file = save_graph (graph);
  assert_runs (file, NULL, LOAD_WITHOUT_COMPILER, "1 100 2 1");

  for (int i = 0; i < N_RESULTS; i++)
    {
      unload_library (libraries[i]);
      g_free (libraries[i]);
    }
}

static void
test_attributes (void)
{
  gboolean has_clusters = cug_device_has_feature (test_get_device (), CUG_FEATURE_CLUSTERS);
  const struct
  {
    CUfunction_attribute name;
    int value;
  } attributes[] = {
    { CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000 },
    { CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 75 },
    { CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, TRUE },
  };
  guint n_attributes = has_clusters ? 3 : 2;
  g_auto (Library) library = { 0 };
  g_autoptr (CugGraph) graph = NULL, loaded = NULL;
  g_autoptr (GPtrArray) nodes = NULL;
  g_autoptr (GFile) file = NULL;
  CugKernel *kernel;

  keep_code ();
  library = load_library (COUNTER (1));
  for (guint i = 0; i < n_attributes; i++)
    foreign (FuncSetAttribute (library.add, attributes[i].name, attributes[i].value));

  graph = capture (&library.add, 1, 50000);
  file = save_graph (graph);
  assert_runs (file, NULL, LOAD_WITHOUT_COMPILER, "1 0 0 0");

  loaded = load_graph (file);
  nodes = cug_graph_get_nodes (loaded);
  kernel = cug_kernel_node_get_kernel (nodes->pdata[0]);
  g_assert_null (cug_kernel_get_program (kernel));
  for (guint i = 0; i < n_attributes; i++)
    {
      int value;

      foreign (FuncGetAttribute (&value, attributes[i].name, kernel->function->handle));
      g_assert_cmpint (value, ==, attributes[i].value);
    }
}

static void
test_our_kernel_by_handle (void)
{
  g_autoptr (CugProgram) program =
      checked (cug_program_new (test_get_device (), COUNTER (1), &error));
  g_autoptr (CugKernel) add = checked (cug_program_get_kernel (program, "add", &error));
  CUfunction handle = cug_address_to_pointer (checked (cug_kernel_get_handle (add, &error)));
  g_autoptr (CugGraph) graph = capture (&handle, 1, 0);
  g_autoptr (GPtrArray) nodes = cug_graph_get_nodes (graph);
  g_autoptr (CugBuffer) results = cug_port_get_buffer (port_of (graph, "out"));
  g_autoptr (CugLaunchConfig) config = cug_launch_config_new (1, 1);
  g_autoptr (GFile) file = NULL;

  assert_ok (cug_graph_add_kernel (graph, (CugNode **) nodes->pdata, 1, add, config,
                                   CUG_ARGS (results, 1), &error));
  file = save_graph (graph);

  /* Both nodes count in one variable. */
  assert_runs (file, NULL, LOAD_WITHOUT_COMPILER, "1 2 0 0");
}

static void
test_unloaded (void)
{
  g_autoptr (CugGraph) graph = NULL;
  Library library;

  if (cug_device_get_kind (test_get_device ()) != CUG_DEVICE_KIND_CPU)
    {
      g_test_skip ("A GPU's driver must not be given the handle of an unloaded kernel");
      return;
    }

  keep_code ();
  library = load_library (COUNTER (1));
  graph = capture (&library.add, 1, 0);
  unload_library (&library);
  assert_refused (graph, "*code has been unloaded*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_code_test ("/foreign-code/loaded-before-keeping", test_loaded_before_keeping);
  add_code_test ("/foreign-code/modules-stay-apart", test_modules_stay_apart);
  add_code_test ("/foreign-code/equal-binaries-are-stored-once",
                 test_equal_binaries_are_stored_once);
  add_code_test ("/foreign-code/reused-handles", test_reused_handles);
  add_code_test ("/foreign-code/threads", test_threads);
  add_code_test ("/foreign-code/attributes", test_attributes);
  add_code_test ("/foreign-code/our-kernel-by-handle", test_our_kernel_by_handle);
  add_code_test ("/foreign-code/unloaded", test_unloaded);

  return g_test_run ();
}
