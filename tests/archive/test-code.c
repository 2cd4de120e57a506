/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Our own programs in a file. */

#include <glib/gstdio.h>

#include "archive/code.h"
#include "archive/code/cug-variables-private.h"
#include "driver/signature/cug-elf-variables-private.h"
#include "kernel/cug-kernel-private.h"
#include "kernel/cug-program-private.h"

#define ANSWER "extern \"C\" __global__ void answer (int *out) { out[0] = 42; }"

/* Each launch adds 1 to each of 7 variables. */
static const char variables_source[] =
    "__device__ int plain = 1;\n"
    "static __device__ int hidden = 2;\n"
    "namespace { __device__ int anonymous = 3; }\n"
    "namespace ns { static __device__ int nested = 4; }\n"
    "template <class T> __device__ T instance = 5;\n"
    "__device__ int next () { static int count = 6; return ++count; }\n"
    "__device__ int pointee = 7;\n"
    "__device__ int *pointer = &pointee;\n"
    "__constant__ int scale = 1;\n"
    "__device__ const int table[] = { 10, 20, 30 };\n"
    "__device__ const char *text = \"abc\";\n"
    "__global__ void step (int *out) {\n"
    "  out[0] = ++plain + ++hidden + ++anonymous + ++ns::nested + ++instance<int> + next () +\n"
    "           ++*pointer;\n"
    "  out[1] = scale;\n"
    "  out[2] = table[plain % 3] + text[plain % 3];\n"
    "  out[3] = pointer == &pointee;\n"
    "}\n";

static gboolean
is_on_gpu (void)
{
  return cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA;
}

static CugProgram *
compile (const char *source, const CugProgramOptions *options)
{
  return checked (cug_program_new_full (test_get_device (), source, options, &error));
}

static CugGraph *
make_graph (CugProgram *program, const char *name)
{
  g_autoptr (CugKernel) kernel = checked (cug_program_get_kernel (program, name, &error));

  return make_chain (&kernel, 1);
}

static GFile *
save_kernel (CugProgram *program, const char *name)
{
  g_autoptr (CugGraph) graph = make_graph (program, name);

  return save_graph (graph);
}

static CugKernel *
dup_first_kernel (CugGraph *graph)
{
  g_autoptr (GPtrArray) nodes = cug_graph_get_nodes (graph);

  return g_object_ref (cug_kernel_node_get_kernel (nodes->pdata[0]));
}

/* As it is, and compiled again: here, and from a GPU to the CPU device and back. The file also
 * survives being loaded and saved. */
static void
assert_is_portable (GFile *file, const char *results)
{
  g_autoptr (GFile) second = save_elsewhere (file, NULL);
  g_autoptr (GFile) unfit = make_binary_unfit (second);
  g_autoptr (GFile) recompiled = save_elsewhere (is_on_gpu () ? file : unfit, "cpu");

  assert_runs (file, NULL, LOAD_WITHOUT_COMPILER, results);
  assert_runs (second, NULL, LOAD_WITHOUT_COMPILER, results);
  assert_runs (unfit, NULL, LOAD_WITHOUT_COMPILER, "*its source must be compiled*");
  assert_runs (unfit, NULL, LOAD_WITH_COMPILER, results);
  assert_runs (recompiled, "cpu", LOAD_WITHOUT_COMPILER, results);
  if (is_on_gpu ())
    assert_runs (recompiled, NULL, LOAD_WITH_COMPILER, results);
}

static void
test_description (void)
{
  g_autoptr (CugProgram) program =
      compile ("namespace ns { __global__ void used (int *out) {} }\n" ANSWER, NULL);
  g_autoptr (CugKernel) first = checked (cug_program_get_kernel (program, "ns::used", &error));
  g_autoptr (CugKernel) second = checked (cug_program_get_kernel (program, "ns::used", &error));
  g_autoptr (CugGraph) graph = make_chain ((CugKernel *[]){ first, second }, 2);
  g_autoptr (GFile) file = save_graph (graph);
  g_autoptr (GVariant) programs = describe_programs (file);
  g_autofree char *text = g_variant_print (programs, FALSE);
  g_autofree char *size = g_strdup_printf ("*'size': <uint64 %zu>*",
                                           g_bytes_get_size (cug_program_get_binary (program)));
  g_autofree char *architecture =
      is_on_gpu ()
          ? g_strdup_printf ("*<'sm_%u'>*", cug_device_get_compute_capability (test_get_device ()))
          : g_strdup ("*<'cpu'>*");

  g_assert_cmpuint (g_variant_n_children (programs), ==, 1);
  assert_matches (text, "*'kernels': <['ns::used']>*");
  assert_matches (text, "*'foreign': <false>*");
  assert_matches (text, "*'has-source': <true>*");
  assert_matches (text, size);
  assert_matches (text, architecture);
}

static char *
write_file (const char *folder, const char *name, const char *text)
{
  char *path = g_build_filename (folder, name, NULL);

  assert_ok (g_file_set_contents (path, text, -1, &error));
  return path;
}

static void
test_headers_and_options (void)
{
  g_autofree char *home = make_folder ();
  g_autofree char *other = make_folder ();
  g_autofree char *near = write_file (home, "near.h", "#define NEAR 1\n");
  g_autofree char *far = write_file (other, "far.h", "#define FAR 2\n");
  g_autofree char *path =
      write_file (home, "main.cu",
                  "#include \"near.h\"\n#include <far.h>\n"
                  "__global__ void sum (int *out) { out[0] = NEAR; out[1] = FAR; out[2] = GIVEN;\n"
                  "                                 out[3] = FLAG; }\n");
  g_autoptr (GFile) source = g_file_new_for_path (path);
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autoptr (CugProgram) program = NULL;
  g_autoptr (GFile) file = NULL;

  cug_program_options_add_include_path (options, other);
  cug_program_options_add_define (options, "GIVEN", "3");
  cug_program_options_add_flag (options, "-DFLAG=4");
  cug_program_options_add_flag (options, is_on_gpu () ? "--fmad=false" : "-fno-unroll-loops");
  program = checked (cug_program_new_from_file (test_get_device (), source, options, &error));

  g_assert_no_errno (g_remove (path));
  g_assert_no_errno (g_remove (near));
  assert_ok (g_file_set_contents (far, "#define FAR 99\n", -1, &error));
  file = save_kernel (program, "sum");
  assert_is_portable (file, "1 2 3 4");
}

static void
test_other_compilers_flags (void)
{
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autoptr (CugProgram) program = NULL;
  g_autoptr (GFile) file = NULL, with_flag = NULL, unfit = NULL;

  cug_program_options_add_flag (options, "-DVALUE=7");
  cug_program_options_add_flag (options, "-DPLACEHOLDER");
  program = compile ("__global__ void put (int *out) { out[0] = VALUE; }", options);
  file = save_kernel (program, "put");
  with_flag = patch_manifest (file, "-DPLACEHOLDER", "--nobody-has-");
  unfit = make_binary_unfit (with_flag);
  assert_runs (unfit, NULL, LOAD_WITH_COMPILER, "7 0 0 0");
}

static void
test_header_path_above_root (void)
{
  g_autofree char *folder = make_folder ();
  g_autofree char *header = write_file (folder, "0123456789.h", "#define VALUE 1\n");
  g_autofree char *victim = g_build_filename (folder, "h", NULL);
  g_autofree char *climbing = g_strconcat ("/../../../.", victim, NULL);
  g_autofree char *relative = g_strconcat ("x", header + 1, NULL);
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autoptr (CugProgram) program = NULL;
  g_autoptr (GFile) file = NULL, unfit = NULL, above = NULL, beside = NULL;

  cug_program_options_add_include_path (options, folder);
  program = compile ("#include <0123456789.h>\n" ANSWER, options);
  file = save_kernel (program, "answer");
  unfit = make_binary_unfit (file);

  above = patch_manifest (unfit, header, climbing);
  assert_fails (cug_graph_new_from_file (test_get_device (), above, NULL, &error), COMPILE,
                "*leads above the root folder*");
  g_assert_false (g_file_test (victim, G_FILE_TEST_EXISTS));

  beside = patch_manifest (unfit, header, relative);
  assert_fails (cug_graph_new_from_file (test_get_device (), beside, NULL, &error),
                INVALID_ARGUMENT, "*malformed*not absolute*");
}

static void
test_instances_of_closed_program (void)
{
  g_autoptr (CugProgram) program =
      compile ("template <int n> __global__ void put (int *out) { out[n] = n + 10; }\n"
               "static __global__ void hidden (int *out) { out[2] = 12; }\n"
               "namespace { __global__ void unnamed (int *out) { out[3] = 13; } }\n",
               NULL);
  const char *names[] = { "put<0>", "put<1>", "hidden", "unnamed" };
  g_autoptr (GPtrArray) kernels = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (GFile) file = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    g_ptr_array_add (kernels, checked (cug_program_get_kernel (program, names[i], &error)));

  graph = make_chain ((CugKernel **) kernels->pdata, kernels->len);
  cug_program_close (program);
  file = save_graph (graph);
  assert_is_portable (file, "10 11 12 13");
}

static void
test_loaded_program_is_whole (void)
{
  g_autoptr (CugProgram) program =
      compile ("template <class T> __global__ void later (T *out) {}\n"
               "__global__ void unused (const float *x, short n) {}\n" ANSWER,
               NULL);
  g_autoptr (GFile) file = save_kernel (program, "answer");
  g_autoptr (CugGraph) graph = load_graph (file);
  g_autoptr (CugKernel) kernel = dup_first_kernel (graph);
  CugProgram *loaded = cug_kernel_get_program (kernel);
  g_autoptr (CugKernel) unused = checked (cug_program_get_kernel (loaded, "unused", &error));
  g_autoptr (CugKernel) later = checked (cug_program_get_kernel (loaded, "later<int>", &error));
  g_autoptr (GPtrArray) parameters = cug_kernel_get_parameters (unused);
  g_autofree char *first = cug_parameter_to_string (parameters->pdata[0]);

  g_assert_cmpstr (first, ==, "const float *");
  g_assert_cmpint (cug_parameter_get_data_type (parameters->pdata[1]), ==, CUG_DATA_TYPE_INT16);
  g_assert_true (cug_kernel_has_signature (later));
  g_assert_false (kernel->function->uses_globals);
  g_assert_false (kernel->function->uses_textures);
}

static void
test_overlap (void)
{
  g_autoptr (CugKernel) kernel = NULL;
  g_autoptr (CugGraph) graph = NULL, loaded = NULL;
  g_autoptr (CugKernel) loaded_kernel = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (GFile) file = NULL;

  require_overlap ();
  kernel = test_get_kernel ("__global__ void add (int *out) { out[0]++; }", "add");
  graph = make_chain ((CugKernel *[]){ kernel, kernel }, 2);
  file = save_graph (graph);
  loaded = load_graph (file);
  exec = checked (cug_graph_instantiate (loaded, CUG_INSTANTIATE_FLAGS_OVERLAP, &error));
  test_launch (exec);

  loaded_kernel = dup_first_kernel (loaded);
  g_assert_nonnull (loaded_kernel->function->overlapping);
}

static void
test_from_binary (void)
{
  g_autoptr (CugProgram) original = compile (ANSWER, NULL);
  g_autoptr (CugProgram) program = checked (
      cug_program_new_from_binary (test_get_device (), cug_program_get_binary (original), &error));
  g_autoptr (CugKernel) kernel = checked (cug_program_get_kernel (program, "answer", &error));
  g_autoptr (CugGraph) graph = NULL, loaded = NULL;
  g_autoptr (CugKernel) loaded_kernel = NULL;
  g_autoptr (GFile) file = NULL, elsewhere = NULL;

  assert_ok (cug_kernel_declare (kernel, "int *out", &error));
  graph = make_chain (&kernel, 1);
  file = save_graph (graph);
  assert_runs (file, NULL, LOAD_WITHOUT_COMPILER, "42 0 0 0");

  loaded = load_graph (file);
  loaded_kernel = dup_first_kernel (loaded);
  g_assert_true (cug_kernel_has_signature (loaded_kernel));

  elsewhere = is_on_gpu () ? make_binary_unfit (file) : patch_manifest (file, "cpu", "gpu");
  assert_fails (cug_graph_new_from_file (test_get_device (), elsewhere, NULL, &error),
                NOT_SUPPORTED, "*for a GPU that is not here*needs *, and this is *");
}

static void
test_from_ptx (void)
{
  g_autoptr (CugProgram) original = NULL, program = NULL;
  g_autoptr (CugBinary) ptx = NULL;
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (GFile) file = NULL;

  require_feature (GPU_BINARIES);
  original = compile ("__device__ int count;\n"
                      "extern \"C\" __global__ void add (int *out) { out[0] = ++count; }",
                      NULL);
  ptx = checked (cug_program_compile (original, original->options, TRUE, &error));
  program = checked (cug_program_new_from_binary (test_get_device (), ptx->image, &error));
  graph = make_graph (program, "add");
  test_run (graph);
  file = save_graph (graph);
  assert_runs (file, NULL, LOAD_WITHOUT_COMPILER, "2 0 0 0");
}

static CugProgram *
link_sources (const char *first, const char *second)
{
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autoptr (CugProgram) a = NULL, b = NULL;

  cug_program_options_set_relocatable (options, TRUE);
  a = compile (first, options);
  b = compile (second, options);
  return checked (cug_program_link ((CugProgram *[]){ a, b }, 2, &error));
}

static void
test_linked (void)
{
  g_autoptr (CugProgram) program = link_sources (
      "__device__ int count; __device__ int next () { return ++count; }",
      "__device__ int next (); __global__ void call (int *out) { out[0] = next (); }");
  g_autoptr (CugGraph) graph = make_graph (program, "call");
  g_autoptr (GFile) file = NULL;

  test_run (graph);
  file = save_graph (graph);
  assert_is_portable (file, "2 0 0 0");
}

static void
test_linked_namesakes (void)
{
  g_autoptr (CugProgram) program =
      link_sources ("static __device__ int n; __device__ int next () { return ++n; }",
                    "static __device__ int n; __device__ int next ();\n"
                    "__global__ void call (int *out) { out[0] = next () + ++n; }");
  g_autoptr (CugGraph) graph = make_graph (program, "call");
  g_autoptr (CugArchive) archive = new_archive_of (graph);
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_fails (cug_archive_to_bytes (archive, stream, &error), NOT_SUPPORTED,
                "*static variable called n: give them different names*");
}

static void
test_variables (void)
{
  g_autoptr (CugProgram) program = compile (variables_source, NULL);
  g_autoptr (CugBuffer) scale = checked (cug_program_get_global (program, "scale", &error));
  g_autoptr (CugGraph) graph = make_graph (program, "step");
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GFile) file = NULL;

  assert_ok (cug_buffer_write_data (scale, &(int){ 9 }, sizeof (int), stream, &error));
  assert_ok (cug_stream_synchronize (stream, &error));
  test_run (graph);
  test_run (graph);
  file = save_graph (graph);

  /* 1 to 7 and three launches; and 20 + 'b'. */
  assert_is_portable (file, "49 9 118 1");
}

static void
test_managed_variable (void)
{
  g_autoptr (CugProgram) program =
      compile ("__managed__ int count; __global__ void add (int *out) { out[0] = ++count; }", NULL);
  g_autoptr (CugGraph) graph = make_graph (program, "add");
  g_autoptr (GFile) file = NULL;

  test_run (graph);
  file = save_graph (graph);
  assert_is_portable (file, "2 0 0 0");
}

static void
test_function_table (void)
{
  g_autoptr (CugProgram) program =
      compile ("__device__ int one () { return 1; } __device__ int two () { return 2; }\n"
               "__device__ int (*table[]) () = { one, two };\n"
               "__global__ void call (int *out) { out[1] = table[out[0]] ();\n"
               "                                  out[2] = table[out[0] + 1] (); }",
               NULL);
  g_autoptr (GFile) file = save_kernel (program, "call");

  assert_is_portable (file, "0 1 2 0");
}

/* This needs NVRTC, but no GPU. */
static void
test_variables_of_both_compilers (void)
{
  g_autoptr (CugProgram) program =
      checked (cug_program_new (cug_device_get_cpu (), variables_source, &error));
  g_autofree char *nvrtc = cug_nvrtc_compiler.describe (NULL);
  CugCompileRequest request = { .source = program->source,
                                .options = program->options,
                                .architecture = 90 };
  g_autoptr (GArray) on_cpu = cug_variables_new ();
  g_autoptr (GString) unmatched = g_string_new (NULL);
  g_autoptr (CugBinary) cubin = NULL;
  g_autoptr (GPtrArray) on_gpu = NULL;
  g_autoptr (CugElf) elf = NULL;
  guint n_linked = 0;

  if (nvrtc == NULL)
    {
      g_test_skip ("NVRTC is not installed");
      return;
    }

  cubin = checked (cug_nvrtc_compiler.compile (&request, &error));
  elf = cug_elf_new (cubin->image);
  on_gpu = cug_elf_list_variables (elf);
  assert_ok (cug_variables_add_module (on_cpu, 0, cug_device_get_cpu (), program->module->handle,
                                       program->binary->image, program->binary->variables, &error));

  for (guint i = 0; i < on_gpu->len; i++)
    {
      const Elf64_Sym *symbol = on_gpu->pdata[i];
      const char *name = cug_elf_get_symbol_name (elf, symbol);
      g_autoptr (GArray) linked = cug_elf_list_linked_words (elf, symbol);
      const CugVariable *found;

      assert_ok (cug_variables_match (on_cpu, name, symbol->st_size, &found, &error));
      if (found != NULL)
        g_assert_cmpuint (found->linked_words->len, ==, linked->len);
      else
        g_string_append (unmatched, name);
      n_linked += linked->len;
    }

  g_assert_cmpstr (unmatched->str, ==, "table");
  g_assert_cmpuint (on_cpu->len, ==, 10);
  g_assert_cmpuint (on_gpu->len, ==, 11);
  g_assert_cmpuint (n_linked, ==, 2);
}

static void
test_malformed_signature (void)
{
  g_autoptr (CugProgram) program = compile (ANSWER, NULL);
  g_autoptr (GFile) file = save_kernel (program, "answer");
  g_autoptr (GFile) unknown_type = patch_manifest (file, "int32", "int33");
  g_autoptr (GFile) unknown_kernel = patch_manifest (file, "answer", "answeR");

  assert_fails (cug_archive_inspect (unknown_type, NULL, &error), INVALID_ARGUMENT,
                "*malformed*no possible type*");
  assert_fails (cug_graph_new_from_file (test_get_device (), unknown_kernel, NULL, &error),
                INVALID_ARGUMENT, "*malformed*has no kernel answer*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_code_test ("/code/description", test_description);
  add_code_test ("/code/headers-and-options", test_headers_and_options);
  add_code_test ("/code/other-compilers-flags", test_other_compilers_flags);
  add_code_test ("/code/header-path-above-root", test_header_path_above_root);
  add_code_test ("/code/instances-of-a-closed-program", test_instances_of_closed_program);
  add_code_test ("/code/loaded-program-is-whole", test_loaded_program_is_whole);
  add_code_test ("/code/overlap", test_overlap);
  add_code_test ("/code/from-binary", test_from_binary);
  add_code_test ("/code/from-ptx", test_from_ptx);
  add_code_test ("/code/linked", test_linked);
  add_code_test ("/code/linked-namesakes", test_linked_namesakes);
  add_code_test ("/code/variables", test_variables);
  add_code_test ("/code/managed-variable", test_managed_variable);
  add_code_test ("/code/function-table", test_function_table);
  add_code_test ("/code/variables-of-both-compilers", test_variables_of_both_compilers);
  add_code_test ("/code/malformed-signature", test_malformed_signature);

  return g_test_run ();
}
