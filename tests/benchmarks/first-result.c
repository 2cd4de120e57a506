/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Usage: bench-first-result FILE ORDINAL. Runs a saved graph once, on the GPU that CUG_DEVICE names too.
 *
 * It prints a line with the seconds that the driver's own start took, and the monotonic clock when
 * the result had arrived. The bytes of the port "output" follow. */

#include <cugraph-glib.h>
#include <dlfcn.h>
#include <stdio.h>

static double
get_seconds (void)
{
  return (double) g_get_monotonic_time () / G_USEC_PER_SEC;
}

/* Does what every user of a GPU must do first, without the library. */
static gboolean
start_driver (int ordinal)
{
  void *driver = dlopen ("libcuda.so.1", RTLD_NOW), *context;
  int (*init) (unsigned flags);
  int (*retain_context) (void **context, int device);

  if (driver == NULL)
    return FALSE;

  init = dlsym (driver, "cuInit");
  retain_context = dlsym (driver, "cuDevicePrimaryCtxRetain");
  return init (0) == 0 && retain_context (&context, ordinal) == 0;
}

static GBytes *
run_file (const char *path, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugBuffer) output = NULL;
  CugDevice *device = cug_device_get_default (error);
  CugPort *port;

  stream = device != NULL ? cug_stream_new (device, error) : NULL;
  graph = stream != NULL ? cug_graph_new_from_file (device, file, NULL, error) : NULL;
  exec =
      graph != NULL ? cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_OPTIMIZE, error) : NULL;
  port = exec != NULL ? cug_graph_exec_get_port (exec, "output", error) : NULL;
  if (port == NULL || !cug_graph_exec_launch (exec, stream, error))
    return NULL;

  output = cug_port_get_buffer (port);
  return cug_buffer_read (output, stream, error);
}

int
main (int argc, char **argv)
{
  double start = get_seconds (), driver_time;
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) result = NULL;

  if (argc != 3 || !start_driver ((int) g_ascii_strtoll (argv[2], NULL, 10)))
    {
      g_printerr ("Usage: bench-first-result FILE ORDINAL, on a host with that GPU\n");
      return EXIT_FAILURE;
    }

  driver_time = get_seconds () - start;
  result = run_file (argv[1], &error);
  if (result == NULL)
    {
      g_printerr ("bench-first-result: %s\n", error->message);
      return EXIT_FAILURE;
    }

  printf ("%f %f\n", driver_time, get_seconds ());
  fwrite (g_bytes_get_data (result, NULL), 1, g_bytes_get_size (result), stdout);
  return EXIT_SUCCESS;
}
