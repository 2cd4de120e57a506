/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "collective/group.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define FOLDER_VARIABLE "CUG_TEST_GROUP"
#define RANK_VARIABLE "CUG_TEST_RANK"
#define PATIENCE_VARIABLE "CUG_TEST_GROUP_SECONDS"
#define DEFAULT_PATIENCE 90
#define EXIT_NO_NCCL 77

typedef struct
{
  int size;
  RankFunc func;
} Group;

static const Group *running_group;
static gint64 start_time;

void
group_init (int *argc, char ***argv)
{
  g_setenv ("CUG_CPU_DEVICES", G_STRINGIFY (MAX_RANKS), TRUE);
  test_init (argc, argv);
  start_time = g_get_monotonic_time ();
}

gboolean
ranks_are_threads (void)
{
  return g_str_has_prefix (g_getenv ("CUG_DEVICE"), "cpu");
}

void
announce (const Rank *self, const char *what)
{
  g_printerr ("# %5.2f s, rank %d of %d: %s\n",
              (double) (g_get_monotonic_time () - start_time) / G_TIME_SPAN_SECOND, self->index,
              self->size, what);
}

static char *
get_note_path (const char *topic, guint serial, int author)
{
  return g_strdup_printf ("%s/%s-%u-%d", g_getenv (FOLDER_VARIABLE), topic, serial, author);
}

static void
post_note (const char *topic, guint serial, int author, gconstpointer data, gsize size)
{
  g_autofree char *path = get_note_path (topic, serial, author);

  assert_ok (g_file_set_contents_full (path, data, (gssize) size, G_FILE_SET_CONTENTS_CONSISTENT,
                                       0600, &error));
}

static GBytes *
await_note (const char *topic, guint serial, int author)
{
  g_autofree char *path = get_note_path (topic, serial, author);
  char *data;
  gsize size;

  while (!g_file_get_contents (path, &data, &size, NULL))
    g_usleep (G_TIME_SPAN_MILLISECOND);

  return g_bytes_new_take (data, size);
}

void
meet (Rank *self)
{
  guint serial = self->n_meetings++;

  post_note ("meeting", serial, self->index, "", 0);
  for (int i = 0; i < self->size; i++)
    g_bytes_unref (await_note ("meeting", serial, i));
}

GBytes *
share_id (Rank *self)
{
  guint serial = self->n_ids++;

  if (self->index == 0)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (GBytes) id = cug_communicator_generate_id (self->device, &error);

      if (!ranks_are_threads () &&
          g_error_matches (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NOT_SUPPORTED))
        {
          announce (self, error->message);
          exit (EXIT_NO_NCCL);
        }

      g_assert_no_error (error);
      post_note ("id", serial, 0, g_bytes_get_data (id, NULL), g_bytes_get_size (id));
    }

  return await_note ("id", serial, 0);
}

CugCommunicator *
join_another (Rank *self)
{
  g_autoptr (GBytes) id = share_id (self);

  return checked (cug_communicator_new (self->device, id, self->index, self->size, NULL, &error));
}

static gpointer
play_rank (gpointer index)
{
  g_autoptr (GMainContext) context = g_main_context_new ();
  Rank self = { .index = GPOINTER_TO_INT (index), .size = running_group->size };
  g_autofree char *name = g_strdup_printf ("cpu:%d", self.index);

  g_main_context_push_thread_default (context);
  self.device =
      ranks_are_threads () ? checked (cug_device_lookup (name, &error)) : test_get_device ();
  self.stream = checked (cug_stream_new (self.device, &error));
  announce (&self, "joining");
  self.communicator = join_another (&self);

  running_group->func (&self);

  announce (&self, "leaving");
  g_clear_object (&self.communicator);
  g_clear_object (&self.stream);
  g_main_context_pop_thread_default (context);
  return NULL;
}

/* ThreadSanitizer does not see the lock under which GLib sets up a class for another thread. */
static void
set_up_classes (void)
{
  const GType types[] = {
    CUG_TYPE_BUFFER,
    CUG_TYPE_CHILD_GRAPH_NODE,
    CUG_TYPE_COLLECTIVE_NODE,
    CUG_TYPE_COMMUNICATOR,
    CUG_TYPE_CONDITION,
    CUG_TYPE_DEVICE_MEMORY_RESOURCE,
    CUG_TYPE_EMPTY_NODE,
    CUG_TYPE_EVENT,
    CUG_TYPE_GRAPH,
    CUG_TYPE_GRAPH_BUILDER,
    CUG_TYPE_GRAPH_EXEC,
    CUG_TYPE_IF_NODE,
    CUG_TYPE_KERNEL,
    CUG_TYPE_KERNEL_NODE,
    CUG_TYPE_MEMCPY_NODE,
    CUG_TYPE_MEMSET_NODE,
    CUG_TYPE_PINNED_MEMORY_RESOURCE,
    CUG_TYPE_PORT,
    CUG_TYPE_PROFILE,
    CUG_TYPE_PROFILE_ENTRY,
    CUG_TYPE_PROGRAM,
    CUG_TYPE_STRIDED_VIEW,
    CUG_TYPE_TEMPORARY_MEMORY_RESOURCE,
    CUG_TYPE_WHILE_NODE,
    CUG_TYPE_WORKSPACE,
    CUG_TYPE_ARCHIVE,
  };

  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    g_type_class_unref (g_type_class_ref (types[i]));
}

static void
play_ranks (const Group *group)
{
  GThread *threads[MAX_RANKS];

  prctl (PR_SET_PDEATHSIG, SIGKILL);
  running_group = group;
  if (!ranks_are_threads ())
    {
      play_rank (GINT_TO_POINTER (g_ascii_strtoll (g_getenv (RANK_VARIABLE), NULL, 10)));
      return;
    }

  set_up_classes ();
  for (int i = 0; i < group->size; i++)
    threads[i] = g_thread_new ("rank", play_rank, GINT_TO_POINTER (i));
  for (int i = 0; i < group->size; i++)
    g_thread_join (threads[i]);
}

static GSubprocess *
spawn_child (const char *folder, int index)
{
  g_autoptr (GSubprocessLauncher) launcher =
      g_subprocess_launcher_new (G_SUBPROCESS_FLAGS_STDOUT_SILENCE);
  g_autofree char *program = checked (g_file_read_link ("/proc/self/exe", &error));
  g_autofree char *rank = g_strdup_printf ("%d", index);
  g_autofree char *host = g_strdup_printf ("%s-%d", folder, index);

  g_subprocess_launcher_setenv (launcher, FOLDER_VARIABLE, folder, TRUE);
  g_subprocess_launcher_setenv (launcher, RANK_VARIABLE, rank, TRUE);
  g_subprocess_launcher_setenv (launcher, "NCCL_HOSTID", host, TRUE);
  g_subprocess_launcher_setenv (launcher, "NCCL_SOCKET_IFNAME", "lo", TRUE);
  g_subprocess_launcher_setenv (launcher, "NCCL_IB_DISABLE", "1", TRUE);
  g_subprocess_launcher_setenv (launcher, "NCCL_DEBUG", "WARN", FALSE);
  g_subprocess_launcher_setenv (launcher, "NCCL_DEBUG_FILE", "/dev/stderr", FALSE);

  return checked (
      g_subprocess_launcher_spawn (launcher, &error, program, "-p", g_test_get_path (), NULL));
}

static gboolean
is_running (GSubprocess *child)
{
  return g_subprocess_get_identifier (child) != NULL;
}

static void
judge_child (GSubprocess *child, guint index)
{
  assert_ok (g_subprocess_wait (child, NULL, &error));
  if (g_subprocess_get_if_signaled (child))
    g_test_fail_printf ("Child %u died of signal %d", index, g_subprocess_get_term_sig (child));
  else if (g_subprocess_get_exit_status (child) == EXIT_NO_NCCL)
    g_test_skip ("NCCL is not installed");
  else if (!g_subprocess_get_successful (child))
    g_test_fail_printf ("Child %u ended with status %d", index,
                        g_subprocess_get_exit_status (child));
}

/* It returns at the first failure, since the others would wait for that rank. */
static void
await_children (const GPtrArray *children)
{
  const char *text = g_getenv (PATIENCE_VARIABLE);
  gint64 seconds = text != NULL ? g_ascii_strtoll (text, NULL, 10) : DEFAULT_PATIENCE;
  gint64 deadline = g_get_monotonic_time () + seconds * G_TIME_SPAN_SECOND;

  while (g_get_monotonic_time () < deadline)
    {
      guint n_running = 0;

      for (guint i = 0; i < children->len && !g_test_failed (); i++)
        if (is_running (children->pdata[i]))
          n_running++;
        else
          judge_child (children->pdata[i], i);

      if (n_running == 0 || g_test_failed ())
        return;
      g_usleep (10 * G_TIME_SPAN_MILLISECOND);
    }

  g_test_fail_printf ("The group has not ended after %d s", (int) seconds);
}

static void
end_child (gpointer child)
{
  g_subprocess_force_exit (child);
  assert_ok (g_subprocess_wait (child, NULL, &error));
  g_object_unref (child);
}

static void
remove_folder (const char *folder)
{
  g_autoptr (GDir) dir = checked (g_dir_open (folder, 0, &error));
  const char *name;

  while ((name = g_dir_read_name (dir)) != NULL)
    {
      g_autofree char *path = g_build_filename (folder, name, NULL);

      g_assert_no_errno (g_remove (path));
    }

  g_assert_no_errno (g_rmdir (folder));
}

static void
run_group (gconstpointer data)
{
  const Group *group = data;
  g_autofree char *folder = NULL;
  GPtrArray *children;

  if (g_getenv (FOLDER_VARIABLE) != NULL)
    {
      play_ranks (group);
      return;
    }

  folder = checked (g_dir_make_tmp ("cug-group-XXXXXX", &error));
  children = g_ptr_array_new_with_free_func (end_child);
  for (int i = 0; i < (ranks_are_threads () ? 1 : group->size); i++)
    g_ptr_array_add (children, spawn_child (folder, i));

  await_children (children);
  g_ptr_array_unref (children);
  remove_folder (folder);
}

void
add_group (const char *path, int size, RankFunc func)
{
  /* GLib does not free the data of a test that it does not run. */
  static GSList *groups;
  const Group group = { .size = size, .func = func };

  groups = g_slist_prepend (groups, g_memdup2 (&group, sizeof group));
  g_test_add_data_func (path, groups->data, run_group);
}
