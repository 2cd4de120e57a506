/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The life of a graph, shown on the forward pass of a neural network: it is captured and replayed
 * (network-replay.c), profiled, and saved for another process to run (network-file.c).
 * The pass is in pass.c, and its kernels are in ../kernels/network.cu. */

#include <locale.h>
#include <stdlib.h>

#include "network-file.h"
#include "network-replay.h"

#define MAX_PROFILED_PASSES 100
#define DEVICE_DEFAULT G_MININT

static const Variant variants[] = {
  { "kernels", "one kernel for the features, and one for each layer", network_enqueue_kernels },
  { "blas", "a matrix product and a small kernel for each layer", network_enqueue_blas },
  { "fused", "the whole pass in one kernel", network_enqueue_fused },
};

static char *variant_name;
static char *dot_path;
static char *save_path;
static char *load_path;
static int n_points = 200;
static int n_passes = DEVICE_DEFAULT;

static const GOptionEntry options[] = {
  { "variant", 0, 0, G_OPTION_ARG_STRING, &variant_name, "kernels, blas, fused or all (all)",
    "NAME" },
  { "points", 0, 0, G_OPTION_ARG_INT, &n_points, "The number of input points (200)", "N" },
  { "repeat", 0, 0, G_OPTION_ARG_INT, &n_passes,
    "The number of passes to time (1000 on a GPU, 10 on the CPU device)", "N" },
  { "dot", 0, 0, G_OPTION_ARG_FILENAME, &dot_path,
    "Where to draw the first variant's graph (network.dot)", "FILE" },
  { "save", 0, 0, G_OPTION_ARG_FILENAME, &save_path, "Where to save that graph (a temporary file)",
    "FILE" },
  { "load", 0, 0, G_OPTION_ARG_FILENAME, &load_path, "Only run and check a file from --save",
    "FILE" },
  G_OPTION_ENTRY_NULL,
};

static gboolean
is_chosen (const Variant *variant)
{
  return variant_name == NULL || g_str_equal (variant_name, "all") ||
         g_str_equal (variant_name, variant->name);
}

static gboolean
is_any_chosen (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (variants); i++)
    if (is_chosen (&variants[i]))
      return TRUE;

  return FALSE;
}

/* Returns the first variant's graph. */
static CugGraph *
replay_variants (Network *network, CugStream *stream, GError **error)
{
  g_autoptr (CugGraph) first_graph = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (variants); i++)
    if (is_chosen (&variants[i]))
      g_print ("The variant “%s” is %s.\n", variants[i].name, variants[i].description);

  g_print ("\n");
  replay_print_headings ();
  for (gsize i = 0; i < G_N_ELEMENTS (variants); i++)
    {
      g_autoptr (CugGraph) graph = NULL;

      if (!is_chosen (&variants[i]))
        continue;

      graph = replay_variant (network, &variants[i], n_passes, stream, error);
      if (graph == NULL)
        return NULL;
      if (first_graph == NULL)
        first_graph = g_steal_pointer (&graph);
    }

  g_print ("\nThe last two columns are the largest differences between the results.\n");
  if (cug_device_get_kind (cug_stream_get_device (stream)) != CUG_DEVICE_KIND_CUDA)
    g_print ("A graph saves the cost of launching kernels, which shows only on a GPU.\n");

  return g_steal_pointer (&first_graph);
}

static gboolean
write_dot (CugGraph *graph, GError **error)
{
  const char *path = dot_path != NULL ? dot_path : "network.dot";
  g_autofree char *name = g_filename_display_name (path);
  g_autofree char *dot = cug_graph_to_dot (graph, error);

  if (dot == NULL || !g_file_set_contents (path, dot, -1, error))
    return FALSE;

  g_print ("The first graph is drawn in %s, for Graphviz.\n", name);
  return TRUE;
}

static gboolean
print_profile (CugGraph *graph, CugStream *stream, GError **error)
{
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugProfile) profile = NULL;
  g_autoptr (GError) failure = NULL;
  g_autofree char *table = NULL;

  exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_OPTIMIZE, error);
  if (exec == NULL || !cug_graph_exec_launch (exec, stream, error))
    return FALSE;

  /* On a GPU this needs CUPTI, which not every host has. */
  profile = cug_graph_exec_profile (exec, stream, MIN (n_passes, MAX_PROFILED_PASSES), &failure);
  if (g_error_matches (failure, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NOT_SUPPORTED))
    {
      g_print ("This step is left out. %s\n", failure->message);
      return TRUE;
    }
  if (profile == NULL)
    {
      g_propagate_error (error, g_steal_pointer (&failure));
      return FALSE;
    }

  table = cug_profile_to_string (profile);
  g_print ("%s\n", g_strchomp (table));
  return TRUE;
}

static gboolean
run_steps (const char *program, CugStream *stream, GError **error)
{
  CugDevice *device = cug_stream_get_device (stream);
  g_autoptr (Model) model = model_new (n_points);
  g_autoptr (CugMemoryResource) memory = cug_temporary_memory_resource_new (device, error);
  g_autoptr (Network) network = memory != NULL ? network_new (device, memory, model, error) : NULL;
  g_autoptr (CugGraph) graph = NULL;

  if (network == NULL)
    return FALSE;
  if (n_passes == DEVICE_DEFAULT)
    n_passes = cug_device_get_kind (device) == CUG_DEVICE_KIND_CUDA ? 1000 : 10;

  g_print ("Device: %s\n", cug_device_get_name (device));
  g_print ("Network: %d points, %d Fourier features, %d hidden layers of %d, %d outputs\n",
           n_points, N_FEATURES, N_LAYERS - 1, WIDTH, N_OUTPUTS);

  g_print ("\n1. Run the network call by call (eagerly), and as a graph of the same calls\n\n");
  graph = replay_variants (network, stream, error);
  if (graph == NULL || !write_dot (graph, error))
    return FALSE;

  g_print ("\n2. Profile the first graph, to see where its time goes\n\n");
  if (!print_profile (graph, stream, error))
    return FALSE;

  g_print ("\n3. Save it, and run the file in another process\n\n");
  return file_hand_over (graph, save_path, program, stream, error);
}

static gboolean
run (const char *program, GError **error)
{
  CugDevice *device = cug_device_get_default (error);
  g_autoptr (CugStream) stream = device != NULL ? cug_stream_new (device, error) : NULL;

  if (stream == NULL)
    return FALSE;

  return load_path != NULL ? file_run (load_path, stream, error)
                           : run_steps (program, stream, error);
}

static gboolean
parse_options (int argc, char **argv, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);

  g_option_context_set_summary (
      context, "Captures a neural network into a graph, and replays, profiles and saves that.\n"
               "CUG_DEVICE names the device: cpu, cuda or cuda:N.");
  g_option_context_add_main_entries (context, options, NULL);
  if (!g_option_context_parse (context, &argc, &argv, error))
    return FALSE;

  if (argc > 1)
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "Unknown argument “%s”", argv[1]);
  else if (!is_any_chosen ())
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                 "--variant is kernels, blas, fused or all, not “%s”", variant_name);
  else if (n_points < 1 || n_points > MAX_POINTS)
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                 "--points is from 1 to %d, not %d", MAX_POINTS, n_points);
  else if (n_passes < 1 && n_passes != DEVICE_DEFAULT)
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "--repeat is at least 1, not %d",
                 n_passes);
  else if (load_path != NULL && save_path != NULL)
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
                 "--load only runs a file, so it cannot go with --save");
  else
    return TRUE;

  return FALSE;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  /* With no locale, as in most containers, GLib would print a ? for the µ of a profile. */
  setlocale (LC_ALL, "");
  if (g_strcmp0 (setlocale (LC_CTYPE, NULL), "C") == 0)
    setlocale (LC_CTYPE, "C.UTF-8");

  if (parse_options (argc, argv, &error) && run (argv[0], &error))
    return EXIT_SUCCESS;

  g_printerr ("%s: %s\n", g_get_prgname (), error->message);
  return EXIT_FAILURE;
}
