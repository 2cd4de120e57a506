/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/signature/cug-includes-private.h"

#include <stdlib.h>
#include <string.h>

#define PROBE "__has_include"

typedef struct
{
  GPtrArray *files; /* the result, and the queue of files to read */
  GHashTable *spellings;
  GPtrArray *unreported;
  GPtrArray *aliases; /* further paths of the files, through links */
  GHashTable *seen;   /* each file's real path → its path in files */
  GPtrArray *folders; /* that are searched for every name */
  GPtrArray *words;   /* of directives: any of them might be the name that a macro stands for */
  GPtrArray *computing_folders; /* of the files that include through a macro */
  gboolean is_probing;          /* the name at hand is in a __has_include */
} Scan;

static void
add_once (GPtrArray *array, const char *text)
{
  if (!g_ptr_array_find_with_equal_func (array, text, g_str_equal, NULL))
    g_ptr_array_add (array, g_strdup (text));
}

static void
note_alias (Scan *self, const char *path, const char *original)
{
  g_autofree char *plain_path = g_canonicalize_filename (path, NULL);
  g_autofree char *plain_original = g_canonicalize_filename (original, NULL);

  if (g_str_equal (plain_path, plain_original))
    return;

  add_once (self->aliases, path);
  add_once (self->unreported, original);
  add_once (self->unreported, path);
}

static void
try_file (Scan *self, const char *folder, const char *name)
{
  g_autofree char *path =
      g_path_is_absolute (name) ? g_strdup (name) : g_build_filename (folder, name, NULL);
  const char *known = g_hash_table_lookup (self->spellings, name);
  const char *original;
  char *real_path;

  if (!g_path_is_absolute (path) || !g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return;

  g_hash_table_insert (self->spellings, g_strdup (name),
                       g_strdup (known == NULL || g_str_equal (known, path) ? path : ""));

  /* A link stays in the path, since it may point elsewhere next time. */
  real_path = realpath (path, NULL);
  if (real_path == NULL)
    return;

  original = g_hash_table_lookup (self->seen, real_path);
  if (self->is_probing)
    add_once (self->unreported, original != NULL ? original : path);

  if (original != NULL)
    {
      note_alias (self, path, original);
      free (real_path);
      return;
    }

  g_hash_table_insert (self->seen, real_path, path);
  g_ptr_array_add (self->files, g_steal_pointer (&path));
}

static void
try_name (Scan *self, const char *folder, const char *name)
{
  try_file (self, folder, name);
  for (guint i = 0; i < self->folders->len; i++)
    try_file (self, self->folders->pdata[i], name);
}

/* The first group of each match. */
static GPtrArray *
find_all (const char *pattern, const char *text)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
  GPtrArray *found = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GMatchInfo) match = NULL;

  for (g_regex_match (regex, text, 0, &match); g_match_info_matches (match);
       g_match_info_next (match, NULL))
    g_ptr_array_add (found, g_match_info_fetch (match, 1));

  return found;
}

static void
collect_words (Scan *self, const char *text)
{
  g_ptr_array_extend_and_steal (self->words, find_all ("(?|\"([^\"]+)\"|<([^>]+)>)", text));
  g_ptr_array_extend_and_steal (self->words, find_all ("([-+./\\w\\x80-\\xff]+)", text));
}

static void
scan_text (Scan *self, const char *folder, const char *data, gsize size)
{
  g_autoptr (GString) text = g_string_new_len (data, size);
  g_autoptr (GPtrArray) directives = NULL;

  g_string_replace (text, "\r\n", "\n", 0);
  g_string_replace (text, "\\\n", "", 0);
  directives = find_all ("#[ \\t]*((?:include|define|if|elif).*)", text->str);

  for (guint i = 0; i < directives->len; i++)
    {
      const char *directive = directives->pdata[i];
      g_autoptr (GPtrArray) names =
          find_all ("include(?:_next)?[ \\t(]*(?|\"([^\"]+)\"|<([^>]+)>)", directive);

      self->is_probing = strstr (directive, PROBE) != NULL;
      for (guint j = 0; j < names->len; j++)
        try_name (self, folder, names->pdata[j]);
      self->is_probing = FALSE;

      if (names->len == 0 && g_str_has_prefix (directive, "include"))
        add_once (self->computing_folders, folder);
      if (names->len == 0)
        collect_words (self, directive);
    }
}

static void
try_all_headers (Scan *self, const char *folder)
{
  g_autoptr (GDir) entries = g_dir_open (folder, 0, NULL);
  const char *name;

  if (entries == NULL)
    return;

  while ((name = g_dir_read_name (entries)) != NULL)
    if (g_regex_match_simple ("\\.(h|hh|hpp|hxx|cu|cuh|inc|inl|def)$", name, G_REGEX_RAW, 0))
      try_file (self, folder, name);
}

static void
try_computed_names (Scan *self, const char *folder)
{
  for (guint i = 0; i < self->words->len; i++)
    try_name (self, folder, self->words->pdata[i]);

  /* A name that is put together from parts is written nowhere. */
  try_all_headers (self, folder);
  for (guint i = 0; i < self->folders->len; i++)
    try_all_headers (self, self->folders->pdata[i]);
}

/* The value of the option at @flag, in any of NVRTC's spellings, or NULL if it is another. */
static const char *
get_flag_value (char **flag, const char *long_name, const char *short_name)
{
  const char *name = g_str_has_prefix (*flag, long_name) ? long_name : short_name;
  const char *rest;

  if (!g_str_has_prefix (*flag, name))
    return NULL;

  rest = *flag + strlen (name);
  rest += strspn (rest, "= ");
  return *rest != '\0' ? rest : flag[1];
}

static void
scan_options (Scan *self, const char *folder, const CugProgramOptions *options)
{
  for (char **path = options->include_paths; *path != NULL; path++)
    g_ptr_array_add (self->folders, g_canonicalize_filename (*path, NULL));
  for (char **flag = options->flags; *flag != NULL; flag++)
    {
      const char *path = get_flag_value (flag, "--include-path", "-I");

      if (path != NULL)
        g_ptr_array_add (self->folders, g_canonicalize_filename (path, NULL));
    }

  for (char **define = options->defines; *define != NULL; define++)
    collect_words (self, *define);
  for (char **flag = options->flags; *flag != NULL; flag++)
    {
      const char *name = get_flag_value (flag, "--pre-include", "-include");

      if (name != NULL)
        try_name (self, folder, name);
      else
        collect_words (self, *flag);
    }
}

GPtrArray *
cug_list_includes (const CugCompileRequest *request, GHashTable *spellings, GPtrArray *unreported)
{
  GPtrArray *includes = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, free, NULL);
  g_autoptr (GPtrArray) aliases = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) folders = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) words = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) computing_folders = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *home = request->directory != NULL
                              ? g_canonicalize_filename (request->directory, NULL)
                              : g_strdup ("");
  Scan self = {
    .files = includes,
    .spellings = spellings,
    .unreported = unreported,
    .aliases = aliases,
    .seen = seen,
    .folders = folders,
    .words = words,
    .computing_folders = computing_folders,
  };
  guint n_read = 0;

  scan_options (&self, home, request->options);
  add_once (folders, home);
  scan_text (&self, home, g_bytes_get_data (request->source, NULL),
             g_bytes_get_size (request->source));

  do
    {
      for (; n_read < includes->len; n_read++)
        {
          g_autofree char *folder = g_path_get_dirname (includes->pdata[n_read]);
          g_autofree char *text = NULL;
          gsize size;

          if (g_file_get_contents (includes->pdata[n_read], &text, &size, NULL))
            scan_text (&self, folder, text, size);
        }

      for (guint i = 0; i < computing_folders->len; i++)
        try_computed_names (&self, computing_folders->pdata[i]);
    }
  while (n_read < includes->len);

  g_ptr_array_extend_and_steal (includes, g_steal_pointer (&aliases));
  return includes;
}

GPtrArray *
cug_list_probed_names (GBytes *text)
{
  gsize size;
  const char *data = g_bytes_get_data (text, &size);
  g_autofree char *copy = NULL;

  if (size == 0 || memmem (data, size, PROBE, strlen (PROBE)) == NULL)
    return g_ptr_array_new ();

  copy = g_strndup (data, size);
  return find_all (PROBE "(?:_next)?[ \\t(]*[\"<]([^\">\\n]+)", copy);
}
