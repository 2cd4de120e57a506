/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code.h"

#include "archive/cug-manifest-private.h"
#include "cpu/cug-cpu-backend-private.h"
#include "driver/signature/cug-scratch-folder-private.h"

#define PATTERN_VARIABLE "CUG_TEST_PATTERN"
#define COPY_VARIABLE "CUG_TEST_COPY"

static char *
run_file (GFile *file)
{
  g_autoptr (GError) failure = NULL;
  g_autoptr (CugGraph) graph = cug_graph_new_from_file (test_get_device (), file, NULL, &failure);
  g_autoptr (CugBuffer) buffer = NULL;
  int results[N_RESULTS];

  if (graph == NULL)
    return g_strdup (failure->message);

  test_run (graph);
  buffer = cug_port_get_buffer (port_of (graph, "out"));
  test_read (buffer, results, sizeof results);
  return g_strdup_printf ("%d %d %d %d", results[0], results[1], results[2], results[3]);
}

static void
serve_handed_file (void)
{
  if (g_getenv (COPY_VARIABLE) != NULL)
    {
      g_autoptr (GFile) copy = g_file_new_for_path (g_getenv (COPY_VARIABLE));
      g_autoptr (CugGraph) graph = load_graph (get_handed_file ());
      g_autoptr (CugStream) stream = test_new_stream ();

      assert_ok (cug_graph_save (graph, copy, stream, NULL, &error));
    }
  else
    {
      g_autofree char *outcome = run_file (get_handed_file ());

      assert_matches (outcome, g_getenv (PATTERN_VARIABLE));
    }
}

void
add_code_test (const char *path, GTestFunc test)
{
  g_test_add_func (path, get_handed_file () != NULL ? serve_handed_file : test);
}

void
assert_runs (GFile *file, const char *device, LoadMode mode, const char *pattern)
{
  const char *plain[] = { PATTERN_VARIABLE, pattern, NULL };
  const char *without_compiler[] = {
    PATTERN_VARIABLE, pattern,          "CUG_CXX", "/nonexistent", "CUG_NVRTC",
    "/nonexistent",   "CUG_CACHE_SIZE", "0",       NULL,
  };

  run_in_fresh_process (file, device, mode == LOAD_WITH_COMPILER ? plain : without_compiler);
}

GFile *
save_elsewhere (GFile *file, const char *device)
{
  GFile *copy = new_scratch_file ();

  run_in_fresh_process (file, device,
                        (const char *[]){ COPY_VARIABLE, g_file_peek_path (copy), NULL });
  return copy;
}

static void
remove_folder (gpointer folder)
{
  cug_scratch_folder_remove (folder);
  g_free (folder);
}

char *
make_folder (void)
{
  char *folder = checked (cug_scratch_folder_make (&error));

  g_test_queue_destroy (remove_folder, g_strdup (folder));
  return folder;
}

CugBuffer *
allocate_results (void)
{
  return test_allocate_filled (N_RESULTS * sizeof (int), 0);
}

void
add_results_port (CugGraph *graph, CugBuffer *results)
{
  g_auto (GValue) value = G_VALUE_INIT;

  g_value_set_object (g_value_init (&value, CUG_TYPE_BUFFER), results);
  assert_ok (cug_graph_add_output (graph, "out", &value, &error));
}

CugGraph *
make_chain (CugKernel *const *kernels, gsize n_kernels)
{
  g_autoptr (CugLaunchConfig) config = cug_launch_config_new (1, 1);
  g_autoptr (CugBuffer) results = allocate_results ();
  CugGraph *graph = checked (cug_graph_new (test_get_device (), &error));
  CugNode *last = NULL;

  for (gsize i = 0; i < n_kernels; i++)
    last = CUG_NODE (checked (cug_graph_add_kernel (graph, &last, i > 0, kernels[i], config,
                                                    CUG_ARGS (results), &error)));

  add_results_port (graph, results);
  return graph;
}

GFile *
patch_manifest (GFile *file, const char *old, const char *replacement)
{
  const GVariantType *type = G_VARIANT_TYPE (CUG_MANIFEST_TYPE);
  g_autoptr (GBytes) bytes = checked (g_file_load_bytes (file, NULL, NULL, &error));
  g_autoptr (CugContainer) container = checked (cug_container_open (bytes, type, &error));
  gsize size = g_variant_get_size (container->manifest);
  char *data = g_memdup2 (g_variant_get_data (container->manifest), size);
  char *place = memmem (data, size, old, strlen (old));
  g_autoptr (CugPayload) payload = cug_payload_new ();
  g_autoptr (GFileOutputStream) output = NULL;
  g_autoptr (GVariant) manifest = NULL;
  GFile *copy = new_scratch_file ();

  g_assert_nonnull (place);
  g_assert_cmpuint (strlen (old), ==, strlen (replacement));
  memcpy (place, replacement, strlen (old));
  manifest = g_variant_ref_sink (g_variant_new_from_data (type, data, size, FALSE, g_free, data));

  g_assert_cmpuint (cug_payload_add_bytes (payload, container->data), ==, 0);
  output = checked (g_file_create (copy, G_FILE_CREATE_NONE, NULL, &error));
  assert_ok (cug_container_write (manifest, payload, G_OUTPUT_STREAM (output), &(CugProgress){ 0 },
                                  &error));
  return copy;
}

GFile *
make_binary_unfit (GFile *file)
{
  g_autoptr (GVariant) programs = describe_programs (file);
  g_autoptr (GVariant) first = g_variant_get_child_value (programs, 0);
  g_autofree char *replacement = NULL;
  g_autofree char *old = NULL;

  g_assert_true (g_variant_lookup (first, "architecture", "s", &old));
  if (g_str_equal (old, "cpu"))
    {
      g_free (old);
      old = cug_cpu_identify_interface ();
      replacement = g_strnfill (strlen (old), 'x');
    }
  else
    {
      replacement = g_strdup (old);
      replacement[strlen ("sm_")] = '3';
    }

  return patch_manifest (file, old, replacement);
}

GVariant *
describe_programs (GFile *file)
{
  g_autoptr (GVariant) contents = checked (cug_archive_inspect (file, NULL, &error));

  return g_variant_lookup_value (contents, "programs", G_VARIANT_TYPE ("aa{sv}"));
}
