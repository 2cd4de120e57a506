/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-compile-cache-private.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cug-macros-private.h"
#include "kernel/cug-cache-entry-private.h"

/* One file an entry, put in place by a rename and checked when read, so that processes need no lock.
 * A file's time of modification is that of its last use. */

#define ENTRY_SUFFIX ".cug"
#define DEFAULT_MEBIBYTES 256

typedef struct
{
  char *path;
  guint64 size;
  gint64 used;
} StoredFile;

static guint64
get_size_limit (void)
{
  const char *setting = g_getenv ("CUG_CACHE_SIZE");
  guint64 mebibytes = DEFAULT_MEBIBYTES;

  if (setting != NULL &&
      !g_ascii_string_to_unsigned (setting, 10, 0, G_MAXUINT64 >> 20, &mebibytes, NULL))
    g_debug ("Ignoring CUG_CACHE_SIZE=%s, which is no number of MiB", setting);

  return mebibytes << 20;
}

/* Entries are code that we run, and reveal their source: no one else may have access. */
static gboolean
is_private_to_user (const struct stat *status)
{
  return status->st_uid == geteuid () && (status->st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

static char *
prepare_cache_folder (void)
{
  const char *setting = g_getenv ("CUG_CACHE_DIR");
  g_autofree char *folder = setting != NULL && *setting != '\0'
                                ? g_canonicalize_filename (setting, NULL)
                                : g_build_filename (g_get_user_cache_dir (), "cugraph-glib", NULL);
  struct stat status;

  if (g_mkdir_with_parents (folder, S_IRWXU) == 0 && stat (folder, &status) == 0 &&
      is_private_to_user (&status))
    return g_steal_pointer (&folder);

  g_debug ("Compiling without a cache: %s is no folder that is private to this user", folder);
  return NULL;
}

/* The kernel's own clock for files is too coarse to order uses. */
static void
mark_entry_used (const char *path)
{
  struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };

  clock_gettime (CLOCK_REALTIME, &times[1]);
  utimensat (AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

/* The open file is checked too, as the folder may have been swapped since its own check. */
static GBytes *
read_open_file (int descriptor, guint64 limit)
{
  g_autofree guint8 *data = NULL;
  struct stat status;

  if (fstat (descriptor, &status) != 0 || !S_ISREG (status.st_mode) ||
      !is_private_to_user (&status) || (guint64) status.st_size > limit)
    return NULL;

  data = g_try_malloc (status.st_size);
  if (data == NULL || read (descriptor, data, status.st_size) != status.st_size)
    return NULL;

  return g_bytes_new_take (g_steal_pointer (&data), status.st_size);
}

static CugBinary *
load_cache_entry (const char *path,
                  const char *key,
                  const CugCompileRequest *request,
                  guint64 limit)
{
  int descriptor = open (path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  g_autoptr (GBytes) entry = NULL;
  g_autoptr (GVariant) inputs = NULL;
  g_autoptr (CugBinary) binary = NULL;

  if (descriptor < 0)
    return NULL;

  entry = read_open_file (descriptor, limit);
  close (descriptor);
  if (entry != NULL)
    binary = cug_cache_entry_decode (key, entry, &inputs);
  if (binary == NULL)
    return NULL;

  binary->include_texts = cug_cache_inputs_read_if_current (inputs, request, binary->includes);
  if (binary->include_texts == NULL)
    return NULL;

  mark_entry_used (path);
  return g_steal_pointer (&binary);
}

/* An entry, or what a writer that died left of one. The user's other files are not ours to remove. */
static gboolean
is_entry_name (const char *name)
{
  return strspn (name, "0123456789abcdef") == CUG_CACHE_KEY_LENGTH &&
         g_str_has_prefix (name + CUG_CACHE_KEY_LENGTH, ENTRY_SUFFIX);
}

static void
clear_stored_file (gpointer data)
{
  g_free (((StoredFile *) data)->path);
}

static int
compare_newest_first (gconstpointer a, gconstpointer b)
{
  const StoredFile *left = a, *right = b;

  return CUG_COMPARE (right->used, left->used);
}

/* Keeps the most recently used entries that fit into @room bytes. */
static void
evict_cache_entries (const char *folder, guint64 room)
{
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);
  g_autoptr (GArray) files = g_array_new (FALSE, FALSE, sizeof (StoredFile));
  guint64 total = 0;
  const char *name;

  g_array_set_clear_func (files, clear_stored_file);
  while (listing != NULL && (name = g_dir_read_name (listing)) != NULL)
    {
      g_autofree char *path = g_build_filename (folder, name, NULL);
      struct stat status;

      if (is_entry_name (name) && lstat (path, &status) == 0)
        {
          StoredFile file = {
            .path = g_steal_pointer (&path),
            .size = status.st_size,
            .used = (gint64) status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000,
          };

          g_array_append_val (files, file);
        }
    }

  g_array_sort (files, compare_newest_first);
  for (guint i = 0; i < files->len; i++)
    {
      const StoredFile *file = &g_array_index (files, StoredFile, i);

      total += file->size;
      if (total > room)
        g_unlink (file->path);
    }
}

static void
store_cache_entry (const char *path, GBytes *entry, guint64 limit)
{
  g_autofree char *folder = g_path_get_dirname (path);
  g_autoptr (GError) error = NULL;
  gsize size;
  const char *data = g_bytes_get_data (entry, &size);

  if (size > limit)
    return;

  /* These flags rename without waiting for the disk: after a crash, the checksum tells. */
  if (g_file_set_contents_full (path, data, (gssize) size,
                                G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                S_IRUSR | S_IWUSR, &error))
    mark_entry_used (path);
  else
    g_debug ("Cannot add to the compile cache: %s", error->message);

  evict_cache_entries (folder, limit);
}

static CugBinary *
compile_and_keep_texts (const CugCompiler *compiler,
                        const CugCompileRequest *request,
                        GError **error)
{
  gint64 started = g_get_real_time ();
  CugBinary *binary = compiler->compile (request, error);

  if (binary != NULL)
    binary->include_texts = cug_cache_inputs_read_texts (binary->includes, started);

  return binary;
}

CugBinary *
cug_compile_cached (const CugCompiler *compiler, const CugCompileRequest *request, GError **error)
{
  const guint64 limit = get_size_limit ();
  g_autofree char *identity = limit > 0 ? compiler->identify () : NULL;
  g_autofree char *folder = identity != NULL ? prepare_cache_folder () : NULL;
  g_autofree char *key = NULL;
  g_autofree char *path = NULL;
  g_autoptr (GVariant) inputs = NULL;
  g_autoptr (GBytes) entry = NULL;
  CugBinary *binary;
  gint64 started;

  if (folder == NULL)
    return compile_and_keep_texts (compiler, request, error);

  key = cug_cache_inputs_make_key (request, identity);
  path = g_strconcat (folder, G_DIR_SEPARATOR_S, key, ENTRY_SUFFIX, NULL);
  binary = load_cache_entry (path, key, request, limit);
  if (binary != NULL)
    return binary;

  started = g_get_real_time ();
  binary = compile_and_keep_texts (compiler, request, error);
  if (binary != NULL)
    inputs = cug_cache_inputs_record (request, binary, started);
  if (inputs == NULL)
    return binary;

  /* Removed first, so that the new file inherits no permissions and needs no sync. */
  g_unlink (path);
  entry = cug_cache_entry_encode (key, binary, inputs);
  store_cache_entry (path, entry, limit);
  return binary;
}
