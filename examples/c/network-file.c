/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "network-file.h"

#include "model.h"
#include "network-result.h"

static gboolean
save_graph (CugGraph *graph, GFile *file, CugStream *stream, GError **error)
{
  g_autofree char *name = g_file_get_parse_name (file);
  g_autoptr (GFileInfo) info = NULL;
  g_autofree char *size = NULL;

  if (!cug_graph_save (graph, file, stream, NULL, error))
    return FALSE;

  info =
      g_file_query_info (file, G_FILE_ATTRIBUTE_STANDARD_SIZE, G_FILE_QUERY_INFO_NONE, NULL, error);
  if (info == NULL)
    return FALSE;

  size = g_format_size (g_file_info_get_size (info));
  g_print ("Saved the graph with its weights and compiled kernels, %s, as %s\n", size, name);
  return TRUE;
}

static gboolean
save_and_spawn (
    CugGraph *graph, GFile *file, const char *program, CugStream *stream, GError **error)
{
  g_autoptr (GSubprocessLauncher) launcher = g_subprocess_launcher_new (G_SUBPROCESS_FLAGS_NONE);
  g_autoptr (GSubprocess) process = NULL;

  if (!save_graph (graph, file, stream, error))
    return FALSE;

  /* Otherwise it would say once more that there is no GPU. */
  if (cug_device_get_kind (cug_stream_get_device (stream)) == CUG_DEVICE_KIND_CPU)
    g_subprocess_launcher_setenv (launcher, "CUG_DEVICE", "cpu", TRUE);

  process = g_subprocess_launcher_spawn (launcher, error, program, "--load",
                                         g_file_peek_path (file), NULL);
  return process != NULL && g_subprocess_wait_check (process, NULL, error);
}

gboolean
file_hand_over (
    CugGraph *graph, const char *path, const char *program, CugStream *stream, GError **error)
{
  g_autoptr (GFileIOStream) contents = NULL;
  g_autoptr (GFile) file = path != NULL ? g_file_new_for_path (path)
                                        : g_file_new_tmp ("network-XXXXXX.cug", &contents, error);
  gboolean has_run;

  if (file == NULL)
    return FALSE;

  has_run = save_and_spawn (graph, file, program, stream, error);
  if (path == NULL && g_file_delete (file, NULL, NULL) && has_run)
    g_print ("That file is now deleted; --save FILE keeps one.\n");

  return has_run;
}

static CugBuffer *
dup_port_buffer (CugGraphExec *exec, const char *name, GError **error)
{
  CugPort *port = cug_graph_exec_get_port (exec, name, error);
  CugBuffer *buffer = port != NULL ? cug_port_get_buffer (port) : NULL;

  if (port != NULL && buffer == NULL)
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA,
                 "The port “%s” is a number, so the graph is not the network", name);

  return buffer;
}

/* The model whose points and result would fill these buffers. */
static Model *
make_model_for (CugBuffer *points, CugBuffer *result, GError **error)
{
  guint64 n_points = cug_buffer_get_size (points) / (N_COORDINATES * sizeof (float));

  if (n_points >= 1 && n_points <= MAX_POINTS &&
      cug_buffer_get_size (result) == n_points * N_OUTPUTS * sizeof (float))
    return model_new ((int) n_points);

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA,
               "The sizes of the ports “points” and “result” are not the network's");
  return NULL;
}

static gboolean
launch_and_check (CugGraphExec *exec, CugStream *stream, GError **error)
{
  g_autoptr (CugBuffer) points = dup_port_buffer (exec, "points", error);
  g_autoptr (CugBuffer) output = points != NULL ? dup_port_buffer (exec, "result", error) : NULL;
  g_autoptr (Model) model = output != NULL ? make_model_for (points, output, error) : NULL;
  g_autoptr (GArray) result = NULL;
  double difference;

  /* The file has the points too, and the result of the process that saved it. */
  if (model == NULL || !result_spoil (output, stream, error) ||
      !cug_graph_exec_launch (exec, stream, error))
    return FALSE;

  result = result_read (output, stream, error);
  if (result == NULL)
    return FALSE;

  difference = result_compare (result, model->reference);
  if (difference < TOLERANCE)
    {
      g_print ("Its result for %d points is right: it differs from float64 by %.1e.\n",
               model->n_points, difference);
      return TRUE;
    }

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_FAILED,
               "The file's result differs from float64 by %.1e, and should by less than %g",
               difference, TOLERANCE);
  return FALSE;
}

gboolean
file_run (const char *path, CugStream *stream, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  gint64 start = g_get_monotonic_time ();

  graph = cug_graph_new_from_file (cug_stream_get_device (stream), file, NULL, error);
  if (graph == NULL)
    return FALSE;

  exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_OPTIMIZE, error);
  if (exec == NULL)
    return FALSE;

  g_print ("A new process loaded the file in %.1f ms.\n",
           (double) (g_get_monotonic_time () - start) / 1000);
  return launch_and_check (exec, stream, error);
}
