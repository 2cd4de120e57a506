/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/kernels/cug-cpu-toolchain-private.h"

#include <gio/gio.h>
#include <glib/gstdio.h>
#include <string.h>

#include "cpu/kernels/cug-cpu-image-private.h"
#include "cpu/kernels/cug-cpu-survey-private.h"
#include "driver/signature/cug-scratch-folder-private.h"
#include "driver/signature/cug-source-text-private.h"

/* @text is a program, or words such as `ccache g++`. The result starts with an absolute path. */
static GStrv
resolve_command (const char *text)
{
  g_auto (GStrv) words = NULL;
  char *path;

  if (text == NULL || *text == '\0')
    return NULL;

  path = g_find_program_in_path (text);
  if (path != NULL)
    words = g_new0 (char *, 2);
  else if (g_shell_parse_argv (text, NULL, &words, NULL))
    path = g_find_program_in_path (words[0]);

  if (path == NULL)
    return NULL;

  g_free (words[0]);
  words[0] = path;
  return g_steal_pointer (&words);
}

static GStrv
find_command (GError **error)
{
  const char *candidates[] = { g_getenv ("CXX"), "c++", "g++", "clang++" };
  const char *chosen = g_getenv ("CUG_CXX");
  GStrv command = resolve_command (chosen);

  if (command == NULL && chosen != NULL && *chosen != '\0')
    {
      g_autofree char *name = g_filename_display_name (chosen);

      return cug_fail_null (error, NOT_SUPPORTED,
                            "The CPU device needs a C++ compiler, but CUG_CXX names “%s”, which is "
                            "not a program: correct it, or unset it",
                            name);
    }

  for (gsize i = 0; i < G_N_ELEMENTS (candidates) && command == NULL; i++)
    command = resolve_command (candidates[i]);

  if (command == NULL)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "The CPU device needs a C++ compiler: install g++ or clang++, or name "
                          "one in CUG_CXX");

  return command;
}

char *
cug_cpu_toolchain_identify (void)
{
  static const char *const variables[] = { "CPATH", "CPLUS_INCLUDE_PATH" };
  g_auto (GStrv) command = find_command (NULL);
  GString *text;

  if (command == NULL)
    return NULL;

  text = g_string_new (NULL);
  for (char **word = command; *word != NULL; word++)
    {
      g_autofree char *path = g_find_program_in_path (*word);
      g_autofree char *identity = path != NULL ? cug_identify_file (path) : NULL;

      g_string_append_printf (text, "%s %s\n", *word, identity != NULL ? identity : "");
    }

  for (gsize i = 0; i < G_N_ELEMENTS (variables); i++)
    if (g_getenv (variables[i]) != NULL)
      g_string_append_printf (text, "%s=%s\n", variables[i], g_getenv (variables[i]));

  return g_string_free (text, FALSE);
}

char *
cug_cpu_toolchain_run (CugCpuToolchain *self, GStrvBuilder *arguments, GError **error)
{
  g_autoptr (GSubprocessLauncher) launcher =
      g_subprocess_launcher_new (G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE);
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  g_auto (GStrv) tail = g_strv_builder_end (arguments);
  g_auto (GStrv) words = NULL;
  g_autoptr (GSubprocess) process = NULL;
  g_autoptr (GBytes) output = NULL;
  g_autoptr (GError) cause = NULL;
  g_autofree char *log = NULL;

  g_strv_builder_addv (builder, (const char **) self->command);
  g_strv_builder_addv (builder, (const char **) tail);
  words = g_strv_builder_end (builder);

  g_subprocess_launcher_setenv (launcher, "LC_ALL", "C", TRUE);
  if (self->folder != NULL)
    g_subprocess_launcher_setenv (launcher, "TMPDIR", self->folder, TRUE);

  process = g_subprocess_launcher_spawnv (launcher, (const char *const *) words, &cause);
  if (process == NULL || !g_subprocess_communicate (process, NULL, NULL, &output, NULL, &cause))
    return cug_fail_null (error, NOT_SUPPORTED, "Cannot run the C++ compiler: %s", cause->message);

  log = cug_source_text_clean_log (g_bytes_get_data (output, NULL), g_bytes_get_size (output));
  if (!g_spawn_check_wait_status (g_subprocess_get_status (process), &cause))
    return cug_fail_null (error, COMPILE, "%s", *log != '\0' ? log : cause->message);

  return g_steal_pointer (&log);
}

static CugCpuToolchain *
find_toolchain (GError **error)
{
  g_autoptr (CugCpuToolchain) self = g_new0 (CugCpuToolchain, 1);
  g_autoptr (GStrvBuilder) arguments = g_strv_builder_new ();
  g_autoptr (GError) cause = NULL;

  self->command = find_command (error);
  if (self->command == NULL)
    return NULL;

  g_strv_builder_add (arguments, "--version");
  self->version = cug_cpu_toolchain_run (self, arguments, &cause);
  if (self->version == NULL)
    {
      g_autofree char *name = g_filename_display_name (self->command[0]);

      g_assert (cause != NULL);
      return cug_fail_null (error, NOT_SUPPORTED,
                            "%s does not work as a C++ compiler (%s): name another in CUG_CXX",
                            name, cause->message);
    }

  self->version[strcspn (self->version, "\n")] = '\0';
  self->is_clang = strstr (self->version, "clang") != NULL;
  return g_steal_pointer (&self);
}

char *
cug_cpu_toolchain_describe (GError **error)
{
  g_autoptr (CugCpuToolchain) self = find_toolchain (error);
  g_autofree char *path = NULL;

  if (self == NULL)
    return NULL;

  path = g_filename_display_name (self->command[0]);
  return g_strdup_printf ("%s, %s", self->version, path);
}

CugCpuToolchain *
cug_cpu_toolchain_new (GError **error)
{
  g_autoptr (CugCpuToolchain) self = find_toolchain (error);
  g_autoptr (GError) cause = NULL;

  if (self == NULL)
    return NULL;

  self->folder = cug_scratch_folder_make (&cause);
  if (self->folder == NULL)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "The C++ compiler has no folder to work in (%s): "
                          "name one in TMPDIR",
                          cause->message);

  return g_steal_pointer (&self);
}

void
cug_cpu_toolchain_free (CugCpuToolchain *self)
{
  if (self->folder != NULL)
    cug_scratch_folder_remove (self->folder);

  g_strfreev (self->command);
  g_free (self->version);
  g_free (self->folder);
  g_free (self);
}

static char *
build_toolchain_path (CugCpuToolchain *self, const char *name)
{
  return g_build_filename (self->folder, name, NULL);
}

GBytes *
cug_cpu_toolchain_read (CugCpuToolchain *self, const char *name, GError **error)
{
  g_autofree char *path = build_toolchain_path (self, name);
  g_autoptr (GError) cause = NULL;
  char *data;
  gsize size;

  if (!g_file_get_contents (path, &data, &size, &cause))
    return cug_fail_null (error, COMPILE, "The C++ compiler left no result: %s", cause->message);

  return g_bytes_new_take (data, size);
}

gboolean
cug_cpu_toolchain_write (
    CugCpuToolchain *self, const char *name, const char *data, gssize size, GError **error)
{
  g_autofree char *path = build_toolchain_path (self, name);
  g_autoptr (GError) cause = NULL;

  if (strchr (name, '/') != NULL)
    {
      g_autofree char *folder = g_path_get_dirname (path);

      g_mkdir_with_parents (folder, 0700);
    }

  /* Writing in place does not truncate, before GLib 2.76. */
  g_remove (path);
  if (!g_file_set_contents_full (path, data, size, G_FILE_SET_CONTENTS_NONE, 0600, &cause))
    return cug_fail (error, NOT_SUPPORTED, "Cannot write for the C++ compiler: %s", cause->message);

  return TRUE;
}

static gboolean
add_object_to_link (
    CugCpuToolchain *self, GStrvBuilder *arguments, guint index, GBytes *object, GError **error)
{
  g_autofree char *name = g_strdup_printf ("program-%u.o", index + 1);
  g_autofree char *path = build_toolchain_path (self, name);
  g_autoptr (CugElf) elf = cug_elf_new (object);

  if (elf == NULL)
    return cug_fail (
        error, COMPILE,
        "Program %u is not an object file: compile it with “relocatable” set in its options",
        index + 1);

  /* All `extern __shared__` arrays start at the same address. */
  for (guint i = 0; i < elf->n_symbols; i++)
    if (cug_cpu_is_dynamic_shared (&elf->symbols[i]))
      {
        g_autofree char *alias = g_strdup_printf ("--defsym=%s=" CUG_CPU_DYNAMIC_SHARED,
                                                  cug_elf_get_symbol_name (elf, &elf->symbols[i]));

        g_strv_builder_add_many (arguments, "-Xlinker", alias, NULL);
      }

  if (cug_elf_find_symbol (elf, "__wrap_malloc") != NULL)
    g_strv_builder_add (arguments, "-Wl,--wrap=malloc,--wrap=free");

  g_strv_builder_add (arguments, path);
  return cug_cpu_toolchain_write (self, name, g_bytes_get_data (object, NULL),
                                  g_bytes_get_size (object), error);
}

GBytes *
cug_cpu_toolchain_link (CugCpuToolchain *self, GPtrArray *objects, GError **error)
{
  g_autoptr (GStrvBuilder) arguments = g_strv_builder_new ();
  g_autofree char *output = build_toolchain_path (self, "program.so");
  g_autofree char *log = NULL;
  g_autoptr (GBytes) library = NULL;

  g_strv_builder_add_many (arguments, "-shared", "-nostdlib", "-Wl,-z,defs,-Bsymbolic", "-o",
                           output, NULL);
  for (guint i = 0; i < objects->len; i++)
    if (!add_object_to_link (self, arguments, i, objects->pdata[i], error))
      return NULL;
  g_strv_builder_add_many (arguments, "-lm", "-lc", "-lgcc", NULL);

  log = cug_cpu_toolchain_run (self, arguments, error);
  if (log == NULL)
    return NULL;

  library = cug_cpu_toolchain_read (self, "program.so", error);
  return library != NULL ? cug_cpu_image_new (library, FALSE) : NULL;
}
