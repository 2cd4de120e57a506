/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/signature/cug-scratch-folder-private.h"

#include <ftw.h>
#include <gio/gio.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A compiler that is still running may add a file while the folder is being emptied. */
#define N_ATTEMPTS 10

#define MAX_OPEN_FOLDERS 8

/* A process that is killed runs no code, but the system closes its pipes. This shell waits for that. */
#define JANITOR_SCRIPT "trap '' HUP INT TERM; read -r unused; rm -rf -- \"$1\" || rm -rf -- \"$1\""

static GMutex lock;
static GHashTable *folders; /* each path → its janitor, which may be NULL */
static gboolean exiting;
static pid_t owner;

static int
remove_folder_entry (const char *path, const struct stat *status, int kind, struct FTW *walk)
{
  g_remove (path);
  return 0;
}

static void
remove_folder (const char *folder)
{
  for (guint attempt = 0; attempt < N_ATTEMPTS && g_file_test (folder, G_FILE_TEST_EXISTS);
       attempt++)
    nftw (folder, remove_folder_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

/* The janitors would do this too, but only a moment after the process has ended. */
static void
remove_all_at_exit (void)
{
  g_autoptr (GMutexLocker) locker = NULL;
  GHashTableIter iter;
  gpointer folder;

  /* In a child of fork(), the folders are the parent's. */
  if (getpid () != owner)
    return;

  locker = g_mutex_locker_new (&lock);
  exiting = TRUE;
  g_hash_table_iter_init (&iter, folders);
  while (g_hash_table_iter_next (&iter, &folder, NULL))
    remove_folder (folder);
}

static GSubprocess *
start_janitor (const char *folder)
{
  return g_subprocess_new (G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_SILENCE |
                               G_SUBPROCESS_FLAGS_STDERR_SILENCE,
                           NULL, "/bin/sh", "-c", JANITOR_SCRIPT, "cug-janitor", folder, NULL);
}

static void
dismiss_janitor (gpointer janitor)
{
  if (janitor == NULL)
    return;

  g_subprocess_force_exit (janitor);
  g_subprocess_wait (janitor, NULL, NULL);
  g_object_unref (janitor);
}

char *
cug_scratch_folder_make (GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  g_autofree char *made = NULL;
  char *folder;

  if (exiting)
    {
      g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_CANCELLED, "The process is exiting");
      return NULL;
    }

  if (folders == NULL)
    {
      folders = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, dismiss_janitor);
      owner = getpid ();
      (void) atexit (remove_all_at_exit);
    }

  made = g_dir_make_tmp ("cug-XXXXXX", error);
  if (made == NULL)
    return NULL;

  folder = g_canonicalize_filename (made, NULL);
  g_hash_table_insert (folders, g_strdup (folder), start_janitor (folder));
  return folder;
}

void
cug_scratch_folder_remove (const char *path)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  remove_folder (path);
  g_hash_table_remove (folders, path);
}
