/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code/cug-code-restore-private.h"

static CugBinary *
read_stored_binary (const CugProgramRecord *record)
{
  CugBinary *binary = cug_binary_new ();
  const char *symbol, *name;

  binary->log = g_strdup (record->log);
  binary->has_mutable_globals = (record->flags & CUG_STORED_PROGRAM_MUTABLE_DATA) != 0;

  for (gsize i = 0; i < g_variant_n_children (record->kernels); i++)
    {
      g_autoptr (GVariant) signature = NULL;
      CugSymbol *kernel;
      guint32 traits;

      g_variant_get_child (record->kernels, i, "(&s&sum*)", &symbol, &name, &traits, &signature);
      kernel = cug_symbol_new (name, symbol,
                               signature != NULL ? cug_signature_read (signature, NULL) : NULL);
      if (traits & CUG_STORED_TRAIT_NO_TEXTURES)
        kernel->traits |= CUG_KERNEL_TRAIT_NO_TEXTURES;
      if (traits & CUG_STORED_TRAIT_NO_HIDDEN_EFFECTS)
        kernel->traits |= CUG_KERNEL_TRAIT_NO_HIDDEN_EFFECTS;
      g_ptr_array_add (binary->kernels, kernel);
    }

  for (gsize i = 0; i < g_variant_n_children (record->named_variables); i++)
    {
      g_variant_get_child (record->named_variables, i, "(&s&s)", &symbol, &name);
      g_ptr_array_add (binary->variables, cug_symbol_new (name, symbol, NULL));
    }

  return binary;
}

static GPtrArray *
read_source_parts (const CugProgramRecord *record, CugBlobReader *blobs, CugDevice *device)
{
  GPtrArray *parts = g_ptr_array_new_with_free_func (g_object_unref);

  for (gsize i = 0; i < g_variant_n_children (record->sources); i++)
    g_ptr_array_add (parts, cug_sources_read (record->sources, i, blobs, device));

  return parts;
}

static gboolean
are_for_linking (GPtrArray *parts)
{
  return parts->len > 0 && CUG_PROGRAM (parts->pdata[0])->options->relocatable;
}

/* The program keeps its source, for another compilation or another file. */
static CugProgram *
load_stored_binary (const CugProgramRecord *record,
                    CugBinary *stored,
                    CugBlobReader *blobs,
                    CugDevice *device,
                    GError **error)
{
  g_autoptr (GPtrArray) parts = read_source_parts (record, blobs, device);
  g_autoptr (CugProgram) program = NULL;

  stored->image = cug_blob_reader_dup (blobs, record->offset, record->size);
  if (!device->context->backend->compiler->check_image (stored->image, error))
    return NULL;

  if (parts->len == 1 && !are_for_linking (parts))
    {
      program = g_object_ref (parts->pdata[0]);
      g_ptr_array_unref (stored->includes);
      stored->includes = g_ptr_array_ref (program->binary->includes);
      stored->include_texts = g_ptr_array_ref (program->binary->include_texts);
      cug_binary_unref (program->binary);
    }
  else
    {
      program = cug_program_prepare (device, NULL, NULL, NULL);
      program->parts = parts->len > 0 ? g_steal_pointer (&parts) : NULL;
    }

  program->binary = cug_binary_ref (stored);
  program->knows_kernels = TRUE;
  program->is_foreign = (record->flags & CUG_STORED_PROGRAM_FOREIGN) != 0;
  if (!g_initable_init (G_INITABLE (program), NULL, error))
    return NULL;

  return g_steal_pointer (&program);
}

/* Keeps the flags about macros and headers, which mean the same to NVRTC and to the host's compiler.
 * A value that is a word of its own goes with its flag. */
static void
keep_common_flags (CugProgramOptions *options)
{
  static const struct
  {
    const char *prefix;
    const char *spelling; /* for both compilers */
  } common[] = {
    { .prefix = "-D", .spelling = "-D" },
    { .prefix = "--define-macro", .spelling = "-D" },
    { .prefix = "-U", .spelling = "-U" },
    { .prefix = "--undefine-macro", .spelling = "-U" },
    { .prefix = "-I", .spelling = "-I" },
    { .prefix = "-iquote", .spelling = "-I" },
    { .prefix = "--include-path", .spelling = "-I" },
    { .prefix = "-include", .spelling = "-include" },
    { .prefix = "--pre-include", .spelling = "-include" },
  };
  g_autoptr (GStrvBuilder) kept = g_strv_builder_new ();

  for (char **flag = options->flags; *flag != NULL; flag++)
    for (gsize i = 0; i < G_N_ELEMENTS (common); i++)
      {
        const char *value;

        if (!g_str_has_prefix (*flag, common[i].prefix))
          continue;

        value = *flag + strlen (common[i].prefix);
        value += strspn (value, "= ");
        if (*value == '\0' && flag[1] != NULL)
          {
            flag++;
            value = *flag;
          }
        g_strv_builder_add_many (kept, common[i].spelling, value, NULL);
        break;
      }

  g_strfreev (options->flags);
  options->flags = g_strv_builder_end (kept);
}

static gboolean
compile_part (CugProgram *part, gboolean with_all_flags, GError **error)
{
  g_autoptr (CugProgramOptions) options = cug_program_options_copy (part->options);
  CugBinary *binary;

  if (!with_all_flags)
    keep_common_flags (options);

  binary = cug_program_compile (part, options, FALSE, error);
  if (binary == NULL)
    return FALSE;

  cug_binary_unref (part->binary);
  part->binary = binary;
  cug_program_announce_fallback (part);
  return g_initable_init (G_INITABLE (part), NULL, error);
}

static CugProgram *
compile_parts (GPtrArray *parts, gboolean with_all_flags, GError **error)
{
  g_autoptr (CugProgram) linked = NULL;

  for (guint i = 0; i < parts->len; i++)
    if (!compile_part (parts->pdata[i], with_all_flags, error))
      return NULL;

  if (!are_for_linking (parts))
    return g_object_ref (parts->pdata[0]);

  linked = cug_program_prepare_link ((CugProgram **) parts->pdata, parts->len, error);
  if (linked == NULL || !g_initable_init (G_INITABLE (linked), NULL, error))
    return NULL;

  return g_steal_pointer (&linked);
}

static gboolean
has_flag_with_prefix (GPtrArray *parts, const char *prefix)
{
  for (guint i = 0; i < parts->len; i++)
    for (char **flag = CUG_PROGRAM (parts->pdata[i])->options->flags; *flag != NULL; flag++)
      if (g_str_has_prefix (*flag, prefix))
        return TRUE;

  return FALSE;
}

/* The flags may be another compiler's, or name another GPU, so a second try has only the common ones. */
static CugProgram *
compile_sources (const CugProgramRecord *record,
                 CugBlobReader *blobs,
                 CugDevice *device,
                 GError **error)
{
  g_autoptr (GPtrArray) parts = read_source_parts (record, blobs, device);

  if (has_flag_with_prefix (parts, ""))
    {
      g_autoptr (GPtrArray) first_try = read_source_parts (record, blobs, device);
      CugProgram *program = compile_parts (first_try, TRUE, NULL);

      if (program != NULL)
        return program;
    }

  return compile_parts (parts, FALSE, error);
}

/* With a flag such as -march, the host's compiler may use instructions that this processor lacks. */
static gboolean
may_need_other_processor (const CugProgramRecord *record, CugBlobReader *blobs, CugDevice *device)
{
  g_autoptr (GPtrArray) parts = read_source_parts (record, blobs, device);

  return has_flag_with_prefix (parts, "-m");
}

static CugProgram *
restore_with_source (const CugProgramRecord *record,
                     CugBinary *stored,
                     CugBlobReader *blobs,
                     CugDevice *device,
                     GError **error)
{
  CugFit fit = cug_target_fit (&record->target, device);
  g_autoptr (GError) failure = NULL;
  CugProgram *program = NULL;

  if (cug_device_get_kind (device) == CUG_DEVICE_KIND_CPU &&
      (fit != CUG_FIT_EXACT || may_need_other_processor (record, blobs, device)))
    fit = CUG_FIT_NONE;

  if (fit == CUG_FIT_EXACT)
    program = load_stored_binary (record, stored, blobs, device, NULL);
  if (program == NULL)
    program = compile_sources (record, blobs, device, &failure);
  if (program == NULL && fit == CUG_FIT_LOOSE)
    program = load_stored_binary (record, stored, blobs, device, NULL);

  if (program == NULL)
    g_propagate_prefixed_error (error, g_steal_pointer (&failure),
                                "The file's binary, which is for %s, does not suit this device, so "
                                "its source must be compiled. ",
                                record->target.architecture);
  return program;
}

gboolean
cug_restored_program_init (CugRestoredProgram *self,
                           const CugProgramRecord *record,
                           CugBlobReader *blobs,
                           CugDevice *device,
                           GError **error)
{
  self->stored = read_stored_binary (record);
  if (cug_program_record_has_source (record))
    {
      self->program = restore_with_source (record, self->stored, blobs, device, error);
    }
  else
    {
      self->program = load_stored_binary (record, self->stored, blobs, device, error);
      if (self->program == NULL)
        g_prefix_error (error,
                        "The file has code for %s without source, which this device refuses. ",
                        record->target.architecture);
    }

  return self->program != NULL;
}

void
cug_restored_program_clear (CugRestoredProgram *self)
{
  g_clear_object (&self->program);
  g_clear_pointer (&self->stored, cug_binary_unref);
}

static const CugSymbol *
find_kernel_symbol (const CugBinary *binary, const char *symbol)
{
  for (guint i = 0; i < binary->kernels->len; i++)
    if (g_str_equal (((const CugSymbol *) binary->kernels->pdata[i])->symbol, symbol))
      return binary->kernels->pdata[i];

  return NULL;
}

static gboolean
have_same_signature (const CugSymbol *a, const CugSymbol *b)
{
  g_autoptr (GVariant) first = NULL;
  g_autoptr (GVariant) second = NULL;

  if (a->parameters == NULL || b->parameters == NULL)
    return TRUE;

  first = g_variant_ref_sink (cug_signature_write (a->parameters));
  second = g_variant_ref_sink (cug_signature_write (b->parameters));
  return g_variant_equal (first, second);
}

/* Two compilers mangle a static kernel, and one with an int64_t, in different ways. */
static const CugSymbol *
find_kernel_counterpart (const CugBinary *binary, const CugSymbol *stored)
{
  const CugSymbol *found = find_kernel_symbol (binary, stored->symbol);

  if (found != NULL)
    return found;

  for (guint i = 0; i < binary->kernels->len; i++)
    {
      const CugSymbol *kernel = binary->kernels->pdata[i];

      if (!g_str_equal (kernel->name, stored->name) || !have_same_signature (kernel, stored))
        continue;
      if (found != NULL && !g_str_equal (found->symbol, kernel->symbol))
        return NULL;

      found = kernel;
    }

  return found;
}

/* The symbol under which the loaded program has the kernel. */
static const char *
translate_symbol (const CugRestoredProgram *self, const CugKernelRecord *record, GError **error)
{
  const CugSymbol *stored = find_kernel_symbol (self->stored, record->symbol);
  const CugSymbol *found;

  if (stored == NULL && !(record->flags & CUG_STORED_KERNEL_FOREIGN))
    return cug_fail_malformed_null (error, "its program has no kernel %s", record->symbol);

  if (stored == NULL || !cug_restored_program_was_compiled (self))
    return record->symbol;

  found = find_kernel_counterpart (self->program->binary, stored);
  if (found == NULL)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "The kernel %s is missing when its program is compiled for this device: "
                          "load the file on the kind of device that saved it\n%s",
                          stored->name, cug_program_get_log (self->program));

  return found->symbol;
}

/* A foreign kernel stays as opaque as it was: its carrier is not shown as its program. */
static CugKernel *
load_foreign_kernel (CugProgram *carrier, const char *symbol, GError **error)
{
  CugContext *context = carrier->device->context;
  CUfunction handle = cug_function_load (context, carrier->module->handle, symbol, error);
  g_autoptr (CugFunction) function = NULL;

  if (handle == NULL)
    return NULL;

  function = cug_function_new (context, handle, NULL, error);
  if (function == NULL)
    return NULL;

  function->carrier = g_object_ref (carrier);
  return cug_kernel_new (carrier->device, NULL, function);
}

static gboolean
has_parameter_sizes (const CugDriver *driver, CUfunction handle, const GArray *parameters)
{
  size_t offset, size;

  for (guint i = 0; i < parameters->len; i++)
    if (driver->FuncGetParamInfo (handle, i, &offset, &size) != CUDA_SUCCESS ||
        size != g_array_index (parameters, CugParameter, i).size)
      return FALSE;

  return driver->FuncGetParamInfo (handle, parameters->len, &offset, &size) != CUDA_SUCCESS;
}

/* The driver copies each argument by the size that the binary gives it. */
static gboolean
restore_signature (const CugRestoredProgram *self,
                   CugFunction *function,
                   const CugKernelRecord *record,
                   GError **error)
{
  const CugDriver *driver = self->program->device->context->driver;
  g_autoptr (GArray) parameters = cug_signature_read (record->signature, NULL);

  if (!has_parameter_sizes (driver, function->handle, parameters) ||
      !has_parameter_sizes (driver, function->handle, function->parameters))
    {
      if (!cug_restored_program_was_compiled (self))
        return cug_fail_malformed (error, "the signature of %s is not its binary's",
                                   function->name);

      return cug_fail (error, NOT_SUPPORTED,
                       "The kernel %s has other parameters when its program is compiled for this "
                       "device: save the graph again on this device",
                       function->name);
    }

  if (!function->compiled_signature)
    {
      g_array_unref (function->parameters);
      function->parameters = g_steal_pointer (&parameters);
    }

  return TRUE;
}

/* Another device may offer less. Only a launch that needs more fails then, and says so itself. */
static gboolean
restore_attributes (CugDevice *device,
                    CugFunction *function,
                    const CugKernelRecord *record,
                    GError **error)
{
  const CugDriver *driver = device->context->driver;
  int most = (int) device->limits.max_shared_memory - function->static_shared_memory;
  int limit = MIN (record->max_dynamic_shared_memory, most);
  CUresult result = CUDA_SUCCESS;

  if (limit > function->allowed_shared_memory)
    {
      result = driver->FuncSetAttribute (function->handle,
                                         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, limit);
      function->allowed_shared_memory = limit;
    }

  if (result == CUDA_SUCCESS && record->carveout != CU_SHAREDMEM_CARVEOUT_DEFAULT)
    result = driver->FuncSetAttribute (
        function->handle, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, record->carveout);

  if (result == CUDA_SUCCESS && (record->flags & CUG_STORED_KERNEL_NON_PORTABLE_CLUSTERS) &&
      cug_device_has_feature (device, CUG_FEATURE_CLUSTERS))
    result = driver->FuncSetAttribute (function->handle,
                                       CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, TRUE);

  return cug_context_check (device->context, result, "restore the kernel's attributes", error);
}

CugKernel *
cug_restored_program_load_kernel (const CugRestoredProgram *self,
                                  const CugKernelRecord *record,
                                  GError **error)
{
  CugDevice *device = self->program->device;
  const char *symbol = translate_symbol (self, record, error);
  g_autoptr (CugKernel) kernel = NULL;
  g_auto (CugScope) scope = { 0 };

  if (symbol == NULL || !cug_scope_enter (&scope, device->context, error))
    return NULL;

  if (record->flags & CUG_STORED_KERNEL_FOREIGN)
    kernel = load_foreign_kernel (self->program, symbol, error);
  else
    kernel = cug_program_get_kernel (self->program, symbol, error);

  if (kernel == NULL || !restore_signature (self, kernel->function, record, error) ||
      !restore_attributes (device, kernel->function, record, error))
    return NULL;

  return g_steal_pointer (&kernel);
}
