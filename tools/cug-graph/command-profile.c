/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "command.h"
#include "failure.h"
#include "inputs.h"
#include "path.h"
#include "text.h"

#define DEFAULT_LAUNCHES 100

/* The limit of cug_graph_exec_profile(). */
#define MOST_LAUNCHES 1000000

typedef struct
{
  Subject subject;
  Inputs inputs;
  char *dot_path;
  char *trace_path;
} Profiling;

static void
profiling_clear (Profiling *self)
{
  g_clear_pointer (&self->dot_path, g_free);
  g_clear_pointer (&self->trace_path, g_free);
  inputs_clear (&self->inputs);
  subject_clear (&self->subject);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Profiling, profiling_clear)

/* Finds a mistake before the launches, which may take long. @path may be NULL. */
static gboolean
check_report_path (const char *option, const char *path, GError **error)
{
  if (path == NULL)
    return TRUE;
  if (*path == '\0')
    return fail_usage (error, "%s names no file", option);

  return path_check_folder (path, error);
}

static gboolean
profiling_parse (Profiling *self, GOptionContext *context, char ***arguments, GError **error)
{
  const GOptionEntry entries[] = {
    {
        .long_name = "dot",
        .arg = G_OPTION_ARG_FILENAME,
        .arg_data = &self->dot_path,
        .description = "Write a picture for Graphviz, coloured by time",
        .arg_description = "FILE",
    },
    {
        .long_name = "trace",
        .arg = G_OPTION_ARG_FILENAME,
        .arg_data = &self->trace_path,
        .description = "Write a trace for Perfetto",
        .arg_description = "FILE",
    },
    G_OPTION_ENTRY_NULL,
  };

  inputs_add_options (&self->inputs, context);
  g_option_context_add_main_entries (context, entries, NULL);

  return subject_parse (&self->subject, context, arguments, error) &&
         inputs_check (&self->inputs, MOST_LAUNCHES, error) &&
         check_report_path ("--dot", self->dot_path, error) &&
         check_report_path ("--trace", self->trace_path, error);
}

static gboolean
write_report (const char *path, const char *text, GError **error)
{
  GOutputVector contents = { .buffer = text, .size = strlen (text) };

  return path_write (path, &contents, 1, error);
}

static gboolean
write_picture (CugProfile *profile, const char *path, GError **error)
{
  g_autofree char *dot = cug_profile_to_dot (profile);
  g_autofree char *escaped = text_escape (dot, "\n");

  return write_report (path, escaped, error);
}

static gboolean
write_trace (CugProfile *profile, const char *path, GError **error)
{
  g_autofree char *trace = cug_profile_to_trace (profile);

  return write_report (path, trace, error);
}

static void
print_table (CugProfile *profile)
{
  g_autofree char *table = cug_profile_to_string (profile);
  g_autofree char *escaped = text_escape (table, "\n");

  g_print ("%s", escaped);
}

static gboolean
profiling_report (const Profiling *self, CugProfile *profile, GError **error)
{
  if (self->dot_path == NULL && self->trace_path == NULL)
    print_table (profile);
  if (self->dot_path != NULL && !write_picture (profile, self->dot_path, error))
    return FALSE;
  if (self->trace_path != NULL && !write_trace (profile, self->trace_path, error))
    return FALSE;

  return TRUE;
}

static Status
profile_graph (GOptionContext *context, char ***arguments, GError **error)
{
  g_auto (Profiling) profiling = { 0 };
  g_autoptr (CugProfile) profile = NULL;
  Subject *subject = &profiling.subject;
  guint launches;

  if (!profiling_parse (&profiling, context, arguments, error) ||
      !subject_instantiate (subject, error) || !inputs_apply (&profiling.inputs, subject, error))
    return STATUS_FAILURE;

  launches = profiling.inputs.n_launches > 0 ? profiling.inputs.n_launches : DEFAULT_LAUNCHES;
  profile = cug_graph_exec_profile (subject->executable, subject->stream, launches, error);
  if (profile == NULL || !profiling_report (&profiling, profile, error))
    return STATUS_FAILURE;

  return STATUS_SUCCESS;
}

const Command profile_command = {
  .name = "profile",
  .summary = "Launch a graph, and show where its time goes",
  .details = "It makes 100 launches unless --repeat is given. Without --dot or --trace, a table\n"
             "is printed. A GPU needs CUPTI. The file must be one whose code you trust.\n\n"
             "  cug-graph profile model.cug -i x=image.npy --trace model.json",
  .run = profile_graph,
};
