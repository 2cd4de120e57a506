/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "loading.h"

#include <glib-unix.h>

/* A load is long if it has this many bytes to read, or has taken this long. */
#define LONG_SIZE (64 << 20)
#define LONG_MILLISECONDS 500

typedef struct
{
  GCancellable *cancellable;
  GAsyncResult *result;
  guint interrupt_id;
  guint timeout_id;

  gboolean is_long;
  goffset done;
  goffset total;
  char *line; /* what the terminal shows, or NULL */
} Load;

static void
show_progress (Load *self)
{
  g_autofree char *total = g_format_size_full (self->total, G_FORMAT_SIZE_IEC_UNITS);
  g_autofree char *line = NULL;

  if (self->total > 0)
    line = g_strdup_printf ("Loading %s: %3d%%", total, (int) (100.0 * self->done / self->total));
  else
    line = g_strdup ("Loading");

  if (g_strcmp0 (line, self->line) == 0)
    return;

  g_printerr ("\r%s", line);
  g_free (self->line);
  self->line = g_steal_pointer (&line);
}

static void
on_progress (goffset done, goffset total, gpointer user_data)
{
  Load *self = user_data;

  self->done = done;
  self->total = total;
  if (self->is_long || total >= LONG_SIZE)
    show_progress (self);
}

static gboolean
on_long_wait (gpointer user_data)
{
  Load *self = user_data;

  self->timeout_id = 0;
  self->is_long = TRUE;
  show_progress (self);
  return G_SOURCE_REMOVE;
}

/* Once this handler is removed, a second Ctrl-C ends the process. */
static gboolean
on_interrupt (gpointer user_data)
{
  Load *self = user_data;

  self->interrupt_id = 0;
  g_cancellable_cancel (self->cancellable);
  return G_SOURCE_REMOVE;
}

static void
on_loaded (GObject *source, GAsyncResult *result, gpointer user_data)
{
  Load *self = user_data;

  self->result = g_object_ref (result);
}

static void
load_clear (Load *self)
{
  /* Two characters more take away the ^C that the terminal has echoed. */
  if (self->line != NULL)
    g_printerr ("\r%*s\r", (int) strlen (self->line) + 2, "");

  g_clear_handle_id (&self->interrupt_id, g_source_remove);
  g_clear_handle_id (&self->timeout_id, g_source_remove);
  g_clear_object (&self->cancellable);
  g_clear_object (&self->result);
  g_clear_pointer (&self->line, g_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Load, load_clear)

CugArchive *
load_archive (CugDevice *device, GFile *file, GError **error)
{
  g_auto (Load) load = { .cancellable = g_cancellable_new () };
  gboolean is_watched = isatty (STDERR_FILENO);

  load.interrupt_id = g_unix_signal_add_full (G_PRIORITY_HIGH, SIGINT, on_interrupt, &load, NULL);
  if (is_watched)
    load.timeout_id = g_timeout_add (LONG_MILLISECONDS, on_long_wait, &load);

  cug_archive_new_from_file_async (device, file, load.cancellable, is_watched ? on_progress : NULL,
                                   &load, NULL, on_loaded, &load);
  while (load.result == NULL || g_main_context_pending (NULL))
    g_main_context_iteration (NULL, TRUE);

  if (g_cancellable_set_error_if_cancelled (load.cancellable, error))
    return NULL;

  return cug_archive_new_from_file_finish (load.result, error);
}
