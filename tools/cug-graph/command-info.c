/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "command.h"
#include "json.h"
#include "subject.h"
#include "text.h"

#define LABEL "  %-14s"
#define MOST_KERNELS 4

/* cug_archive_inspect() documents the keys, and which of them may be missing. */
static GVariant *
get_member (GVariant *dictionary, const char *key)
{
  return g_variant_lookup_value (dictionary, key, NULL);
}

static const char *
get_text (GVariant *dictionary, const char *key)
{
  const char *text = "";

  g_variant_lookup (dictionary, key, "&s", &text);
  return text;
}

static gboolean
get_flag (GVariant *dictionary, const char *key)
{
  gboolean flag = FALSE;

  g_variant_lookup (dictionary, key, "b", &flag);
  return flag;
}

static char *
format_size (GVariant *dictionary, const char *key)
{
  guint64 size = 0;

  g_variant_lookup (dictionary, key, "t", &size);
  return g_format_size_full (size, G_FORMAT_SIZE_IEC_UNITS);
}

static void
print_size (const char *label, GVariant *dictionary, const char *key)
{
  g_autofree char *size = format_size (dictionary, key);

  text_print_line (LABEL "%s", label, size);
}

static gboolean
is_row_major (const gint64 *shape, const gint64 *strides, gsize n_dimensions, const char *type)
{
  g_autoptr (GEnumClass) types = g_type_class_ref (CUG_TYPE_DATA_TYPE);
  const GEnumValue *value = g_enum_get_value_by_nick (types, type);
  guint64 step = value != NULL ? cug_data_type_get_size (value->value) : 0;

  for (gsize i = n_dimensions; i-- > 0; step *= shape[i])
    if (shape[i] > 1 && (guint64) strides[i] != step)
      return FALSE;

  return TRUE;
}

static void
append_layout (GString *text, GVariant *port)
{
  g_autoptr (GVariant) shape_value = get_member (port, "shape");
  g_autoptr (GVariant) strides_value = get_member (port, "strides");
  gsize n_dimensions, n_strides;
  const gint64 *shape = g_variant_get_fixed_array (shape_value, &n_dimensions, sizeof *shape);
  const gint64 *strides = g_variant_get_fixed_array (strides_value, &n_strides, sizeof *strides);
  const char *type = get_text (port, "type");

  g_string_append_printf (text, "%s ", type);
  text_append_list (text, shape, n_dimensions);
  if (n_strides != n_dimensions || !is_row_major (shape, strides, n_dimensions, type))
    {
      g_string_append (text, ", strides ");
      text_append_list (text, strides, n_strides);
    }
}

static void
append_number (GString *text, GVariant *number)
{
  g_string_append (text, "number = ");
  if (g_variant_is_of_type (number, G_VARIANT_TYPE_DOUBLE))
    text_append_real (text, g_variant_get_double (number), FALSE);
  else
    g_variant_print_string (number, text, FALSE);
}

static void
print_port (GVariant *port)
{
  g_autoptr (GVariant) number = get_member (port, "number");
  g_autoptr (GString) text = g_string_new (NULL);
  g_autofree char *size = format_size (port, "size");
  gboolean is_input = g_str_equal (get_text (port, "direction"), "input");

  if (number != NULL)
    append_number (text, number);
  else if (*get_text (port, "type") != '\0')
    append_layout (text, port);
  else
    g_string_printf (text, "untyped, %s", size);

  text_print_line (LABEL "%s: %s", is_input ? "Input" : "Output", get_text (port, "name"),
                   text->str);
}

static void
print_each (GVariant *dictionary, const char *key, void (*print) (GVariant *item))
{
  g_autoptr (GVariant) items = get_member (dictionary, key);

  for (gsize i = 0; i < g_variant_n_children (items); i++)
    {
      g_autoptr (GVariant) item = g_variant_get_child_value (items, i);

      print (item);
    }
}

static void
print_graph (GVariant *graph)
{
  g_autoptr (GVariant) nodes = get_member (graph, "nodes");
  g_autoptr (GString) kinds = g_string_new (NULL);
  GVariantIter iter;
  const char *kind;
  guint32 count;

  g_variant_iter_init (&iter, nodes);
  while (g_variant_iter_next (&iter, "{&su}", &kind, &count))
    g_string_append_printf (kinds, "%s%u %s", kinds->len > 0 ? ", " : "", count, kind);

  g_print ("\n");
  text_print_line ("Graph %s", get_text (graph, "name"));
  text_print_line (LABEL "%s", "Nodes", kinds->len > 0 ? kinds->str : "none");
  print_each (graph, "ports", print_port);
}

/* Other libraries' kernels have names of many lines, so those are only counted. */
static void
print_program (GVariant *program)
{
  g_autoptr (GVariant) kernels = get_member (program, "kernels");
  g_autoptr (GString) text = g_string_new (NULL);
  g_autofree char *size = format_size (program, "size");
  const char *architecture = get_text (program, "architecture");
  gboolean is_foreign = get_flag (program, "foreign");
  gsize n_kernels = g_variant_n_children (kernels);
  gsize n_named = is_foreign ? 0 : MIN (n_kernels, MOST_KERNELS);

  g_string_printf (text, "%s%s%s, %zu kernel%s", size, *architecture != '\0' ? " for " : "",
                   architecture, n_kernels, n_kernels == 1 ? "" : "s");
  for (gsize i = 0; i < n_named; i++)
    {
      const char *name;

      g_variant_get_child (kernels, i, "&s", &name);
      g_string_append_printf (text, "%s%s", i > 0 ? ", " : ": ", name);
    }
  if (n_named > 0 && n_named < n_kernels)
    g_string_append (text, ", ...");

  if (is_foreign)
    text_print_line (LABEL "%s", "Foreign", text->str);
  else
    text_print_line (LABEL "%s", get_flag (program, "has-source") ? "With source" : "Binary only",
                     text->str);
}

static void
print_archive (GVariant *archive)
{
  g_autoptr (GVariant) programs = get_member (archive, "programs");
  guint32 version = 0;

  g_variant_lookup (archive, "version", "u", &version);
  text_print_line ("Archive of version %u", version);
  text_print_line (LABEL "%s", "Saved on", get_text (archive, "device"));
  print_size ("File", archive, "size");
  print_size ("Stored memory", archive, "memory");
  print_size ("Blank memory", archive, "blank-memory");
  print_each (archive, "graphs", print_graph);

  if (g_variant_n_children (programs) > 0)
    g_print ("\nPrograms\n");
  print_each (archive, "programs", print_program);
}

/* Returns the description with only one of its graphs. */
static GVariant *
keep_one_graph (GVariant *archive, const char *name, GError **error)
{
  g_autoptr (GVariant) graphs = get_member (archive, "graphs");
  g_auto (GStrv) names = g_new0 (char *, g_variant_n_children (graphs) + 1);
  g_autoptr (GVariant) chosen = NULL;
  g_autoptr (GVariantDict) members = g_variant_dict_new (archive);

  for (gsize i = 0; i < g_variant_n_children (graphs); i++)
    {
      g_autoptr (GVariant) graph = g_variant_get_child_value (graphs, i);

      names[i] = g_strdup (get_text (graph, "name"));
      if (chosen == NULL && g_str_equal (names[i], name))
        chosen = g_steal_pointer (&graph);
    }

  if (!check_graph_name (name, names, error))
    return NULL;

  g_variant_dict_insert_value (members, "graphs", g_variant_new_array (NULL, &chosen, 1));
  return g_variant_ref_sink (g_variant_dict_end (members));
}

static Status
describe_file (GOptionContext *context, char ***arguments, GError **error)
{
  g_auto (Subject) subject = { 0 };
  g_autoptr (GVariant) archive = NULL;
  g_autoptr (GVariant) shown = NULL;
  gboolean is_json = FALSE;
  const GOptionEntry entries[] = {
    {
        .long_name = "json",
        .arg = G_OPTION_ARG_NONE,
        .arg_data = &is_json,
        .description = "Print JSON, with all kernels' names",
    },
    G_OPTION_ENTRY_NULL,
  };

  g_option_context_add_main_entries (context, entries, NULL);
  if (!subject_parse (&subject, context, arguments, error))
    return STATUS_FAILURE;

  archive = cug_archive_inspect (subject.file, NULL, error);
  if (archive == NULL)
    return STATUS_FAILURE;

  shown = subject.graph_name != NULL ? keep_one_graph (archive, subject.graph_name, error)
                                     : g_variant_ref (archive);
  if (shown == NULL)
    return STATUS_FAILURE;

  if (is_json)
    {
      g_autofree char *json = json_from_variant (shown);

      g_print ("%s\n", json);
    }
  else
    print_archive (shown);

  return STATUS_SUCCESS;
}

const Command info_command = {
  .name = "info",
  .summary = "Check a file, and list its graphs, ports and programs",
  .details = "This runs none of the file's code and needs no device, so --device and --plain\n"
             "change nothing.",
  .run = describe_file,
};
