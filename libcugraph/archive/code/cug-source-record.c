/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code/cug-source-record-private.h"

#define MAX_SOURCES 4096
#define MAX_HEADERS 65536
#define MAX_OPTIONS 65536

enum
{
  SOURCE_TEXT,
  SOURCE_PATH,
  SOURCE_WORKING_FOLDER,
  SOURCE_DEFINES,
  SOURCE_INCLUDE_PATHS,
  SOURCE_INSTANCES,
  SOURCE_FLAGS,
  SOURCE_STANDARD,
  SOURCE_SWITCHES,
  SOURCE_HEADERS,
};

enum
{
  SWITCH_FAST_MATH = 1,
  SWITCH_LINE_INFO = 2,
  SWITCH_RELOCATABLE = 4,
  SWITCH_ALL = 7,
};

static GVariant *
write_source (CugProgram *program, CugBlobWriter *blobs)
{
  const CugProgramOptions *options = program->options;
  const CugBinary *binary = program->binary;
  const char *path = program->file != NULL ? g_file_peek_path (program->file) : NULL;
  guint32 switches = (options->fast_math ? SWITCH_FAST_MATH : 0) |
                     (options->line_info ? SWITCH_LINE_INFO : 0) |
                     (options->relocatable ? SWITCH_RELOCATABLE : 0);
  GVariantBuilder headers;

  g_variant_builder_init (&headers, G_VARIANT_TYPE ("a(ay(tt))"));
  for (guint i = 0; i < binary->includes->len; i++)
    g_variant_builder_add (&headers, "(^ay*)", binary->includes->pdata[i],
                           cug_blob_writer_add (blobs, binary->include_texts->pdata[i]));

  return g_variant_new (
      "(*^ay^ay^aay^aay^aay^aay^ayu*)", cug_blob_writer_add (blobs, program->source),
      path != NULL ? path : "", program->working_folder != NULL ? program->working_folder : "",
      options->defines, options->include_paths, options->instances, options->flags,
      options->standard, switches, g_variant_builder_end (&headers));
}

static gboolean
have_sources (CugProgram *const *programs, guint count)
{
  for (guint i = 0; i < count; i++)
    if (programs[i]->source == NULL || programs[i]->binary->include_texts == NULL)
      return FALSE;

  return count <= MAX_SOURCES;
}

GVariant *
cug_sources_write (CugProgram *program, CugBlobWriter *blobs)
{
  CugProgram **parts = program->parts != NULL ? (CugProgram **) program->parts->pdata : &program;
  guint count = program->parts != NULL ? program->parts->len : 1;
  GVariantBuilder sources;

  g_variant_builder_init (&sources, G_VARIANT_TYPE ("a" CUG_SOURCE_TYPE));
  if (have_sources (parts, count))
    for (guint i = 0; i < count; i++)
      g_variant_builder_add_value (&sources, write_source (parts[i], blobs));

  return g_variant_builder_end (&sources);
}

/* The headers are compiled from a mirror folder, which itself refuses a path that leads out of it. */
static gboolean
check_stored_path (const char *path, gboolean may_be_empty, GError **error)
{
  if (!g_path_is_absolute (path) && !(may_be_empty && *path == '\0'))
    return cug_fail_malformed (error, "a program has a path that is not absolute");

  return TRUE;
}

static gboolean
check_stored_headers (GVariant *source, CugBlobReader *blobs, GError **error)
{
  g_autoptr (GVariant) headers = g_variant_get_child_value (source, SOURCE_HEADERS);

  if (g_variant_n_children (headers) > MAX_HEADERS)
    return cug_fail_malformed (error, "a program has more than %d headers", MAX_HEADERS);

  for (gsize i = 0; i < g_variant_n_children (headers); i++)
    {
      guint64 offset, size;
      const char *path;

      g_variant_get_child (headers, i, "(^&ay(tt))", &path, &offset, &size);
      if (!check_stored_path (path, FALSE, error) ||
          !cug_blob_reader_check (blobs, offset, size, error))
        return FALSE;
    }

  return TRUE;
}

static gboolean
check_source (GVariant *source, gboolean is_part, CugBlobReader *blobs, GError **error)
{
  const char *path, *working_folder;
  guint64 offset, size;
  guint32 switches;

  g_variant_get_child (source, SOURCE_TEXT, "(tt)", &offset, &size);
  g_variant_get_child (source, SOURCE_PATH, "^&ay", &path);
  g_variant_get_child (source, SOURCE_WORKING_FOLDER, "^&ay", &working_folder);
  g_variant_get_child (source, SOURCE_SWITCHES, "u", &switches);

  if ((switches & ~SWITCH_ALL) != 0)
    return cug_fail_malformed (error, "a program has unknown options");
  if (is_part && !(switches & SWITCH_RELOCATABLE))
    return cug_fail_malformed (error, "a part of a linked program is not relocatable");

  for (guint member = SOURCE_DEFINES; member <= SOURCE_FLAGS; member++)
    {
      g_autoptr (GVariant) list = g_variant_get_child_value (source, member);

      if (g_variant_n_children (list) > MAX_OPTIONS)
        return cug_fail_malformed (error, "a program has more than %d options", MAX_OPTIONS);
    }

  return cug_blob_reader_check (blobs, offset, size, error) &&
         check_stored_path (path, TRUE, error) && check_stored_path (working_folder, TRUE, error) &&
         check_stored_headers (source, blobs, error);
}

gboolean
cug_sources_check (GVariant *sources, CugBlobReader *blobs, GError **error)
{
  gsize count = g_variant_n_children (sources);

  if (count > MAX_SOURCES)
    return cug_fail_malformed (error, "a program has more than %d parts", MAX_SOURCES);

  for (gsize i = 0; i < count; i++)
    {
      g_autoptr (GVariant) source = g_variant_get_child_value (sources, i);

      if (!check_source (source, count > 1, blobs, error))
        return FALSE;
    }

  return TRUE;
}

static CugProgramOptions *
read_stored_options (GVariant *source)
{
  CugProgramOptions *options = g_new0 (CugProgramOptions, 1);
  guint32 switches;

  g_variant_get_child (source, SOURCE_DEFINES, "^aay", &options->defines);
  g_variant_get_child (source, SOURCE_INCLUDE_PATHS, "^aay", &options->include_paths);
  g_variant_get_child (source, SOURCE_INSTANCES, "^aay", &options->instances);
  g_variant_get_child (source, SOURCE_FLAGS, "^aay", &options->flags);
  g_variant_get_child (source, SOURCE_STANDARD, "^ay", &options->standard);
  g_variant_get_child (source, SOURCE_SWITCHES, "u", &switches);
  options->fast_math = (switches & SWITCH_FAST_MATH) != 0;
  options->line_info = (switches & SWITCH_LINE_INFO) != 0;
  options->relocatable = (switches & SWITCH_RELOCATABLE) != 0;
  return options;
}

static CugBinary *
read_stored_headers (GVariant *source, CugBlobReader *blobs)
{
  g_autoptr (GVariant) headers = g_variant_get_child_value (source, SOURCE_HEADERS);
  CugBinary *binary = cug_binary_new ();

  binary->include_texts = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  for (gsize i = 0; i < g_variant_n_children (headers); i++)
    {
      guint64 offset, size;
      char *path;

      g_variant_get_child (headers, i, "(^ay(tt))", &path, &offset, &size);
      g_ptr_array_add (binary->includes, path);
      g_ptr_array_add (binary->include_texts, cug_blob_reader_dup (blobs, offset, size));
    }

  return binary;
}

CugProgram *
cug_sources_read (GVariant *sources, gsize index, CugBlobReader *blobs, CugDevice *device)
{
  g_autoptr (GVariant) source = g_variant_get_child_value (sources, index);
  CugProgram *program = cug_program_prepare (device, NULL, NULL, NULL);
  const char *path, *working_folder;
  guint64 offset, size;

  g_variant_get_child (source, SOURCE_TEXT, "(tt)", &offset, &size);
  g_variant_get_child (source, SOURCE_PATH, "^&ay", &path);
  g_variant_get_child (source, SOURCE_WORKING_FOLDER, "^&ay", &working_folder);

  program->source = cug_blob_reader_dup (blobs, offset, size);
  program->file = *path != '\0' ? g_file_new_for_path (path) : NULL;
  program->working_folder = *working_folder != '\0' ? g_strdup (working_folder) : NULL;
  program->options = read_stored_options (source);
  program->binary = read_stored_headers (source, blobs);
  return program;
}
