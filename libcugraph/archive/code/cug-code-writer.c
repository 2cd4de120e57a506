/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code/cug-code-writer-private.h"

#include "archive/code/cug-code-record-private.h"
#include "archive/code/cug-foreign-code-private.h"
#include "archive/code/cug-variables-private.h"
#include "driver/signature/cug-entity-private.h"

struct _CugCodeWriter
{
  CugDevice *device;
  CugBlobWriter *blobs;
  GPtrArray *programs; /* of GVariant */
  GPtrArray *kernels;  /* of GVariant */
  GArray *variables;

  /* Each of these maps its key to an index in .programs or .kernels. */
  GHashTable *modules;   /* CUmodule */
  GHashTable *functions; /* CugFunction, of which each capture has its own for a foreign kernel */
  GHashTable *records;   /* the GBytes of a kernel's record */
};

CugCodeWriter *
cug_code_writer_new (CugDevice *device, CugPayload *payload)
{
  CugCodeWriter *self = g_new (CugCodeWriter, 1);

  *self = (CugCodeWriter){
    .device = g_object_ref (device),
    .blobs = cug_blob_writer_new (payload),
    .programs = g_ptr_array_new_with_free_func ((GDestroyNotify) g_variant_unref),
    .kernels = g_ptr_array_new_with_free_func ((GDestroyNotify) g_variant_unref),
    .variables = cug_variables_new (),
    .modules = g_hash_table_new (NULL, NULL),
    .functions = g_hash_table_new_full (NULL, NULL, (GDestroyNotify) cug_function_unref, NULL),
    .records =
        g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL),
  };
  return self;
}

void
cug_code_writer_free (CugCodeWriter *self)
{
  g_hash_table_unref (self->records);
  g_hash_table_unref (self->functions);
  g_hash_table_unref (self->modules);
  g_array_unref (self->variables);
  g_ptr_array_unref (self->kernels);
  g_ptr_array_unref (self->programs);
  cug_blob_writer_free (self->blobs);
  g_object_unref (self->device);
  g_free (self);
}

static gboolean
look_up_index (GHashTable *table, gconstpointer key, guint *index)
{
  gpointer value;

  if (!g_hash_table_lookup_extended (table, key, NULL, &value))
    return FALSE;

  *index = GPOINTER_TO_UINT (value);
  return TRUE;
}

static GVariant *
write_text (const char *text)
{
  return g_variant_new_take_string (g_utf8_make_valid (text != NULL ? text : "", -1));
}

static GVariant *
write_kernel_symbols (GPtrArray *symbols)
{
  GVariantBuilder builder;

  g_variant_builder_init (&builder, G_VARIANT_TYPE ("a" CUG_SYMBOL_TYPE));
  for (guint i = 0; i < symbols->len; i++)
    {
      const CugSymbol *symbol = symbols->pdata[i];
      guint32 traits = 0;

      if (symbol->traits & CUG_KERNEL_TRAIT_NO_TEXTURES)
        traits |= CUG_STORED_TRAIT_NO_TEXTURES;
      if (symbol->traits & CUG_KERNEL_TRAIT_NO_HIDDEN_EFFECTS)
        traits |= CUG_STORED_TRAIT_NO_HIDDEN_EFFECTS;

      g_variant_builder_add (&builder, "(**um@" CUG_SIGNATURE_TYPE ")", write_text (symbol->symbol),
                             write_text (symbol->name), traits,
                             symbol->parameters != NULL ? cug_signature_write (symbol->parameters)
                                                        : NULL);
    }

  return g_variant_builder_end (&builder);
}

static GVariant *
write_named_variables (GPtrArray *symbols)
{
  GVariantBuilder builder;

  g_variant_builder_init (&builder, G_VARIANT_TYPE ("a(ss)"));
  for (guint i = 0; i < symbols->len; i++)
    {
      const CugSymbol *symbol = symbols->pdata[i];

      g_variant_builder_add (&builder, "(**)", write_text (symbol->symbol),
                             write_text (symbol->name));
    }

  return g_variant_builder_end (&builder);
}

static GVariant *
write_variables (const GArray *variables, guint first)
{
  GVariantBuilder builder;

  g_variant_builder_init (&builder, G_VARIANT_TYPE ("a(st)"));
  for (guint i = first; i < variables->len; i++)
    {
      const CugVariable *variable = &g_array_index (variables, CugVariable, i);

      g_variant_builder_add (&builder, "(st)", variable->name, variable->size);
    }

  return g_variant_builder_end (&builder);
}

/* Other code's module is stored as a binary of which nothing else is known. */
static CugBinary *
describe_foreign_module (CugContext *context, CUmodule module, const char *symbol, GError **error)
{
  g_autoptr (CugBinary) binary = cug_binary_new ();

  binary->has_mutable_globals = TRUE;
  binary->image = cug_foreign_code_dup_image (context, module, symbol, error);
  if (binary->image == NULL || !context->backend->compiler->check_image (binary->image, error))
    return NULL;

  return g_steal_pointer (&binary);
}

/* Other code may launch a kernel of ours by its handle, and the two then share one program. */
static gboolean
add_module_as_program (
    CugCodeWriter *self, CUmodule module, const char *symbol, guint *index, GError **error)
{
  g_autoptr (CugProgram) program = NULL;
  g_autoptr (CugBinary) binary = NULL;
  guint first_variable = self->variables->len;
  gboolean is_foreign;
  guint32 flags;
  GVariant *sources, *image, *record;

  if (look_up_index (self->modules, module, index))
    return TRUE;

  program = cug_program_dup_for_module (module);
  is_foreign = program == NULL || program->is_foreign;
  binary = program != NULL ? cug_binary_ref (program->binary)
                           : describe_foreign_module (self->device->context, module, symbol, error);
  if (binary == NULL)
    return FALSE;

  *index = self->programs->len;
  if (!cug_variables_add_module (self->variables, *index, self->device, module, binary->image,
                                 is_foreign ? NULL : binary->variables, error))
    {
      g_array_set_size (self->variables, first_variable);
      return FALSE;
    }

  /* The source comes before the binary in the file's data. */
  if (program != NULL)
    sources = cug_sources_write (program, self->blobs);
  else
    sources = g_variant_new_array (G_VARIANT_TYPE (CUG_SOURCE_TYPE), NULL, 0);
  image = cug_blob_writer_add (self->blobs, binary->image);

  flags = (is_foreign ? CUG_STORED_PROGRAM_FOREIGN : 0) |
          (binary->has_mutable_globals ? CUG_STORED_PROGRAM_MUTABLE_DATA : 0);
  record = g_variant_new ("(u*******)", flags, cug_image_write_target (binary->image, self->device),
                          image, write_text (binary->log), write_kernel_symbols (binary->kernels),
                          write_named_variables (binary->variables),
                          write_variables (self->variables, first_variable), sources);

  g_ptr_array_add (self->programs, g_variant_ref_sink (record));
  g_hash_table_insert (self->modules, module, GUINT_TO_POINTER (*index));
  return TRUE;
}

/* Nothing keeps other code's modules, and the handle of an unloaded kernel may be another's by now. */
static gboolean
locate_function (const CugDriver *driver,
                 const CugFunction *function,
                 CUmodule *module,
                 const char **symbol,
                 GError **error)
{
  g_autofree char *name = NULL;

  if (driver->FuncGetModule (module, function->handle) == CUDA_SUCCESS &&
      driver->FuncGetName (symbol, function->handle) == CUDA_SUCCESS)
    {
      if (function->symbol != NULL)
        return TRUE;

      name = cug_demangle_name (*symbol);
      if (g_str_equal (name, function->name))
        return TRUE;
    }

  return cug_fail (error, NOT_SUPPORTED,
                   "The kernel's code has been unloaded: save the graph while the library that "
                   "launched it still has it");
}

/* An older GPU lacks some attributes. */
static int
read_kernel_attribute (const CugDriver *driver,
                       CUfunction handle,
                       CUfunction_attribute name,
                       int fallback)
{
  int value;

  return driver->FuncGetAttribute (&value, name, handle) == CUDA_SUCCESS ? value : fallback;
}

static GVariant *
write_kernel (const CugDriver *driver, CugKernel *kernel, guint program, const char *symbol)
{
  CUfunction handle = kernel->function->handle;
  guint32 flags = kernel->program == NULL ? CUG_STORED_KERNEL_FOREIGN : 0;

  if (read_kernel_attribute (driver, handle, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                             FALSE))
    flags |= CUG_STORED_KERNEL_NON_PORTABLE_CLUSTERS;

  return g_variant_new (
      "(u*u*ii)", program, write_text (symbol), flags,
      cug_signature_write (g_atomic_pointer_get (&kernel->function->parameters)),
      read_kernel_attribute (driver, handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 0),
      read_kernel_attribute (driver, handle, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                             CU_SHAREDMEM_CARVEOUT_DEFAULT));
}

static guint
add_kernel_record (CugCodeWriter *self, GVariant *floating)
{
  g_autoptr (GVariant) record = g_variant_ref_sink (floating);
  g_autoptr (GBytes) key = g_variant_get_data_as_bytes (record);
  guint index = self->kernels->len;

  if (!look_up_index (self->records, key, &index))
    {
      g_ptr_array_add (self->kernels, g_steal_pointer (&record));
      g_hash_table_insert (self->records, g_steal_pointer (&key), GUINT_TO_POINTER (index));
    }

  return index;
}

gboolean
cug_code_writer_add_kernel (CugCodeWriter *self, CugKernel *kernel, guint *index, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  const char *symbol;
  CUmodule module;
  guint program;

  if (look_up_index (self->functions, kernel->function, index))
    return TRUE;

  if (!cug_scope_enter (&scope, self->device->context, error) ||
      !locate_function (scope.driver, kernel->function, &module, &symbol, error) ||
      !add_module_as_program (self, module, symbol, &program, error))
    return FALSE;

  *index = add_kernel_record (self, write_kernel (scope.driver, kernel, program, symbol));
  g_hash_table_insert (self->functions, g_atomic_rc_box_acquire (kernel->function),
                       GUINT_TO_POINTER (*index));
  return TRUE;
}

const GArray *
cug_code_writer_get_variables (CugCodeWriter *self)
{
  return self->variables;
}

static GVariant *
write_record_array (const char *element_type, GPtrArray *elements)
{
  return g_variant_new_array (G_VARIANT_TYPE (element_type), (GVariant **) elements->pdata,
                              elements->len);
}

GVariant *
cug_code_writer_end (CugCodeWriter *self)
{
  return g_variant_new ("(**)", write_record_array (CUG_PROGRAM_TYPE, self->programs),
                        write_record_array (CUG_KERNEL_TYPE, self->kernels));
}
