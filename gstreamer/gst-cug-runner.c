/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gst-cug-runner.h"

#include "gst-cug-debug.h"

static void
gst_cug_runner_free (gpointer data)
{
  GstCugRunner *self = data;

  g_clear_pointer (&self->input, gst_cug_frame_port_free);
  g_clear_pointer (&self->output, gst_cug_frame_port_free);
  gst_clear_caps (&self->input_caps);
  gst_clear_caps (&self->output_caps);
  g_clear_pointer (&self->number_ports, g_ptr_array_unref);
  g_clear_object (&self->exec);
  g_clear_object (&self->stream);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCugRunner, gst_cug_runner_free)

static GPtrArray *
list_number_ports (CugGraphExec *exec)
{
  g_autoptr (GPtrArray) ports = cug_graph_exec_get_ports (exec);
  GPtrArray *numbers = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < ports->len; i++)
    {
      g_autoptr (CugBuffer) buffer = cug_port_get_buffer (ports->pdata[i]);

      if (buffer == NULL)
        g_ptr_array_add (numbers, g_object_ref (ports->pdata[i]));
    }

  return numbers;
}

/* What the runners of one file share. */
typedef struct
{
  CugStream *stream;
  CugWorkspace *workspace;
  GstCugAllocator *allocator;
} Shared;

static GstCugRunner *
gst_cug_runner_new (CugGraph *graph,
                    const GstCugFit *input,
                    const GstCugFit *output,
                    const Shared *shared,
                    GError **error)
{
  g_autoptr (GstCugRunner) self = g_new0 (GstCugRunner, 1);

  self->exec = cug_graph_instantiate_with_workspace (graph, CUG_INSTANTIATE_FLAGS_OPTIMIZE,
                                                     shared->workspace, error);
  if (self->exec == NULL)
    return NULL;

  self->input = gst_cug_frame_port_new (self->exec, input, shared->allocator, error);
  if (self->input == NULL)
    return NULL;

  self->output = gst_cug_frame_port_new (self->exec, output, shared->allocator, error);
  if (self->output == NULL)
    return NULL;

  self->stream = g_object_ref (shared->stream);
  self->number_ports = list_number_ports (self->exec);
  self->input_caps = gst_cug_fit_to_caps (input);
  self->output_caps = gst_cug_fit_to_caps (output);
  return g_steal_pointer (&self);
}

/* Adds a sentence to @reasons if the graph does not fit in that direction. */
static gboolean
fit_port (
    GstCugFit *fit, CugGraph *graph, const char *name, CugPortDirection direction, GString *reasons)
{
  g_autoptr (GError) reason = NULL;

  if (gst_cug_fit_init (fit, graph, direction, &reason))
    return TRUE;

  GST_INFO ("Leaving out the graph “%s”: %s", name, reason->message);
  g_string_append_printf (reasons, "In the graph “%s”, %s. ", name, reason->message);
  return FALSE;
}

static GPtrArray *
make_runners (CugArchive *archive, const char *path, const Shared *shared, GError **error)
{
  g_autoptr (GPtrArray) runners = g_ptr_array_new_with_free_func (gst_cug_runner_free);
  g_autoptr (GString) reasons = g_string_new (NULL);
  g_auto (GStrv) names = cug_archive_list_graphs (archive);

  for (char **name = names; *name != NULL; name++)
    {
      g_autoptr (CugGraph) graph = cug_archive_get_graph (archive, *name, error);
      gboolean input_fits, output_fits;
      GstCugFit input, output;
      GstCugRunner *runner;

      if (graph == NULL)
        return NULL;

      input_fits = fit_port (&input, graph, *name, CUG_PORT_DIRECTION_INPUT, reasons);
      output_fits = fit_port (&output, graph, *name, CUG_PORT_DIRECTION_OUTPUT, reasons);
      if (!input_fits || !output_fits)
        continue;

      runner = gst_cug_runner_new (graph, &input, &output, shared, error);
      if (runner == NULL)
        return NULL;

      g_ptr_array_add (runners, runner);
    }

  if (runners->len > 0)
    return g_steal_pointer (&runners);

  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
               "%s: No graph can filter video. %s%s", path, reasons->str, gst_cug_fit_get_rule ());
  return NULL;
}

GPtrArray *
gst_cug_runners_load (const char *path,
                      CugDevice *device,
                      GstCugAllocator *allocator,
                      GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);
  g_autoptr (CugArchive) archive = cug_archive_new_from_file (device, file, NULL, error);
  g_autoptr (CugWorkspace) workspace = NULL;
  g_autoptr (CugStream) stream = NULL;

  if (archive == NULL)
    return NULL;

  stream = cug_stream_new (device, error);
  if (stream == NULL)
    return NULL;

  workspace = cug_workspace_new (device, error);
  if (workspace == NULL)
    return NULL;

  return make_runners (
      archive, path, &(Shared){ .stream = stream, .workspace = workspace, .allocator = allocator },
      error);
}

static gboolean
gst_cug_runner_try_frame (GstCugRunner *self,
                          GstVideoFrame *input,
                          GstVideoFrame *output,
                          gboolean may_point,
                          GError **error)
{
  if (!gst_cug_frame_port_attach (self->input, input, may_point, self->stream, error))
    return FALSE;
  if (!gst_cug_frame_port_attach (self->output, output, may_point, self->stream, error))
    return FALSE;
  if (!cug_graph_exec_launch (self->exec, self->stream, error))
    return FALSE;

  return gst_cug_frame_port_collect (self->output, output, self->stream, error);
}

gboolean
gst_cug_runner_run (GstCugRunner *self,
                    GstVideoFrame *input,
                    GstVideoFrame *output,
                    gboolean may_point,
                    GError **error)
{
  if (gst_cug_runner_try_frame (self, input, output, may_point, error))
    return TRUE;

  /* What was enqueued before the failure may still use the frames. */
  cug_stream_synchronize (self->stream, NULL);
  return FALSE;
}
