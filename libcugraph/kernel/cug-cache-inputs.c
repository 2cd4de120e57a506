/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-cache-inputs-private.h"

#include <sys/stat.h>

#include "driver/signature/cug-includes-private.h"
#include "driver/signature/cug-source-text-private.h"

/* The coarsest file system keeps times to two seconds: a younger file can change unseen. */
#define SETTLING_TIME ((gint64) 3 * G_USEC_PER_SEC)

/* How many folders deep the name in an #include is followed; symbolic links can make a loop. */
#define MAX_INCLUDE_DEPTH 4

/* Each field goes in with its length, so that no two requests run together into the same bytes. */
static void
checksum_add_number (GChecksum *checksum, gint64 number)
{
  g_checksum_update (checksum, (const guchar *) &number, sizeof number);
}

static void
checksum_add_data (GChecksum *checksum, gconstpointer data, gsize size)
{
  checksum_add_number (checksum, (gint64) size);
  g_checksum_update (checksum, data, (gssize) size);
}

static void
checksum_add_text (GChecksum *checksum, const char *text)
{
  checksum_add_data (checksum, text, text != NULL ? strlen (text) + 1 : 0);
}

static void
checksum_add_list (GChecksum *checksum, GStrv list)
{
  for (gsize i = 0; list[i] != NULL; i++)
    checksum_add_text (checksum, list[i]);
  checksum_add_text (checksum, NULL);
}

/* Any search for a file may start there, and so may the paths in line information. */
static gboolean
depends_on_working_folder (const CugCompileRequest *request)
{
  gsize size;
  gconstpointer source = g_bytes_get_data (request->source, &size);

  return request->options->flags[0] != NULL || request->options->line_info ||
         (size > 0 && memmem (source, size, "include", strlen ("include")) != NULL);
}

char *
cug_cache_inputs_make_key (const CugCompileRequest *request, const char *identity)
{
  const CugProgramOptions *options = request->options;
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  g_autofree char *working = depends_on_working_folder (request) ? g_get_current_dir () : NULL;

  checksum_add_text (checksum, identity);
  checksum_add_data (checksum, g_bytes_get_data (request->source, NULL),
                     g_bytes_get_size (request->source));
  checksum_add_text (checksum, request->name);
  checksum_add_text (checksum, request->directory);
  checksum_add_text (checksum, working);
  checksum_add_number (checksum, request->architecture);
  checksum_add_number (checksum, request->wants_ptx);
  checksum_add_list (checksum, options->defines);
  checksum_add_list (checksum, options->include_paths);
  checksum_add_list (checksum, options->instances);
  checksum_add_list (checksum, options->flags);
  checksum_add_text (checksum, options->standard);
  checksum_add_number (checksum, options->fast_math);
  checksum_add_number (checksum, options->line_info);
  checksum_add_number (checksum, options->relocatable);

  return g_strdup (g_checksum_get_string (checksum));
}

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp (*(const char *const *) a, *(const char *const *) b);
}

static void
find_namesakes (const char *folder, GHashTable *names, GPtrArray *found, guint depth)
{
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);
  const char *name;

  while (listing != NULL && (name = g_dir_read_name (listing)) != NULL)
    if (g_hash_table_contains (names, name))
      {
        char *path = g_build_filename (folder, name, NULL);

        g_ptr_array_add (found, path);
        if (depth < MAX_INCLUDE_DEPTH)
          find_namesakes (path, names, found, depth + 1);
      }
}

/* The folder in `-Ifolder`, `--include-path=folder`, or a word of its own after either. */
static const char *
guess_folder_in_flag (const char *flag)
{
  const char *value = strchr (flag, '=');

  if (g_str_has_prefix (flag, "-I"))
    return flag + strlen ("-I");

  return flag[0] == '-' && value != NULL ? value + 1 : flag;
}

static void
add_path_components (GHashTable *names, GPtrArray *paths)
{
  for (guint i = 0; i < paths->len; i++)
    {
      g_autofree char **components = g_strsplit (paths->pdata[i], G_DIR_SEPARATOR_S, -1);

      for (gsize j = 0; components[j] != NULL; j++)
        g_hash_table_add (names, components[j]);
    }
}

static void
add_probed_components (GHashTable *names, GBytes *text)
{
  g_autoptr (GPtrArray) probed = cug_list_probed_names (text);

  add_path_components (names, probed);
}

/* A new file can only hide an included one, or change what __has_include says, if it has the same
 * name and lies where the compiler searches. This digests the paths of all such files, at the price
 * of one listing a folder. */
static char *
digest_namesakes (const CugCompileRequest *request, GPtrArray *includes, GPtrArray *texts)
{
  const CugProgramOptions *options = request->options;
  g_autoptr (GHashTable) names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GPtrArray) found = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);

  add_path_components (names, includes);
  add_probed_components (names, request->source);
  for (guint i = 0; i < texts->len; i++)
    add_probed_components (names, texts->pdata[i]);

  if (g_hash_table_size (names) == 0)
    return g_strdup ("");

  find_namesakes (".", names, found, 0);
  if (request->directory != NULL)
    find_namesakes (request->directory, names, found, 0);
  for (gsize i = 0; options->include_paths[i] != NULL; i++)
    find_namesakes (options->include_paths[i], names, found, 0);
  for (gsize i = 0; options->flags[i] != NULL; i++)
    find_namesakes (guess_folder_in_flag (options->flags[i]), names, found, 0);

  g_ptr_array_sort (found, compare_names);
  for (guint i = 0; i < found->len; i++)
    checksum_add_text (checksum, found->pdata[i]);

  return g_strdup (g_checksum_get_string (checksum));
}

/* A fingerprint stands in for the content, as digesting many headers would take too long.
 * It holds the time of the last change, which unlike that of modification cannot be set back. */
static char *
fingerprint_file (const char *path, gint64 *changed)
{
  struct stat status;

  if (stat (path, &status) != 0)
    return NULL;

  *changed = (gint64) status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000;
  return g_strdup_printf ("%jx %jx %jx %jx", (uintmax_t) status.st_dev, (uintmax_t) status.st_ino,
                          (uintmax_t) status.st_size, (uintmax_t) *changed);
}

GPtrArray *
cug_cache_inputs_read_texts (GPtrArray *includes, gint64 started)
{
  g_autoptr (GPtrArray) texts = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  for (guint i = 0; i < includes->len; i++)
    {
      gint64 changed = 0;
      g_autoptr (GBytes) text = cug_read_header (includes->pdata[i]);
      g_autofree char *fingerprint = fingerprint_file (includes->pdata[i], &changed);

      /* A time in the future comes from another machine's clock. */
      if (text == NULL || fingerprint == NULL ||
          (changed > started && changed <= g_get_real_time ()))
        return NULL;

      g_ptr_array_add (texts, g_steal_pointer (&text));
    }

  return g_steal_pointer (&texts);
}

GVariant *
cug_cache_inputs_record (const CugCompileRequest *request, const CugBinary *binary, gint64 started)
{
  g_auto (GVariantBuilder) files = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("a(ss)"));
  g_autofree char *namesakes = NULL;

  if (binary->include_texts == NULL)
    return NULL;

  namesakes = digest_namesakes (request, binary->includes, binary->include_texts);
  for (guint i = 0; i < binary->includes->len; i++)
    {
      gint64 changed = 0;
      g_autofree char *digest =
          g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, binary->include_texts->pdata[i]);
      g_autofree char *fingerprint = fingerprint_file (binary->includes->pdata[i], &changed);

      if (fingerprint == NULL || changed > started)
        return NULL;

      g_variant_builder_add (&files, "(ss)", changed < started - SETTLING_TIME ? fingerprint : "",
                             digest);
    }

  return g_variant_ref_sink (g_variant_new (CUG_CACHE_INPUTS_TYPE, namesakes, &files));
}

/* The fingerprint is taken after the text, so that it vouches for what was read. */
static GBytes *
read_file_if_current (const char *path, const char *old_fingerprint, const char *old_digest)
{
  gint64 changed;
  g_autoptr (GBytes) text = cug_read_header (path);
  g_autofree char *fingerprint = fingerprint_file (path, &changed);
  g_autofree char *digest = NULL;

  if (text == NULL || g_strcmp0 (fingerprint, old_fingerprint) == 0)
    return g_steal_pointer (&text);

  digest = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, text);
  return g_str_equal (digest, old_digest) ? g_steal_pointer (&text) : NULL;
}

GPtrArray *
cug_cache_inputs_read_if_current (GVariant *inputs,
                                  const CugCompileRequest *request,
                                  GPtrArray *includes)
{
  g_autoptr (GPtrArray) texts = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autofree char *namesakes = NULL;
  g_autoptr (GVariant) files = NULL;
  const char *old_namesakes;

  g_variant_get (inputs, "(&s@a(ss))", &old_namesakes, &files);
  if (g_variant_n_children (files) != includes->len)
    return NULL;

  for (guint i = 0; i < includes->len; i++)
    {
      const char *fingerprint, *digest;
      GBytes *text;

      g_variant_get_child (files, i, "(&s&s)", &fingerprint, &digest);
      text = read_file_if_current (includes->pdata[i], fingerprint, digest);
      if (text == NULL)
        return NULL;

      g_ptr_array_add (texts, text);
    }

  namesakes = digest_namesakes (request, includes, texts);
  return g_str_equal (namesakes, old_namesakes) ? g_steal_pointer (&texts) : NULL;
}
