/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "inputs.h"

#include "assignment.h"
#include "failure.h"
#include "npy.h"
#include "port-array.h"
#include "port-number.h"

void
inputs_clear (Inputs *self)
{
  g_clear_pointer (&self->assignments, g_strfreev);
  g_clear_pointer (&self->repeat, g_free);
}

void
inputs_add_options (Inputs *self, GOptionContext *context)
{
  const GOptionEntry entries[] = {
    {
        .long_name = "input",
        .short_name = 'i',
        .arg = G_OPTION_ARG_FILENAME_ARRAY,
        .arg_data = &self->assignments,
        .description = "Give a port a .npy file or a number",
        .arg_description = "PORT=VALUE",
    },
    {
        .long_name = "repeat",
        .short_name = 'r',
        .arg = G_OPTION_ARG_STRING,
        .arg_data = &self->repeat,
        .description = "Launch N times, and time the launches",
        .arg_description = "N",
    },
    G_OPTION_ENTRY_NULL,
  };

  g_option_context_add_main_entries (context, entries, NULL);
}

gboolean
inputs_check (Inputs *self, guint most_launches, GError **error)
{
  guint64 count = 0;

  if (self->repeat != NULL &&
      !g_ascii_string_to_unsigned (self->repeat, 10, 1, most_launches, &count, NULL))
    return fail_usage (error, "--repeat takes a whole number from 1 to %u, not “%s”", most_launches,
                       self->repeat);

  self->n_launches = count;
  return assignments_check_syntax ("--input", self->assignments, error);
}

static gboolean
apply_input (const Assignment *input, GHashTable *given, CugStream *stream, GError **error)
{
  g_auto (Array) array = { 0 };

  if (cug_port_get_direction (input->port) != CUG_PORT_DIRECTION_INPUT)
    return fail (error, "The port is an output");
  if (!g_hash_table_add (given, input->port))
    return fail (error, "The port was given a value already");
  if (!assignment_is_for_memory (input))
    return port_set_number (input->port, input->value, error);

  return npy_load (input->value, &array, error) &&
         port_write_array (input->port, &array, stream, error);
}

gboolean
inputs_apply (const Inputs *self, const Subject *subject, GError **error)
{
  g_autoptr (GHashTable) given = g_hash_table_new (NULL, NULL);
  g_autoptr (GArray) inputs =
      assignments_resolve ("--input", self->assignments, subject->executable, error);

  if (inputs == NULL)
    return FALSE;

  for (guint i = 0; i < inputs->len; i++)
    {
      const Assignment *input = &g_array_index (inputs, Assignment, i);

      if (!apply_input (input, given, subject->stream, error))
        {
          assignment_blame (input, error);
          return FALSE;
        }
    }

  return TRUE;
}
