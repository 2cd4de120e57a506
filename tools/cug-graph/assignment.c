/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "assignment.h"

#include "failure.h"

static void
assignment_clear (gpointer data)
{
  Assignment *self = data;

  array_clear (&self->array);
}

gboolean
assignments_check_syntax (const char *option, char **texts, GError **error)
{
  for (; texts != NULL && *texts != NULL; texts++)
    if (strchr (*texts, '=') == NULL)
      return fail_usage (error, "%s %s names no port: write PORT=%s", option, *texts, *texts);

  return TRUE;
}

/* Both a port's name and a file's may have a = in them, so the longest name that fits is taken. */
static CugPort *
find_port (CugGraphExec *executable, const char *text, GError **error)
{
  g_autofree char *name = g_strdup (text);

  for (char *sign = strrchr (name, '='); sign != NULL; sign = strrchr (name, '='))
    {
      CugPort *port;

      *sign = '\0';
      port = cug_graph_exec_get_port (executable, name, NULL);
      if (port != NULL)
        return port;
    }

  return cug_graph_exec_get_port (executable, name, error);
}

GArray *
assignments_resolve (const char *option, char **texts, CugGraphExec *executable, GError **error)
{
  g_autoptr (GArray) assignments = g_array_new (FALSE, FALSE, sizeof (Assignment));

  g_array_set_clear_func (assignments, assignment_clear);
  for (; texts != NULL && *texts != NULL; texts++)
    {
      Assignment assignment = {
        .option = option,
        .text = *texts,
        .port = find_port (executable, *texts, error),
      };

      if (assignment.port == NULL)
        {
          assignment_blame (&assignment, error);
          return NULL;
        }

      assignment.value = *texts + strlen (cug_port_get_name (assignment.port)) + 1;
      g_array_append_val (assignments, assignment);
    }

  return g_steal_pointer (&assignments);
}

gboolean
assignment_is_for_memory (const Assignment *self)
{
  g_autoptr (CugBuffer) buffer = cug_port_get_buffer (self->port);

  return buffer != NULL;
}

void
assignment_blame (const Assignment *self, GError **error)
{
  g_prefix_error (error, "%s %s: ", self->option, self->text);
}
