/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "assignment.h"
#include "command.h"
#include "comparison.h"
#include "failure.h"
#include "inputs.h"
#include "npy.h"
#include "path.h"
#include "port-array.h"
#include "summary.h"
#include "text.h"

typedef struct
{
  Subject subject;
  Inputs inputs;
  char **output_texts;
  char **expectation_texts;

  GArray *outputs;      /* of Assignment */
  GArray *expectations; /* of Assignment, with their arrays loaded */
  gboolean has_difference;
} Run;

typedef gboolean (*AssignmentFunc) (Run *self, Assignment *assignment, GError **error);

static void
run_clear (Run *self)
{
  g_clear_pointer (&self->outputs, g_array_unref);
  g_clear_pointer (&self->expectations, g_array_unref);
  g_clear_pointer (&self->output_texts, g_strfreev);
  g_clear_pointer (&self->expectation_texts, g_strfreev);
  inputs_clear (&self->inputs);
  subject_clear (&self->subject);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Run, run_clear)

static gboolean
run_parse (Run *self, GOptionContext *context, char ***arguments, GError **error)
{
  const GOptionEntry entries[] = {
    {
        .long_name = "output",
        .short_name = 'o',
        .arg = G_OPTION_ARG_FILENAME_ARRAY,
        .arg_data = &self->output_texts,
        .description = "Write a port to a .npy file",
        .arg_description = "PORT=FILE",
    },
    {
        .long_name = "expect",
        .short_name = 'e',
        .arg = G_OPTION_ARG_FILENAME_ARRAY,
        .arg_data = &self->expectation_texts,
        .description = "Compare a port with a .npy file, bit for bit",
        .arg_description = "PORT=FILE",
    },
    G_OPTION_ENTRY_NULL,
  };

  inputs_add_options (&self->inputs, context);
  g_option_context_add_main_entries (context, entries, NULL);

  return subject_parse (&self->subject, context, arguments, error) &&
         inputs_check (&self->inputs, G_MAXUINT, error) &&
         assignments_check_syntax ("--output", self->output_texts, error) &&
         assignments_check_syntax ("--expect", self->expectation_texts, error);
}

static gboolean
run_for_each (Run *self, GArray *assignments, AssignmentFunc func, GError **error)
{
  for (guint i = 0; i < assignments->len; i++)
    {
      Assignment *assignment = &g_array_index (assignments, Assignment, i);

      if (!func (self, assignment, error))
        {
          assignment_blame (assignment, error);
          return FALSE;
        }
    }

  return TRUE;
}

static gboolean
check_has_array (Run *self, Assignment *assignment, GError **error)
{
  if (!assignment_is_for_memory (assignment))
    return fail (error, "The port is a number, which a launch does not change");
  if (*assignment->value == '\0')
    return fail (error, "No file is named");

  return TRUE;
}

static gboolean
check_output (Run *self, Assignment *output, GError **error)
{
  return check_has_array (self, output, error) && path_check_folder (output->value, error);
}

static gboolean
load_expectation (Run *self, Assignment *expectation, GError **error)
{
  return check_has_array (self, expectation, error) &&
         npy_load (expectation->value, &expectation->array, error) &&
         port_check_array (expectation->port, &expectation->array, error);
}

/* Finds the mistakes in the options before the launches, which may take long. */
static gboolean
run_prepare (Run *self, GError **error)
{
  CugGraphExec *executable = self->subject.executable;

  self->outputs = assignments_resolve ("--output", self->output_texts, executable, error);
  if (self->outputs == NULL || !run_for_each (self, self->outputs, check_output, error))
    return FALSE;

  self->expectations = assignments_resolve ("--expect", self->expectation_texts, executable, error);
  if (self->expectations == NULL ||
      !run_for_each (self, self->expectations, load_expectation, error))
    return FALSE;

  return inputs_apply (&self->inputs, &self->subject, error);
}

static gboolean
time_launches (const Subject *subject, guint count, double *microseconds, GError **error)
{
  gint64 start = g_get_monotonic_time ();

  for (guint i = 0; i < count; i++)
    if (!cug_graph_exec_launch (subject->executable, subject->stream, error))
      return FALSE;
  if (!cug_stream_synchronize (subject->stream, error))
    return FALSE;

  *microseconds = (double) (g_get_monotonic_time () - start) / count;
  return TRUE;
}

/* The first launch is timed apart, since it also uploads the graph. */
static gboolean
run_launch (Run *self, GError **error)
{
  guint count = self->inputs.n_launches;
  double first, later;

  if (!time_launches (&self->subject, 1, &first, error))
    return FALSE;

  if (count == 1)
    g_print ("1 launch: %.0f us\n", first);
  else if (count > 1)
    {
      char digits[G_ASCII_DTOSTR_BUF_SIZE];

      if (!time_launches (&self->subject, count - 1, &later, error))
        return FALSE;
      g_print ("%u launches: %s us each, after %.0f us for the first\n", count,
               g_ascii_formatd (digits, sizeof digits, "%.1f", later), first);
    }

  return TRUE;
}

static gboolean
compare_expectation (Run *self, Assignment *expectation, GError **error)
{
  const char *name = cug_port_get_name (expectation->port);
  g_auto (Array) actual = { 0 };
  g_autofree char *difference = NULL;

  if (!port_read_array (expectation->port, &actual, self->subject.stream, error))
    return FALSE;

  /* Widening the result is exact, where rounding the file would hide differences. */
  if (actual.type == CUG_DATA_TYPE_BFLOAT16 && expectation->array.type != actual.type &&
      !array_widen_bfloat16 (&actual, error))
    return FALSE;

  difference = describe_difference (&expectation->array, actual.bytes);
  if (difference == NULL)
    text_print_line ("%s: equals %s", name, expectation->value);
  else
    text_print_line ("%s: differs from %s in %s", name, expectation->value, difference);

  self->has_difference |= difference != NULL;
  return TRUE;
}

static gboolean
save_output (Run *self, Assignment *output, GError **error)
{
  g_auto (Array) array = { 0 };

  if (!port_read_array (output->port, &array, self->subject.stream, error))
    return FALSE;
  if (array.type == CUG_DATA_TYPE_BFLOAT16 && !array_widen_bfloat16 (&array, error))
    return FALSE;

  return npy_save (output->value, &array, error);
}

static gboolean
print_summary (CugPort *port, CugStream *stream, GError **error)
{
  g_autoptr (CugStridedView) view = cug_port_get_view (port);
  g_auto (Array) array = { 0 };
  g_autofree char *summary = NULL;

  if (!port_read_array (port, &array, stream, error))
    return FALSE;

  summary = view != NULL ? summarize_array (&array) : summarize_bytes (array.bytes);
  text_print_line ("%s: %s", cug_port_get_name (port), summary);
  return TRUE;
}

static gboolean
print_summaries (const Subject *subject, GError **error)
{
  g_autoptr (GPtrArray) ports = cug_graph_exec_get_ports (subject->executable);

  for (guint i = 0; i < ports->len; i++)
    if (cug_port_get_direction (ports->pdata[i]) == CUG_PORT_DIRECTION_OUTPUT &&
        !print_summary (ports->pdata[i], subject->stream, error))
      return FALSE;

  return TRUE;
}

static gboolean
run_report (Run *self, GError **error)
{
  if (self->outputs->len == 0 && self->expectations->len == 0)
    return print_summaries (&self->subject, error);

  /* The comparisons come first, since an output may overwrite an expectation's mapped file. */
  return run_for_each (self, self->expectations, compare_expectation, error) &&
         run_for_each (self, self->outputs, save_output, error);
}

static Status
run_graph (GOptionContext *context, char ***arguments, GError **error)
{
  g_auto (Run) run = { 0 };

  if (!run_parse (&run, context, arguments, error) || !subject_instantiate (&run.subject, error) ||
      !run_prepare (&run, error) || !run_launch (&run, error) || !run_report (&run, error))
    return STATUS_FAILURE;

  return run.has_difference ? STATUS_DIFFERENT : STATUS_SUCCESS;
}

const Command run_command = {
  .name = "run",
  .summary = "Launch a graph, and show, save or check its outputs",
  .details = "A port without --input keeps its saved value. Without --output or --expect, a line\n"
             "is printed on each output. The exit status is 1 if an --expect is not met, and 2\n"
             "after an error. The file must be one whose code you trust.\n\n"
             "  cug-graph run model.cug -i x=image.npy -i gain=2 -o y=scores.npy",
  .run = run_graph,
};
