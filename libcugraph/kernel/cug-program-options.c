/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-compiler-private.h"
#include "kernel/cug-program.h"

/**
 * CugProgramOptions:
 *
 * How a [class@Program] is compiled. Use them to define macros, to find headers, or to name the
 * instances of a template.
 *
 * ```c
 * const char *source = "template <class T> __global__ void reset (T *p) { *p = START; }";
 * g_autoptr (CugProgramOptions) options = cug_program_options_new ();
 * g_autoptr (CugProgram) program = NULL;
 *
 * cug_program_options_add_define (options, "START", "1");
 * cug_program_options_add_instance (options, "reset<float>");
 * program = cug_program_new_full (device, source, options, &error);
 * ```
 *
 * Options are checked when they are used.
 *
 * See [Options](kernels.html#options).
 *
 * Since: 1.0
 */
G_DEFINE_BOXED_TYPE (CugProgramOptions,
                     cug_program_options,
                     cug_program_options_copy,
                     cug_program_options_free)

/**
 * cug_program_options_new:
 *
 * Makes the default options: C++17, exact arithmetic, machine code for the device.
 *
 * Returns: (transfer full): the options
 *
 * Since: 1.0
 */
CugProgramOptions *
cug_program_options_new (void)
{
  char *none[] = { NULL };

  return cug_program_options_copy (&(CugProgramOptions){
      .defines = none,
      .include_paths = none,
      .instances = none,
      .flags = none,
      .standard = (char *) "c++17",
  });
}

/**
 * cug_program_options_copy:
 * @self: options
 *
 * Copies options.
 *
 * Returns: (transfer full): the copy
 *
 * Since: 1.0
 */
CugProgramOptions *
cug_program_options_copy (const CugProgramOptions *self)
{
  CugProgramOptions *copy;

  g_return_val_if_fail (self != NULL, NULL);

  copy = g_memdup2 (self, sizeof *self);
  copy->defines = g_strdupv (self->defines);
  copy->include_paths = g_strdupv (self->include_paths);
  copy->instances = g_strdupv (self->instances);
  copy->flags = g_strdupv (self->flags);
  copy->standard = g_strdup (self->standard);
  return copy;
}

/**
 * cug_program_options_free: (skip)
 * @self: options
 *
 * Frees options.
 *
 * Since: 1.0
 */
void
cug_program_options_free (CugProgramOptions *self)
{
  g_return_if_fail (self != NULL);

  g_strfreev (self->defines);
  g_strfreev (self->include_paths);
  g_strfreev (self->instances);
  g_strfreev (self->flags);
  g_free (self->standard);
  g_free (self);
}

static void
append_option (GStrv *list, const char *item)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

  g_strv_builder_addv (builder, (const char **) *list);
  g_strv_builder_add (builder, item);
  g_strfreev (*list);
  *list = g_strv_builder_end (builder);
}

/**
 * cug_program_options_add_define:
 * @self: options
 * @name: a macro's name
 * @value: (nullable): its value; 1 if there is none
 *
 * Defines a macro.
 *
 * Since: 1.0
 */
void
cug_program_options_add_define (CugProgramOptions *self, const char *name, const char *value)
{
  g_autofree char *definition = NULL;

  g_return_if_fail (self != NULL);
  g_return_if_fail (name != NULL);

  definition = g_strjoin ("=", name, value, NULL);
  append_option (&self->defines, definition);
}

/**
 * cug_program_options_add_include_path:
 * @self: options
 * @path: (type filename): a folder; a relative one is resolved now
 *
 * Adds a folder to search for headers. The toolkit's are found without this.
 *
 * Since: 1.0
 */
void
cug_program_options_add_include_path (CugProgramOptions *self, const char *path)
{
  g_autofree char *absolute = NULL;

  g_return_if_fail (self != NULL);
  g_return_if_fail (path != NULL);

  absolute = g_canonicalize_filename (path, NULL);
  append_option (&self->include_paths, absolute);
}

/**
 * cug_program_options_add_instance:
 * @self: options
 * @name: an instance of a template kernel, such as `scale<float>`
 *
 * Compiles that instance with the program, so that it shares the program's variables.
 *
 * Since: 1.0
 */
void
cug_program_options_add_instance (CugProgramOptions *self, const char *name)
{
  g_return_if_fail (self != NULL);
  g_return_if_fail (name != NULL);

  append_option (&self->instances, name);
}

/**
 * cug_program_options_add_flag:
 * @self: options
 * @flag: one argument
 *
 * Passes an argument to the compiler as it is. That is NVRTC for a GPU, and the host's compiler
 * for the CPU device.
 *
 * Since: 1.0
 */
void
cug_program_options_add_flag (CugProgramOptions *self, const char *flag)
{
  g_return_if_fail (self != NULL);
  g_return_if_fail (flag != NULL);

  append_option (&self->flags, flag);
}

/**
 * cug_program_options_set_standard:
 * @self: options
 * @standard: such as `c++20`
 *
 * Chooses the language standard.
 *
 * Since: 1.0
 */
void
cug_program_options_set_standard (CugProgramOptions *self, const char *standard)
{
  g_autofree char *old = NULL;

  g_return_if_fail (self != NULL);
  g_return_if_fail (standard != NULL);

  old = self->standard;
  self->standard = g_strdup (standard);
}

/**
 * cug_program_options_set_fast_math:
 * @self: options
 * @fast_math: whether to allow it
 *
 * Allows faster and less exact arithmetic.
 *
 * Since: 1.0
 */
void
cug_program_options_set_fast_math (CugProgramOptions *self, gboolean fast_math)
{
  g_return_if_fail (self != NULL);

  self->fast_math = fast_math != FALSE;
}

/**
 * cug_program_options_set_line_info:
 * @self: options
 * @line_info: whether to keep it
 *
 * Keeps line numbers for profilers and checkers.
 *
 * Since: 1.0
 */
void
cug_program_options_set_line_info (CugProgramOptions *self, gboolean line_info)
{
  g_return_if_fail (self != NULL);

  self->line_info = line_info != FALSE;
}

/**
 * cug_program_options_set_relocatable:
 * @self: options
 * @relocatable: whether it is one
 *
 * Makes the program a part for [ctor@Program.link], which may use functions of the other parts and
 * cannot run alone.
 *
 * Since: 1.0
 */
void
cug_program_options_set_relocatable (CugProgramOptions *self, gboolean relocatable)
{
  g_return_if_fail (self != NULL);

  self->relocatable = relocatable != FALSE;
}
