/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Runs a saved graph that has one input and one output, such as that of save_model.py.
 * Usage: run-file GRAPH.cug INPUT OUTPUT, where the last two are files of the ports' raw bytes. */

#include <cugraph-glib.h>
#include <locale.h>
#include <stdlib.h>

/* Number ports keep their saved values. */
static CugBuffer *
dup_only_buffer (CugGraphExec *exec, CugPortDirection direction, GError **error)
{
  g_autoptr (GPtrArray) ports = cug_graph_exec_get_ports (exec);
  g_autoptr (GPtrArray) buffers = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < ports->len; i++)
    {
      CugPort *port = ports->pdata[i];
      g_autoptr (CugBuffer) buffer = cug_port_get_buffer (port);

      if (buffer != NULL && cug_port_get_direction (port) == direction)
        g_ptr_array_add (buffers, g_steal_pointer (&buffer));
    }

  if (buffers->len == 1)
    return g_object_ref (buffers->pdata[0]);

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA, "The graph has %u %s, not one",
               buffers->len, direction == CUG_PORT_DIRECTION_INPUT ? "inputs" : "outputs");
  return NULL;
}

static gboolean
upload (CugGraphExec *exec, GFile *file, CugStream *stream, GError **error)
{
  g_autoptr (CugBuffer) buffer = dup_only_buffer (exec, CUG_PORT_DIRECTION_INPUT, error);
  g_autoptr (GBytes) bytes = buffer != NULL ? g_file_load_bytes (file, NULL, NULL, error) : NULL;

  if (bytes == NULL)
    return FALSE;
  if (g_bytes_get_size (bytes) == cug_buffer_get_size (buffer))
    return cug_buffer_write (buffer, bytes, stream, error);

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA,
               "The input has %zu bytes, and the graph takes %" G_GUINT64_FORMAT,
               g_bytes_get_size (bytes), cug_buffer_get_size (buffer));
  return FALSE;
}

static gboolean
download (CugGraphExec *exec, GFile *file, CugStream *stream, GError **error)
{
  g_autoptr (CugBuffer) buffer = dup_only_buffer (exec, CUG_PORT_DIRECTION_OUTPUT, error);
  g_autoptr (GBytes) bytes = buffer != NULL ? cug_buffer_read (buffer, stream, error) : NULL;

  return bytes != NULL &&
         g_file_replace_contents (file, g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes),
                                  NULL, FALSE, G_FILE_CREATE_NONE, NULL, NULL, error);
}

static gboolean
run (const char *graph_path, const char *input_path, const char *output_path, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_commandline_arg (graph_path);
  g_autoptr (GFile) input = g_file_new_for_commandline_arg (input_path);
  g_autoptr (GFile) output = g_file_new_for_commandline_arg (output_path);
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  CugDevice *device = cug_device_get_default (error);

  stream = device != NULL ? cug_stream_new (device, error) : NULL;
  graph = stream != NULL ? cug_graph_new_from_file (device, file, NULL, error) : NULL;
  if (graph == NULL)
    return FALSE;

  exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_OPTIMIZE, error);
  if (exec == NULL || !upload (exec, input, stream, error) ||
      !cug_graph_exec_launch (exec, stream, error) || !download (exec, output, stream, error))
    return FALSE;

  g_print ("Ran %u nodes on %s\n", cug_graph_get_node_count (graph), cug_device_get_name (device));
  return TRUE;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  setlocale (LC_ALL, "");
  if (argc != 4)
    {
      g_printerr ("Usage: run-file GRAPH.cug INPUT OUTPUT\n");
      return EXIT_FAILURE;
    }

  if (run (argv[1], argv[2], argv[3], &error))
    return EXIT_SUCCESS;

  g_printerr ("run-file: %s\n", error->message);
  return EXIT_FAILURE;
}
