/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "subject.h"

#include "failure.h"
#include "loading.h"
#include "path.h"

void
subject_clear (Subject *self)
{
  g_clear_object (&self->file);
  g_clear_pointer (&self->graph_name, g_free);
  g_clear_pointer (&self->device_name, g_free);
  g_clear_object (&self->executable);
  g_clear_object (&self->stream);
}

gboolean
subject_parse (Subject *self, GOptionContext *context, char ***arguments, GError **error)
{
  g_auto (GStrv) paths = NULL;
  /* --graph is declared as a file name, so that it is taken byte for byte in any locale. */
  const GOptionEntry entries[] = {
    {
        .long_name = "graph",
        .short_name = 'g',
        .arg = G_OPTION_ARG_FILENAME,
        .arg_data = &self->graph_name,
        .description = "Use this graph of the file",
        .arg_description = "NAME",
    },
    {
        .long_name = "device",
        .short_name = 'd',
        .arg = G_OPTION_ARG_STRING,
        .arg_data = &self->device_name,
        .description = "Load on this device: cpu, cuda or cuda:N",
        .arg_description = "DEVICE",
    },
    {
        .long_name = "plain",
        .arg = G_OPTION_ARG_NONE,
        .arg_data = &self->is_plain,
        .description = "Do not optimise the graph",
    },
    {
        .long_name = G_OPTION_REMAINING,
        .arg = G_OPTION_ARG_FILENAME_ARRAY,
        .arg_data = &paths,
        .arg_description = "FILE",
    },
    G_OPTION_ENTRY_NULL,
  };

  g_option_context_add_main_entries (context, entries, NULL);
  if (!g_option_context_parse_strv (context, arguments, error))
    return FALSE;
  if (paths == NULL)
    return fail_usage (error, "No file is named");
  if (paths[1] != NULL)
    return fail_usage (error, "Only one file can be named, and “%s” is a second", paths[1]);

  self->file = path_to_file (paths[0]);
  return TRUE;
}

gboolean
check_graph_name (const char *name, char **names, GError **error)
{
  g_autofree char *list = g_strjoinv ("”, “", names);

  if (g_strv_contains ((const char *const *) names, name))
    return TRUE;
  if (names[0] == NULL)
    return fail (error, "The file has no graphs");

  return fail (error, "The file has no graph “%s”: choose from “%s” with --graph", name, list);
}

static CugGraph *
choose_graph (CugArchive *archive, const char *name, GError **error)
{
  g_auto (GStrv) names = cug_archive_list_graphs (archive);

  if (name == NULL)
    name = g_strv_length (names) == 1 ? names[0] : "main";
  if (!check_graph_name (name, names, error))
    return NULL;

  return cug_archive_get_graph (archive, name, error);
}

gboolean
subject_instantiate (Subject *self, GError **error)
{
  g_autoptr (CugArchive) archive = NULL;
  g_autoptr (CugGraph) graph = NULL;
  CugDevice *device = self->device_name != NULL ? cug_device_lookup (self->device_name, error)
                                                : cug_device_get_default (error);

  if (device == NULL)
    return FALSE;

  archive = load_archive (device, self->file, error);
  if (archive == NULL)
    return FALSE;

  graph = choose_graph (archive, self->graph_name, error);
  if (graph == NULL)
    return FALSE;

  self->executable = cug_graph_instantiate (
      graph, self->is_plain ? CUG_INSTANTIATE_FLAGS_NONE : CUG_INSTANTIATE_FLAGS_OPTIMIZE, error);
  if (self->executable == NULL)
    return FALSE;

  self->stream = cug_stream_new (device, error);
  return self->stream != NULL;
}
