/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-program-private.h"

#include "core/cug-releases-private.h"
#include "driver/cug-kept-code-private.h"
#include "kernel/cug-compile-cache-private.h"
#include "kernel/cug-kernel-private.h"
#include "kernel/cug-recompile-private.h"

#define CLOSED_MESSAGE "The program was closed: compile or load it again"

/* CUmodule → CugModule */
static GHashTable *loaded_modules;
G_LOCK_DEFINE_STATIC (loaded_modules);

static void
register_module (CugProgram *self, CUmodule handle)
{
  self->module->handle = handle;
  g_weak_ref_set (&self->module->program, self);

  G_LOCK (loaded_modules);
  if (loaded_modules == NULL)
    loaded_modules = g_hash_table_new (NULL, NULL);
  g_hash_table_insert (loaded_modules, handle, self->module);
  G_UNLOCK (loaded_modules);
}

CugProgram *
cug_program_dup_for_module (CUmodule handle)
{
  CugProgram *program = NULL;
  CugModule *module;

  G_LOCK (loaded_modules);
  module = loaded_modules != NULL ? g_hash_table_lookup (loaded_modules, handle) : NULL;
  if (module != NULL)
    program = g_weak_ref_get (&module->program);
  G_UNLOCK (loaded_modules);

  return program;
}

static void
release_module (CugLifetime *lifetime)
{
  CugModule *module = (CugModule *) lifetime;
  g_auto (CugScope) scope = { 0 };

  if (module->handle == NULL)
    return;

  G_LOCK (loaded_modules);
  g_hash_table_remove (loaded_modules, module->handle);
  G_UNLOCK (loaded_modules);
  g_weak_ref_clear (&module->program);

  cug_scope_enter_anyway (&scope, lifetime->context);
  g_clear_pointer (&module->handle, scope.driver->ModuleUnload);
}

CugBinary *
cug_program_compile (CugProgram *self,
                     const CugProgramOptions *options,
                     gboolean wants_ptx,
                     GError **error)
{
  const CugCompiler *compiler = self->device->context->backend->compiler;
  g_autofree char *name = self->file != NULL ? g_file_get_parse_name (self->file) : NULL;
  const char *path = self->file != NULL ? g_file_peek_path (self->file) : NULL;
  g_autofree char *directory = path != NULL ? g_path_get_dirname (path) : NULL;
  CugCompileRequest request = {
    .name = name != NULL ? name : "program.cu",
    .directory = directory,
    .options = options,
    .architecture = (int) self->device->compute_capability,
    .wants_ptx = wants_ptx,
  };

  if (self->source == NULL && self->file == NULL)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "A program needs source code or a file: make it with Program.new() or "
                          "Program.new_from_file()");
  if (self->source == NULL)
    self->source = g_file_load_bytes (self->file, NULL, NULL, error);
  if (self->source == NULL)
    return NULL;

  request.source = self->source;
  if (self->binary != NULL)
    return cug_recompile (compiler, &request, self->binary, self->working_folder, error);

  if (options->flags[0] != NULL && self->working_folder == NULL)
    self->working_folder = g_get_current_dir ();
  return cug_compile_cached (compiler, &request, error);
}

static gboolean
has_symbol (gconstpointer symbol, gconstpointer name)
{
  return g_str_equal (((const CugSymbol *) symbol)->symbol, name);
}

/* A binary from elsewhere does not say what it has until it is loaded. */
static gboolean
list_loaded_kernels (CugProgram *self, GError **error)
{
  CugContext *context = self->device->context;
  g_autofree CUfunction *functions = NULL;
  const char *name;
  guint count = 0;
  CUresult result = context->driver->ModuleGetFunctionCount (&count, self->module->handle);

  functions = g_new (CUfunction, count);
  if (result == CUDA_SUCCESS && count > 0)
    result = context->driver->ModuleEnumerateFunctions (functions, count, self->module->handle);

  for (guint i = 0; i < count && result == CUDA_SUCCESS; i++)
    {
      result = context->driver->FuncGetName (&name, functions[i]);
      if (result == CUDA_SUCCESS &&
          !g_ptr_array_find_with_equal_func (self->binary->kernels, name, has_symbol, NULL))
        g_ptr_array_add (self->binary->kernels, cug_symbol_new_demangled (name));
    }

  return cug_context_check (context, result, "list the program's kernels", error);
}

static gboolean
load_module (CugProgram *self, GError **error)
{
  CugContext *context = self->device->context;
  gsize size;
  const char *image = g_bytes_get_data (self->binary->image, &size);
  g_autoptr (GString) copy = NULL;
  g_auto (CugScope) scope = { 0 };
  char log[4096] = "";
  CUjit_option options[] = { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
  void *values[] = { log, GUINT_TO_POINTER (sizeof log - 1) };
  CUmodule handle;
  CUresult result;

  /* The driver reads PTX up to a NUL, and the other formats as aligned structs. */
  if ((guintptr) image % G_MEM_ALIGN != 0 || memchr (image, '\0', size) == NULL)
    {
      copy = g_string_new_len (image, size);
      image = copy->str;
    }

  if (!cug_scope_enter (&scope, context, error))
    return FALSE;

  cug_kept_code_pause ();
  result = scope.driver->ModuleLoadDataEx (&handle, image, G_N_ELEMENTS (options), options, values);
  cug_kept_code_resume ();

  if (result != CUDA_SUCCESS && *log != '\0' && g_utf8_validate (log, -1, NULL))
    return cug_fail (error, COMPILE, "Cannot load the program:\n%s", log);
  if (!cug_context_check (context, result, "load the program", error))
    return FALSE;

  register_module (self, handle);
  return self->source != NULL || self->knows_kernels || list_loaded_kernels (self, error);
}

/* The line of the log that says that other code was compiled than a GPU would run, or NULL. */
static char *
find_fallback (const CugBinary *binary)
{
  const char *line = binary->log != NULL ? strstr (binary->log, CUG_FALLBACK_WARNING) : NULL;

  return line != NULL ? g_strndup (line, strcspn (line, "\n")) : NULL;
}

/* Few read the log of a program that works. This is no g_warning(), which may be fatal, since the
 * other code is often right. @parent is what @binary adds an instance to; it may be NULL. */
static void
announce_fallback (const CugBinary *binary, const CugBinary *parent)
{
  g_autofree char *fallback = find_fallback (binary);
  g_autofree char *announced = parent != NULL ? find_fallback (parent) : NULL;

  if (fallback != NULL && g_strcmp0 (fallback, announced) != 0)
    g_message ("A program may not give a GPU's results: %s", fallback + strlen ("warning: "));
}

void
cug_program_announce_fallback (CugProgram *self)
{
  announce_fallback (self->binary, NULL);
}

static gboolean
set_up_program (gpointer object, GError **error)
{
  static const CugLifetimeClass module_class = { .release = release_module, .blocks = TRUE };
  CugProgram *self = object;
  CugContext *context = cug_device_resolve (&self->device, error);

  if (self->options == NULL)
    self->options = cug_program_options_new ();
  if (context == NULL)
    return FALSE;
  if (self->binary == NULL)
    {
      self->binary = cug_program_compile (self, self->options, FALSE, error);
      if (self->binary == NULL)
        return FALSE;

      cug_program_announce_fallback (self);
    }

  self->module = cug_lifetime_ref (cug_lifetime_new (&module_class, sizeof (CugModule), context));
  return self->options->relocatable || load_module (self, error);
}

CUG_DEFINE_INITABLE (CugProgram, set_up_program)

/**
 * CugProgram:
 *
 * CUDA C++ source code or a GPU binary, loaded on one device. It is where each [class@Kernel] comes
 * from.
 *
 * ```c
 * const char *source = "__global__ void twice (float *y) { y[threadIdx.x] *= 2; }";
 * g_autoptr (CugProgram) program = cug_program_new (device, source, &error);
 * g_autoptr (CugKernel) twice = cug_program_get_kernel (program, "twice", &error);
 *
 * cug_kernel_launch (twice, stream, config, CUG_ARGS (y), &error);
 * ```
 *
 * A program from source code learns the signature of each kernel from the compiler, and is cached
 * on disk. [struct@ProgramOptions] says how to compile it, and [func@Program.new_async] does so on
 * another thread. On a GPU, loading waits for the kernels that are running.
 *
 * See [Programs](kernels.html#programs).
 *
 * Since: 1.0
 */
G_DEFINE_FINAL_TYPE_WITH_CODE (CugProgram,
                               cug_program,
                               G_TYPE_OBJECT,
                               G_IMPLEMENT_INTERFACE (G_TYPE_INITABLE, initable_iface_init))

static void
cug_program_finalize (GObject *object)
{
  CugProgram *self = CUG_PROGRAM (object);

  cug_lifetime_disown (self->module);
  g_hash_table_unref (self->functions);
  g_clear_pointer (&self->binary, cug_binary_unref);
  g_clear_pointer (&self->options, cug_program_options_free);
  g_clear_pointer (&self->source, g_bytes_unref);
  g_clear_pointer (&self->parts, g_ptr_array_unref);
  g_clear_object (&self->programmatic.program);
  g_clear_pointer (&self->programmatic.refusals, g_hash_table_unref);
  g_free (self->working_folder);
  g_clear_object (&self->file);
  g_clear_object (&self->device);
  g_mutex_clear (&self->lock);
  cug_setup_clear (&self->setup);

  G_OBJECT_CLASS (cug_program_parent_class)->finalize (object);
}

static void
cug_program_class_init (CugProgramClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_program_finalize;

  /**
   * CugProgram:device:
   *
   * The device; the default one if none is given.
   *
   * Since: 1.0
   */
  cug_class_add_device (klass, G_STRUCT_OFFSET (CugProgram, device));

  /**
   * CugProgram:source:
   *
   * The source code, if the program has any.
   *
   * Since: 1.0
   */
  cug_class_add_field (klass,
                       g_param_spec_boxed ("source", NULL, NULL, G_TYPE_BYTES, CUG_FIELD_FLAGS),
                       G_STRUCT_OFFSET (CugProgram, source));

  /**
   * CugProgram:file:
   *
   * The file that the source code is from, if it is from one.
   *
   * Since: 1.0
   */
  cug_class_add_field (klass,
                       g_param_spec_object ("file", NULL, NULL, G_TYPE_FILE, CUG_FIELD_FLAGS),
                       G_STRUCT_OFFSET (CugProgram, file));

  /**
   * CugProgram:options:
   *
   * How it is compiled.
   *
   * Since: 1.0
   */
  cug_class_add_field (
      klass, g_param_spec_boxed ("options", NULL, NULL, CUG_TYPE_PROGRAM_OPTIONS, CUG_FIELD_FLAGS),
      G_STRUCT_OFFSET (CugProgram, options));

  /**
   * CugProgram:log:
   *
   * The compiler's warnings.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "log", G_TYPE_STRING, G_CALLBACK (cug_program_get_log));

  /**
   * CugProgram:binary:
   *
   * The compiled code.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "binary", G_TYPE_BYTES, G_CALLBACK (cug_program_get_binary));
}

static void
cug_program_init (CugProgram *self)
{
  g_mutex_init (&self->lock);
  self->functions =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) cug_function_unref);
}

static gboolean
check_program_open (CugProgram *self, GError **error)
{
  if (!cug_setup_ensure (&self->setup, set_up_program, self, error))
    return FALSE;
  if (cug_lifetime_is_closed (self->module))
    return cug_fail (error, CLOSED, CLOSED_MESSAGE);

  return TRUE;
}

CugHold *
cug_program_hold (CugProgram *self, GError **error)
{
  if (!check_program_open (self, error))
    return NULL;
  if (self->options->relocatable)
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "A relocatable program cannot run until it is linked: see Program.link()");

  if (!cug_lifetime_try_hold (self->module))
    return cug_fail_null (error, CLOSED, CLOSED_MESSAGE);

  return &self->module->lifetime;
}

CugProgram *
cug_program_prepare (CugDevice *device,
                     const char *source,
                     GFile *file,
                     const CugProgramOptions *options)
{
  g_autoptr (GBytes) bytes = source != NULL ? g_bytes_new (source, strlen (source)) : NULL;

  return g_object_new (CUG_TYPE_PROGRAM, "device", device, "source", bytes, "file", file, "options",
                       options, NULL);
}

CugProgram *
cug_program_prepare_binary (CugDevice *device,
                            GBytes *binary,
                            const CugProgramOptions *options,
                            GError **error)
{
  CugContext *context;
  CugProgram *self;

  context = cug_device_resolve (&device, error);
  if (context == NULL || !context->backend->compiler->check_image (binary, error))
    return NULL;

  self = cug_program_prepare (device, NULL, NULL, options);
  self->binary = cug_binary_new ();
  self->binary->image = g_bytes_ref (binary);
  self->binary->has_mutable_globals = TRUE; /* for all that we know */
  return self;
}

static CugProgram *
make_program_ready (CugProgram *taken, GError **error)
{
  g_autoptr (CugProgram) self = taken;

  if (self == NULL)
    return NULL;
  if (self->device->context != NULL)
    cug_releases_run_if_idle (self->device->context);

  return check_program_open (self, error) ? g_steal_pointer (&self) : NULL;
}

CugProgram *
cug_program_new_instance (CugProgram *self, const char *name, GError **error)
{
  g_autoptr (CugProgram) instance =
      cug_program_prepare (self->device, NULL, self->file, self->options);

  instance->source = g_bytes_ref (self->source);
  cug_program_options_add_instance (instance->options, name);
  instance->working_folder = g_strdup (self->working_folder);
  instance->binary = cug_program_compile (self, instance->options, FALSE, error);
  if (instance->binary == NULL)
    return NULL;

  announce_fallback (instance->binary, self->binary);
  return make_program_ready (g_steal_pointer (&instance), error);
}

/**
 * cug_program_new:
 * @device: the device
 * @source: CUDA C++
 * @error: return location for an error
 *
 * Compiles source code with the default options. A compile error has the compiler's log in its
 * message.
 *
 * Returns: (transfer full): the program
 *
 * Since: 1.0
 */
CugProgram *
cug_program_new (CugDevice *device, const char *source, GError **error)
{
  return cug_program_new_full (device, source, NULL, error);
}

/**
 * cug_program_new_full:
 * @device: the device
 * @source: CUDA C++
 * @options: (nullable): how to compile it
 * @error: return location for an error
 *
 * Compiles source code.
 *
 * Returns: (transfer full): the program
 *
 * Since: 1.0
 */
CugProgram *
cug_program_new_full (CugDevice *device,
                      const char *source,
                      const CugProgramOptions *options,
                      GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);
  g_return_val_if_fail (source != NULL, NULL);

  return make_program_ready (cug_program_prepare (device, source, NULL, options), error);
}

/**
 * cug_program_new_from_file:
 * @device: the device
 * @file: a file of CUDA C++
 * @options: (nullable): how to compile it
 * @error: return location for an error
 *
 * Compiles a file. Its folder is searched first for the headers that it includes. A file that
 * cannot be read gives GIO's error.
 *
 * Returns: (transfer full): the program
 *
 * Since: 1.0
 */
CugProgram *
cug_program_new_from_file (CugDevice *device,
                           GFile *file,
                           const CugProgramOptions *options,
                           GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);
  g_return_val_if_fail (G_IS_FILE (file), NULL);

  return make_program_ready (cug_program_prepare (device, NULL, file, options), error);
}

/**
 * cug_program_new_from_binary:
 * @device: the device
 * @binary: a cubin, PTX or fatbin; or what [method@Program.get_binary] gave
 * @error: return location for an error
 *
 * Loads compiled code, with no compiler. Its kernels have no signatures: see
 * [method@Kernel.declare].
 *
 * Returns: (transfer full): the program
 *
 * Since: 1.0
 */
CugProgram *
cug_program_new_from_binary (CugDevice *device, GBytes *binary, GError **error)
{
  return cug_program_new_from_binary_full (device, binary, NULL, error);
}

/**
 * cug_program_new_from_binary_full:
 * @device: the device
 * @binary: compiled code
 * @options: (nullable): options, of which only `relocatable` applies
 * @error: return location for an error
 *
 * Is [ctor@Program.new_from_binary] for code that is to be linked.
 *
 * Returns: (transfer full): the program
 *
 * Since: 1.0
 */
CugProgram *
cug_program_new_from_binary_full (CugDevice *device,
                                  GBytes *binary,
                                  const CugProgramOptions *options,
                                  GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);
  g_return_val_if_fail (binary != NULL, NULL);

  return make_program_ready (cug_program_prepare_binary (device, binary, options, error), error);
}

static gpointer
copy_symbol (gconstpointer original, gpointer unused)
{
  const CugSymbol *symbol = original;
  CugSymbol *copy =
      cug_symbol_new (symbol->name, symbol->symbol,
                      symbol->parameters != NULL ? g_array_ref (symbol->parameters) : NULL);

  copy->traits = symbol->traits;
  return copy;
}

/* A program that is not set up, and has only what it takes to compile @self again. */
static CugProgram *
copy_for_recompiling (CugProgram *self)
{
  CugProgram *copy = cug_program_prepare (self->device, NULL, self->file, self->options);

  copy->source = self->source != NULL ? g_bytes_ref (self->source) : NULL;
  copy->working_folder = g_strdup (self->working_folder);
  copy->binary = cug_binary_new ();
  g_ptr_array_unref (copy->binary->includes);
  copy->binary->includes = g_ptr_array_ref (self->binary->includes);
  if (self->binary->include_texts != NULL)
    copy->binary->include_texts = g_ptr_array_ref (self->binary->include_texts);

  return copy;
}

CugProgram *
cug_program_prepare_link (CugProgram *const *programs, gsize n_programs, GError **error)
{
  g_autoptr (CugBinary) binary = cug_binary_new ();
  g_autofree GBytes **images = g_new (GBytes *, n_programs);
  g_auto (CugScope) scope = { 0 };
  CugContext *context;
  CugProgram *self;

  if (n_programs == 0)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "There are no programs to link: pass at least one");

  for (gsize i = 0; i < n_programs; i++)
    {
      CugProgram *part = programs[i];

      g_return_val_if_fail (CUG_IS_PROGRAM (part), NULL);

      if (!check_program_open (part, error))
        return NULL;
      if (!part->options->relocatable)
        return cug_fail_null (error, INVALID_ARGUMENT,
                              "Program %zu is not relocatable: set that in its options", i);
      if (part->device != programs[0]->device)
        return cug_fail_null (error, INVALID_ARGUMENT,
                              "Program %zu belongs to another device than program 0: compile all "
                              "of them for one device",
                              i);

      images[i] = part->binary->image;
      binary->has_mutable_globals |= part->binary->has_mutable_globals;
      g_ptr_array_extend (binary->kernels, part->binary->kernels, copy_symbol, NULL);
      g_ptr_array_extend (binary->variables, part->binary->variables, copy_symbol, NULL);
    }

  context = programs[0]->device->context;
  if (!cug_scope_enter (&scope, context, error))
    return NULL;

  binary->image = context->backend->compiler->link (context->driver, images, n_programs, error);
  if (binary->image == NULL)
    return NULL;

  self = cug_program_prepare (programs[0]->device, NULL, NULL, NULL);
  self->binary = g_steal_pointer (&binary);
  self->parts = g_ptr_array_new_with_free_func (g_object_unref);
  for (gsize i = 0; i < n_programs; i++)
    g_ptr_array_add (self->parts, copy_for_recompiling (programs[i]));

  return self;
}

/**
 * cug_program_link: (constructor)
 * @programs: (array length=n_programs): relocatable programs of one device
 * @n_programs: the length of @programs
 * @error: return location for an error
 *
 * Joins programs into one that can run. Kernels keep their signatures.
 *
 * Returns: (transfer full): the program
 *
 * Since: 1.0
 */
CugProgram *
cug_program_link (CugProgram *const *programs, gsize n_programs, GError **error)
{
  return make_program_ready (cug_program_prepare_link (programs, n_programs, error), error);
}

/**
 * cug_program_get_device:
 * @self: a program
 *
 * Gets the program's device.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_program_get_device (CugProgram *self)
{
  g_return_val_if_fail (CUG_IS_PROGRAM (self), NULL);

  return self->device;
}

/**
 * cug_program_get_log:
 * @self: a program
 *
 * Gets the compiler's warnings.
 *
 * Returns: the log, which may be empty
 *
 * Since: 1.0
 */
const char *
cug_program_get_log (CugProgram *self)
{
  g_return_val_if_fail (CUG_IS_PROGRAM (self), NULL);

  check_program_open (self, NULL);
  return self->binary != NULL && self->binary->log != NULL ? self->binary->log : "";
}

/**
 * cug_program_get_binary:
 * @self: a program
 *
 * Gets the compiled code, for [ctor@Program.new_from_binary]. On a GPU that is a cubin; the CPU
 * device's is valid for this version of the library alone.
 *
 * Returns: (transfer none) (nullable): the code
 *
 * Since: 1.0
 */
GBytes *
cug_program_get_binary (CugProgram *self)
{
  g_return_val_if_fail (CUG_IS_PROGRAM (self), NULL);

  check_program_open (self, NULL);
  return self->binary != NULL ? self->binary->image : NULL;
}

/**
 * cug_program_close:
 * @self: a program
 *
 * Unloads the program once no work and no graph uses it. Later use of it or of its kernels fails
 * with %CUG_CUDA_ERROR_CLOSED.
 *
 * Since: 1.0
 */
void
cug_program_close (CugProgram *self)
{
  g_return_if_fail (CUG_IS_PROGRAM (self));

  if (check_program_open (self, NULL))
    cug_lifetime_close (self->module);
  cug_releases_run ();
}
