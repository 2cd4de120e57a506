/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/fixture.h"

#include <glib/gstdio.h>

#define FILE_VARIABLE "CUG_TEST_HANDED_FILE"

typedef struct
{
  BuildFunc build;
  CheckFunc check;
} RoundTrip;

static void
remove_folder (gpointer data)
{
  g_autofree char *path = data;
  g_autoptr (GDir) folder = checked (g_dir_open (path, 0, &error));
  const char *name;

  while ((name = g_dir_read_name (folder)) != NULL)
    {
      g_autofree char *child = g_build_filename (path, name, NULL);

      g_assert_no_errno (g_remove (child));
    }
  g_assert_no_errno (g_rmdir (path));
}

GFile *
new_scratch_file (void)
{
  char *folder = checked (g_dir_make_tmp ("cug-test-XXXXXX", &error));
  GFile *file = g_file_new_build_filename (folder, "graph.cug", NULL);

  g_object_set_data_full (G_OBJECT (file), "folder", folder, remove_folder);
  return file;
}

static void
save_graph_to (CugGraph *graph, GFile *file)
{
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_ok (cug_graph_save (graph, file, stream, NULL, &error));
}

GFile *
save_graph (CugGraph *graph)
{
  GFile *file = new_scratch_file ();

  save_graph_to (graph, file);
  return file;
}

CugGraph *
load_graph (GFile *file)
{
  return checked (cug_graph_new_from_file (test_get_device (), file, NULL, &error));
}

CugArchive *
new_archive_of (CugGraph *graph)
{
  CugArchive *archive = checked (cug_archive_new (test_get_device (), &error));

  assert_ok (cug_archive_add_graph (archive, "main", graph, &error));
  return archive;
}

GBytes *
graph_to_bytes (CugGraph *graph)
{
  g_autoptr (CugArchive) archive = new_archive_of (graph);
  g_autoptr (CugStream) stream = test_new_stream ();

  return checked (cug_archive_to_bytes (archive, stream, &error));
}

CugGraph *
graph_from_bytes (GBytes *bytes)
{
  g_autoptr (CugArchive) archive =
      checked (cug_archive_new_from_bytes (test_get_device (), bytes, &error));

  return checked (cug_archive_get_graph (archive, "main", &error));
}

int
read_port (gpointer owner, const char *name)
{
  g_autoptr (CugBuffer) buffer = cug_port_get_buffer (port_of (owner, name));
  g_autoptr (CugBuffer) start = slice_of (buffer, 0, sizeof (int));

  return read_number (start);
}

void
write_port (gpointer owner, const char *name, int value)
{
  g_autoptr (CugBuffer) buffer = cug_port_get_buffer (port_of (owner, name));
  g_autoptr (CugBuffer) start = slice_of (buffer, 0, sizeof value);

  write_number (start, value);
}

void
assert_port_starts_with (gpointer owner, const char *name, gconstpointer data, gsize size)
{
  g_autoptr (CugBuffer) buffer = cug_port_get_buffer (port_of (owner, name));
  g_autoptr (CugBuffer) start = slice_of (buffer, 0, size);
  g_autofree gpointer found = g_malloc (size);

  test_read (start, found, size);
  g_assert_cmpmem (found, size, data, size);
}

CugBuffer *
new_buffer_with (gconstpointer data, gsize size)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  CugBuffer *buffer = test_allocate (size);

  assert_ok (cug_buffer_write_data (buffer, data, size, stream, &error));
  return buffer;
}

/* The first buffer stays where the saving process had its own, and the second leaves its bytes. */
static void
disturb_memory (void)
{
  g_object_set_data_full (G_OBJECT (test_get_device ()), "squatter",
                          test_allocate_filled (MIB + SLOT, 0xA5), g_object_unref);
  g_object_unref (test_allocate_filled (MIB, 0xA5));
  test_collect ();
}

GFile *
get_handed_file (void)
{
  static GFile *file;

  if (file == NULL && g_getenv (FILE_VARIABLE) != NULL)
    {
      file = g_file_new_for_path (g_getenv (FILE_VARIABLE));
      disturb_memory ();
    }

  return file;
}

GSubprocess *
start_fresh_process (GFile *file, const char *device, const char *const *variables)
{
  g_autoptr (GSubprocessLauncher) launcher =
      g_subprocess_launcher_new (G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE);
  g_autofree char *program = checked (g_file_read_link ("/proc/self/exe", &error));
  /* ThreadSanitizer would sleep for a second at the end of each. */
  g_autofree char *options = g_strconcat ("atexit_sleep_ms=0:", g_getenv ("TSAN_OPTIONS"), NULL);

  g_subprocess_launcher_setenv (launcher, "TSAN_OPTIONS", options, TRUE);
  g_subprocess_launcher_setenv (launcher, FILE_VARIABLE, g_file_peek_path (file), TRUE);
  if (device != NULL)
    g_subprocess_launcher_setenv (launcher, "CUG_DEVICE", device, TRUE);
  for (gsize i = 0; variables != NULL && variables[i] != NULL; i += 2)
    g_subprocess_launcher_setenv (launcher, variables[i], variables[i + 1], TRUE);

  return checked (
      g_subprocess_launcher_spawn (launcher, &error, program, "-p", g_test_get_path (), NULL));
}

void
run_in_fresh_process (GFile *file, const char *device, const char *const *variables)
{
  g_autoptr (GSubprocess) process = start_fresh_process (file, device, variables);
  g_autofree char *output = NULL;

  assert_ok (g_subprocess_communicate_utf8 (process, NULL, NULL, &output, NULL, &error));
  if (!g_subprocess_get_successful (process) || strstr (output, "\nok 1 ") == NULL ||
      strstr (output, "# SKIP") != NULL)
    g_error ("The test did not pass in a fresh process:\n%s", output);
}

static gboolean
has_component (CugComponent component)
{
  g_autofree char *description = cug_component_describe (component, NULL);

  return description != NULL;
}

const char *
get_other_device (void)
{
  if (cug_device_get_count (NULL) <= 0 || !has_component (CUG_COMPONENT_NVRTC) ||
      !has_component (CUG_COMPONENT_HOST_COMPILER))
    return NULL;

  return cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA ? "cpu" : "cuda";
}

static void
check_file (const RoundTrip *trip, GFile *file)
{
  g_autoptr (CugGraph) graph = load_graph (file);

  trip->check (graph);
}

/* A fresh process checks the file that it is given, or makes it if there is none. */
static void
serve_handed_file (const RoundTrip *trip)
{
  g_autoptr (CugGraph) graph = NULL;

  if (g_file_query_exists (get_handed_file (), NULL))
    check_file (trip, get_handed_file ());
  else if ((graph = trip->build ()) != NULL)
    save_graph_to (graph, get_handed_file ());
}

/* Returns FALSE if the test was skipped. */
static gboolean
send_graph (const RoundTrip *trip, const char *device)
{
  g_autoptr (CugGraph) graph = trip->build ();
  g_autoptr (GFile) file = NULL;

  if (graph == NULL)
    return FALSE;

  file = save_graph (graph);
  run_in_fresh_process (file, device, NULL);
  trip->check (graph);
  return TRUE;
}

static void
test_round_trip (gconstpointer trip)
{
  if (get_handed_file () != NULL)
    serve_handed_file (trip);
  else
    send_graph (trip, NULL);
}

static void
test_across_devices (gconstpointer trip)
{
  if (get_handed_file () != NULL)
    serve_handed_file (trip);
  else if (get_other_device () == NULL)
    g_test_skip ("It takes a GPU and the CPU device, each with its compiler");
  else if (send_graph (trip, get_other_device ()))
    {
      g_autoptr (GFile) file = new_scratch_file ();

      run_in_fresh_process (file, get_other_device (), NULL);
      check_file (trip, file);
    }
}

static void
add_trip (const char *path, BuildFunc build, CheckFunc check, GTestDataFunc test)
{
  /* GTest would free only those that it runs. */
  static GSList *trips;

  trips = g_slist_prepend (trips, g_memdup2 (&(RoundTrip){ build, check }, sizeof (RoundTrip)));
  g_test_add_data_func (path, trips->data, test);
}

void
add_round_trip (const char *path, BuildFunc build, CheckFunc check)
{
  add_trip (path, build, check, test_round_trip);
}

void
add_portable_round_trip (const char *path, BuildFunc build, CheckFunc check)
{
  g_autofree char *across = g_strconcat ("/across-devices", path, NULL);

  add_round_trip (path, build, check);
  add_trip (across, build, check, test_across_devices);
}

CugGraph *
new_graph_of_size (guint64 size)
{
  g_autoptr (CugBuffer) weights = test_allocate_filled (size, 1);
  CugGraph *graph = new_graph ();

  add_input (graph, "weights", weights);
  return graph;
}

void
cancel_once_under_way (goffset done, goffset total, gpointer cancellable)
{
  if (done > 0)
    g_cancellable_cancel (cancellable);
}
