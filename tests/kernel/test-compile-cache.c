/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <fcntl.h>
#include <ftw.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "kernel/cug-compile-cache-private.h"

/* The fake compiler repeats the source as its image, and includes at most one file. */
static struct
{
  const char *identity;
  const char *include;
  gsize image_size;
  gboolean edits_include;
  guint n_compiled;
} fake;

static char *no_words[] = { NULL };
static CugProgramOptions options;
static CugCompileRequest request;

static const CugParameter parameter = {
  CUG_PARAMETER_KIND_POINTER, CUG_PARAMETER_KIND_VECTOR, CUG_DATA_TYPE_FLOAT32, 8, 16, TRUE,
};

static void
write_file (const char *path, const char *content, gssize size)
{
  g_autofree char *folder = g_path_get_dirname (path);
  int descriptor;

  size = size < 0 ? (gssize) strlen (content) : size;
  g_assert_no_errno (g_mkdir_with_parents (folder, 0700));
  descriptor = open (path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  g_assert_no_errno (descriptor);
  g_assert_cmpint (write (descriptor, content, size), ==, size);
  close (descriptor);
}

static char *
identify (void)
{
  return g_strdup (fake.identity);
}

static GBytes *
make_image (GBytes *source)
{
  gsize size;
  const guint8 *text = g_bytes_get_data (source, &size);
  guint8 *image = g_malloc (fake.image_size);

  for (gsize i = 0; i < fake.image_size; i++)
    image[i] = i % 100 == 0 ? 0 : text[i % size];

  return g_bytes_new_take (image, fake.image_size);
}

static CugBinary *
compile (const CugCompileRequest *asked, GError **error)
{
  CugBinary *binary;
  GArray *one, *none;

  fake.n_compiled++;
  if (g_bytes_get_size (asked->source) == 0)
    return cug_fail_null (error, COMPILE, "No source");

  binary = cug_binary_new ();
  one = g_array_append_val (g_array_new (FALSE, FALSE, sizeof parameter), parameter);
  none = g_array_new (FALSE, FALSE, sizeof parameter);
  binary->image = make_image (asked->source);
  binary->log = g_strdup ("warning in Latin-1: \xe9");
  binary->has_mutable_globals = TRUE;
  g_ptr_array_add (binary->kernels, cug_symbol_new ("ns::f", "_ZN2ns1fE", one));
  g_ptr_array_add (binary->kernels, cug_symbol_new ("g", "g", none));
  ((CugSymbol *) binary->kernels->pdata[0])->traits = CUG_KERNEL_TRAIT_NO_TEXTURES;
  g_ptr_array_add (binary->variables, cug_symbol_new ("v", "_Z1v", NULL));
  if (fake.include != NULL)
    g_ptr_array_add (binary->includes, g_canonicalize_filename (fake.include, NULL));

  /* Until the file's own clock, which is coarse, has moved on. */
  for (gint64 now = g_get_real_time (); fake.include != NULL && fake.edits_include;)
    {
      struct stat status;

      write_file (fake.include, "edited", -1);
      g_assert_no_errno (stat (fake.include, &status));
      fake.edits_include =
          status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000 <= now;
    }

  return binary;
}

/* Any other member would crash, so a hit can be seen to call nothing else. */
static const CugCompiler compiler = { .identify = identify, .compile = compile };

static void
assert_complete (const CugBinary *binary)
{
  g_autoptr (GBytes) image = make_image (request.source);
  const CugSymbol *first, *second, *variable;

  g_assert_true (g_bytes_equal (binary->image, image));
  g_assert_cmpuint (cug_pointer_to_address (g_bytes_get_data (binary->image, NULL)) % 8, ==, 0);
  g_assert_cmpstr (binary->log, ==, "warning in Latin-1: \xe9");
  g_assert_true (binary->has_mutable_globals);
  g_assert_cmpuint (binary->kernels->len, ==, 2);
  g_assert_cmpuint (binary->variables->len, ==, 1);
  g_assert_cmpuint (binary->includes->len, ==, fake.include != NULL);

  first = binary->kernels->pdata[0];
  second = binary->kernels->pdata[1];
  variable = binary->variables->pdata[0];
  g_assert_cmpstr (first->name, ==, "ns::f");
  g_assert_cmpstr (first->symbol, ==, "_ZN2ns1fE");
  g_assert_cmpmem (first->parameters->data, first->parameters->len * sizeof parameter, &parameter,
                   sizeof parameter);
  g_assert_cmpuint (first->traits, ==, CUG_KERNEL_TRAIT_NO_TEXTURES);
  g_assert_cmpuint (second->traits, ==, CUG_KERNEL_TRAITS_NONE);
  g_assert_cmpuint (second->parameters->len, ==, 0);
  g_assert_cmpstr (variable->symbol, ==, "_Z1v");
  g_assert_null (variable->parameters);
}

/* Gets a right binary for @source, and tells whether it came from the cache. */
static gboolean
is_cached (const char *source)
{
  g_autoptr (GBytes) bytes = g_bytes_new (source, strlen (source));
  g_autoptr (GError) error = NULL;
  g_autoptr (CugBinary) binary = NULL;
  const guint before = fake.n_compiled;

  request.source = bytes;
  binary = cug_compile_cached (&compiler, &request, &error);
  g_assert_no_error (error);
  assert_complete (binary);
  return fake.n_compiled == before;
}

#define SOURCE "#include \"a.h\""

#define assert_compiles_once()                                                                     \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_assert_false (is_cached (SOURCE));                                                           \
    g_assert_true (is_cached (SOURCE));                                                            \
  }                                                                                                \
  G_STMT_END

#define assert_never_cached()                                                                      \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_assert_false (is_cached (SOURCE));                                                           \
    g_assert_false (is_cached (SOURCE));                                                           \
  }                                                                                                \
  G_STMT_END

static char *
get_cache_folder (void)
{
  return g_build_filename (g_get_user_cache_dir (), "cugraph-glib", NULL);
}

static char *
get_only_entry (void)
{
  g_autofree char *folder = get_cache_folder ();
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);
  char *path = g_build_filename (folder, g_dir_read_name (listing), NULL);

  g_assert_true (g_file_test (path, G_FILE_TEST_IS_REGULAR));
  g_assert_null (g_dir_read_name (listing));
  return path;
}

static void
test_each_input_is_in_the_key (void)
{
  GStrv *lists[] = { &options.defines, &options.include_paths, &options.instances, &options.flags };
  gboolean *switches[] = { &options.fast_math, &options.line_info, &options.relocatable };
  const char **texts[] = { &fake.identity, &request.name, &request.directory,
                           (const char **) &options.standard };
  char *joined[] = { "ab", NULL };
  char *split[] = { "a", "b", NULL };

  assert_compiles_once ();
  g_assert_false (is_cached (SOURCE " "));
  request.architecture++;
  assert_compiles_once ();

  for (gsize i = 0; i < G_N_ELEMENTS (lists); i++)
    {
      *lists[i] = joined;
      assert_compiles_once ();
      *lists[i] = split;
      assert_compiles_once ();
      *lists[i] = no_words;
    }
  for (gsize i = 0; i < G_N_ELEMENTS (switches); i++)
    {
      *switches[i] = TRUE;
      assert_compiles_once ();
    }
  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    {
      *texts[i] = "other \xff";
      assert_compiles_once ();
    }
}

static void
test_working_folder_matters_only_to_includes (void)
{
  assert_compiles_once ();
  g_assert_false (is_cached ("plain"));
  g_assert_no_errno (g_mkdir ("elsewhere", 0700));
  g_assert_no_errno (g_chdir ("elsewhere"));
  assert_compiles_once ();
  g_assert_true (is_cached ("plain"));
}

static void
test_follows_included_content (void)
{
  fake.include = "with space \xe9/a.h";
  write_file (fake.include, "one", -1);
  assert_compiles_once ();
  write_file (fake.include, "one", -1);
  g_assert_true (is_cached (SOURCE));
  write_file (fake.include, "two", -1);
  assert_compiles_once ();
  g_assert_no_errno (g_unlink (fake.include));
  assert_never_cached ();
}

/* Old files are known by their status alone. These two are old on any system. */
static void
test_follows_old_files (void)
{
  fake.include = "a.h";
  g_assert_no_errno (symlink ("/bin/sh", fake.include));
  assert_compiles_once ();
  g_assert_no_errno (g_unlink (fake.include));
  g_assert_no_errno (symlink ("/bin/cat", fake.include));
  assert_compiles_once ();
}

static void
test_notices_a_shadowing_file (void)
{
  options.include_paths = (char *[]){ "first", "last", NULL };
  options.flags = (char *[]){ "-Iflagged", NULL };
  request.directory = "source";
  fake.include = "last/sub/a.h";
  write_file (fake.include, "one", -1);
  write_file ("first/sub/other.h", "", -1);
  assert_compiles_once ();

  write_file ("first/sub/unrelated.h", "", -1);
  g_assert_true (is_cached (SOURCE));
  write_file ("first/sub/a.h", "two", -1);
  assert_compiles_once ();
  write_file ("flagged/sub/a.h", "three", -1);
  assert_compiles_once ();
  write_file ("source/sub/a.h", "four", -1);
  assert_compiles_once ();
}

static void
test_edit_during_compile_is_not_kept (void)
{
  fake.include = "a.h";
  fake.edits_include = TRUE;
  write_file (fake.include, "one", -1);
  g_assert_false (is_cached (SOURCE));
  assert_compiles_once ();
}

static void
test_failure_is_not_kept (void)
{
  g_autoptr (GBytes) empty = g_bytes_new (NULL, 0);

  request.source = empty;
  for (int i = 0; i < 2; i++)
    {
      g_autoptr (GError) error = NULL;

      g_assert_null (cug_compile_cached (&compiler, &request, &error));
      g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_COMPILE);
    }
  g_assert_cmpuint (fake.n_compiled, ==, 2);
}

static void
test_damage_compiles_again (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_autofree char *path = NULL;

  assert_compiles_once ();
  path = get_only_entry ();
  for (int round = 0; round < 300; round++)
    {
      g_autofree char *content = NULL;
      gsize size;
      int position;

      g_assert_true (g_file_get_contents (path, &content, &size, NULL));
      position = round == 0 ? 0 : g_rand_int_range (random, 0, (int) size);
      content[position] ^= 1 << g_rand_int_range (random, 0, 8);
      write_file (path, content, round % 3 == 0 ? position : (gssize) size);
      assert_compiles_once ();
    }
}

static void
test_evicts_least_recently_used (void)
{
  g_autofree char *folder = get_cache_folder ();
  g_autofree char *foreign = g_build_filename (folder, "notes.cug", NULL);

  write_file (foreign, "not ours", -1);
  g_setenv ("CUG_CACHE_SIZE", "1", TRUE);
  fake.image_size = 300 * 1024;
  g_assert_false (is_cached ("a") || is_cached ("b") || is_cached ("c"));
  g_assert_true (is_cached ("a"));
  g_assert_false (is_cached ("d"));
  g_assert_true (is_cached ("a") && is_cached ("c") && is_cached ("d"));
  g_assert_false (is_cached ("b"));
  g_assert_true (g_file_test (foreign, G_FILE_TEST_EXISTS));

  /* What can never fit pushes nothing out. */
  fake.image_size *= 4;
  assert_never_cached ();
  fake.image_size /= 4;
  g_assert_true (is_cached ("b"));
}

static void
test_settings (void)
{
  g_autofree char *folder = get_cache_folder ();

  g_setenv ("CUG_CACHE_SIZE", "0", TRUE);
  assert_never_cached ();
  g_setenv ("CUG_CACHE_SIZE", "plenty", TRUE);
  g_setenv ("CUG_CACHE_DIR", "chosen/folder", TRUE);
  assert_compiles_once ();
  g_assert_true (g_file_test ("chosen/folder", G_FILE_TEST_IS_DIR));
  g_assert_false (g_file_test (folder, G_FILE_TEST_EXISTS));

  fake.identity = NULL;
  assert_never_cached ();
}

static void
test_trusts_only_what_is_private (void)
{
  g_autofree char *folder = get_cache_folder ();
  g_autofree char *path = NULL;

  assert_compiles_once ();
  path = get_only_entry ();
  g_assert_no_errno (g_chmod (path, 0666));
  assert_compiles_once ();
  g_assert_no_errno (g_chmod (folder, 0770));
  assert_never_cached ();
}

static void
test_unusable_disk_only_costs_time (void)
{
  struct rlimit old;

  /* Unlike permissions, a limit on the size of files stops root too. */
  signal (SIGXFSZ, SIG_IGN);
  g_assert_no_errno (getrlimit (RLIMIT_FSIZE, &old));
  g_assert_no_errno (setrlimit (RLIMIT_FSIZE, &(struct rlimit){ 1 << 20, old.rlim_max }));
  fake.image_size = 2 << 20;
  assert_never_cached ();
  g_assert_no_errno (setrlimit (RLIMIT_FSIZE, &old));
  assert_compiles_once ();
  g_free (get_only_entry ());

  write_file ("file", "", -1);
  g_setenv ("CUG_CACHE_DIR", "file/folder", TRUE);
  assert_never_cached ();
}

static void
test_processes_share_a_folder (void)
{
  pid_t children[3];

  /* There is room for three of the five, so that they also evict each other's entries. */
  g_setenv ("CUG_CACHE_SIZE", "1", TRUE);
  fake.image_size = 300 * 1024;
  for (gsize i = 0; i < G_N_ELEMENTS (children); i++)
    {
      children[i] = fork ();
      g_assert_no_errno (children[i]);
      if (children[i] > 0)
        continue;

      for (gsize round = 0; round < 30; round++)
        is_cached (&"abcde"[round * (i + 1) / 2 % 5]);
      _exit (0);
    }

  for (gsize i = 0; i < G_N_ELEMENTS (children); i++)
    {
      int status;

      g_assert_no_errno (waitpid (children[i], &status, 0));
      g_assert_cmpint (status, ==, 0);
    }
  assert_compiles_once ();
}

static int
remove_file (const char *path, const struct stat *status, int type, struct FTW *position)
{
  return g_remove (path);
}

/* Each test starts in an empty working folder, with an empty cache. */
static void
run_test (gconstpointer test)
{
  g_unsetenv ("CUG_CACHE_DIR");
  g_unsetenv ("CUG_CACHE_SIZE");
  g_assert_no_errno (g_mkdir (g_get_user_cache_dir (), 0700));
  g_assert_no_errno (g_chdir (g_get_user_cache_dir ()));

  memset (&fake, 0, sizeof fake);
  fake.identity = "fake 1.0";
  fake.image_size = 257;
  options = (CugProgramOptions){ no_words, no_words, no_words, no_words };
  request = (CugCompileRequest){ .name = "test.cu", .options = &options, .architecture = 90 };

  ((GTestFunc) test) ();
  g_assert_no_errno (g_chdir ("/"));
  g_assert_no_errno (nftw (g_get_user_cache_dir (), remove_file, 8, FTW_DEPTH | FTW_PHYS));
}

static void
add_test (const char *name, GTestFunc test)
{
  g_autofree char *path = g_strconcat ("/compile-cache/", name, NULL);

  g_test_add_data_func (path, test, run_test);
}

int
main (int argc, char **argv)
{
  g_autofree char *name = g_strdup_printf ("cug-test-cache-%08x", g_random_int ());
  g_autofree char *path = g_build_filename (g_get_tmp_dir (), name, NULL);
  g_autofree char *scratch = g_canonicalize_filename (path, NULL);

  /* G_TEST_OPTION_ISOLATE_DIRS would do, but it leaks in GLib 2.74. */
  g_setenv ("XDG_CACHE_HOME", scratch, TRUE);
  g_test_init (&argc, &argv, NULL);

  add_test ("each-input-is-in-the-key", test_each_input_is_in_the_key);
  add_test ("working-folder-matters-only-to-includes",
            test_working_folder_matters_only_to_includes);
  add_test ("follows-included-content", test_follows_included_content);
  add_test ("follows-old-files", test_follows_old_files);
  add_test ("notices-a-shadowing-file", test_notices_a_shadowing_file);
  add_test ("edit-during-compile-is-not-kept", test_edit_during_compile_is_not_kept);
  add_test ("failure-is-not-kept", test_failure_is_not_kept);
  add_test ("damage-compiles-again", test_damage_compiles_again);
  add_test ("evicts-least-recently-used", test_evicts_least_recently_used);
  add_test ("settings", test_settings);
  add_test ("trusts-only-what-is-private", test_trusts_only_what_is_private);
  add_test ("unusable-disk-only-costs-time", test_unusable_disk_only_costs_time);
  add_test ("processes-share-a-folder", test_processes_share_a_folder);

  return g_test_run ();
}
