/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <stdio.h>

#include "command.h"
#include "subject.h"
#include "text.h"

static Status
draw_graph (GOptionContext *context, char ***arguments, GError **error)
{
  g_auto (Subject) subject = { 0 };
  g_autofree char *dot = NULL;
  g_autofree char *escaped = NULL;

  if (!subject_parse (&subject, context, arguments, error) ||
      !subject_instantiate (&subject, error))
    return STATUS_FAILURE;

  dot = cug_graph_exec_to_dot (subject.executable, error);
  if (dot == NULL)
    return STATUS_FAILURE;

  /* Graphviz reads UTF-8 in any locale. */
  escaped = text_escape (dot, "\n");
  fputs (escaped, stdout);
  return STATUS_SUCCESS;
}

const Command dot_command = {
  .name = "dot",
  .summary = "Print a graph for Graphviz",
  .details = "It has the edges that a launch would follow; with --plain, the saved ones.\n"
             "The file is loaded, so it must be one whose code you trust.\n\n"
             "  cug-graph dot model.cug | dot -Tsvg >model.svg",
  .run = draw_graph,
};
