/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What every command works on: a file, and one of its graphs on a device. */

#pragma once

#include <cugraph-glib.h>

typedef struct
{
  /* From the command line. */
  GFile *file;
  char *graph_name;
  char *device_name;
  gboolean is_plain;

  /* From subject_instantiate(). */
  CugGraphExec *executable;
  CugStream *stream;
} Subject;

void subject_clear (Subject *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Subject, subject_clear)

/* Parses a command's arguments: the file, the options of all commands, and those that @context
 * has. */
gboolean subject_parse (Subject *self, GOptionContext *context, char ***arguments, GError **error);

/* Loads the file, which runs its code. */
gboolean subject_instantiate (Subject *self, GError **error);

/* Fails unless @name is among the names of a file's graphs. */
gboolean check_graph_name (const char *name, char **names, GError **error);
