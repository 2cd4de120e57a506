/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code/cug-code-check-private.h"

#include "archive/code/cug-code-record-private.h"
#include "driver/signature/cug-entity-private.h"

#define MAX_PROGRAMS 65536
#define MAX_SYMBOLS 1048576
#define MAX_SYMBOL_LENGTH 65536
#define MAX_VARIABLE_SIZE (G_GUINT64_CONSTANT (1) << 40)

static gboolean
check_symbol (const char *symbol, GError **error)
{
  if (*symbol == '\0' || strlen (symbol) > MAX_SYMBOL_LENGTH)
    return cug_fail_malformed (error, "a symbol is empty, or has more than %d bytes",
                               MAX_SYMBOL_LENGTH);

  return TRUE;
}

static gboolean
check_stored_signature (GVariant *signature, GError **error)
{
  g_autoptr (GArray) parameters = cug_signature_read (signature, error);

  return parameters != NULL;
}

static gboolean
check_kernel_symbols (GVariant *symbols, GError **error)
{
  if (g_variant_n_children (symbols) > MAX_SYMBOLS)
    return cug_fail_malformed (error, "it has more than %d kernels in a program", MAX_SYMBOLS);

  for (gsize i = 0; i < g_variant_n_children (symbols); i++)
    {
      g_autoptr (GVariant) signature = NULL;
      const char *symbol;
      guint32 traits;

      g_variant_get_child (symbols, i, "(&s&sum*)", &symbol, NULL, &traits, &signature);
      if ((traits & ~CUG_STORED_TRAIT_ALL) != 0)
        return cug_fail_malformed (error, "a kernel has unknown traits");
      if (!check_symbol (symbol, error))
        return FALSE;
      if (signature != NULL && !check_stored_signature (signature, error))
        return FALSE;
    }

  return TRUE;
}

static gboolean
check_stored_variables (const CugProgramRecord *program, GError **error)
{
  gsize count = g_variant_n_children (program->variables);

  if (count > MAX_SYMBOLS || g_variant_n_children (program->named_variables) > MAX_SYMBOLS)
    return cug_fail_malformed (error, "it has more than %d variables in a program", MAX_SYMBOLS);

  for (gsize i = 0; i < count; i++)
    {
      const char *symbol;
      guint64 size;

      g_variant_get_child (program->variables, i, "(&st)", &symbol, &size);
      if (!check_symbol (symbol, error))
        return FALSE;
      if (size == 0 || size > MAX_VARIABLE_SIZE)
        return cug_fail_malformed (error, "a variable has %" G_GUINT64_FORMAT " bytes", size);
    }

  return TRUE;
}

static gboolean
check_program_record (GVariant *record, gsize index, CugBlobReader *blobs, GError **error)
{
  g_auto (CugProgramRecord) program = { 0 };

  cug_program_record_init (&program, record, index);
  if ((program.flags & ~CUG_STORED_PROGRAM_ALL) != 0)
    return cug_fail_malformed (error, "program %zu has unknown flags", index);
  if (!cug_target_is_valid (&program.target))
    return cug_fail_malformed (error, "program %zu is for an unknown kind of device", index);
  if (program.size == 0)
    return cug_fail_malformed (error, "program %zu has no binary", index);
  if ((program.flags & CUG_STORED_PROGRAM_FOREIGN) && cug_program_record_has_source (&program))
    return cug_fail_malformed (error, "program %zu is another library's, but has source", index);

  return cug_blob_reader_check (blobs, program.offset, program.size, error) &&
         check_kernel_symbols (program.kernels, error) &&
         check_stored_variables (&program, error) &&
         cug_sources_check (program.sources, blobs, error);
}

static gboolean
check_kernel_record (GVariant *record, gsize index, GError **error)
{
  g_auto (CugKernelRecord) kernel = { 0 };

  cug_kernel_record_init (&kernel, record, index);
  if (kernel.program >= cug_code_record_count (record, CUG_CODE_PROGRAMS))
    return cug_fail_malformed (error, "kernel %zu is in program %u, which it does not have", index,
                               kernel.program);
  if ((kernel.flags & ~CUG_STORED_KERNEL_ALL) != 0)
    return cug_fail_malformed (error, "kernel %zu has unknown flags", index);
  if (kernel.max_dynamic_shared_memory < 0 || kernel.carveout < -1 || kernel.carveout > 100)
    return cug_fail_malformed (error, "kernel %zu has an impossible share of memory", index);

  return check_symbol (kernel.symbol, error) && check_stored_signature (kernel.signature, error);
}

static gboolean
check_program_fits_device (GVariant *record, gsize index, CugDevice *device, GError **error)
{
  g_auto (CugProgramRecord) program = { 0 };

  cug_program_record_init (&program, record, index);
  if (!cug_program_record_has_source (&program) &&
      cug_target_fit (&program.target, device) == CUG_FIT_NONE)
    return cug_target_fail_elsewhere (&program.target, device, error);

  return TRUE;
}

gboolean
cug_code_check (GVariant *record, const CugContainer *container, CugDevice *device, GError **error)
{
  g_autoptr (CugBlobReader) blobs = cug_blob_reader_new (container);
  gsize n_programs, n_kernels;

  if (!g_variant_is_of_type (record, G_VARIANT_TYPE (CUG_CODE_TYPE)))
    return cug_fail_malformed (error, "its code is not of the right type");

  /* Borrowed strings need a record that is in one piece. */
  g_variant_get_data (record);

  n_programs = cug_code_record_count (record, CUG_CODE_PROGRAMS);
  n_kernels = cug_code_record_count (record, CUG_CODE_KERNELS);
  if (n_programs > MAX_PROGRAMS)
    return cug_fail_malformed (error, "it has more than %d programs", MAX_PROGRAMS);
  if (n_kernels > MAX_SYMBOLS)
    return cug_fail_malformed (error, "it has more than %d kernels", MAX_SYMBOLS);

  for (gsize i = 0; i < n_programs; i++)
    if (!check_program_record (record, i, blobs, error))
      return FALSE;

  for (gsize i = 0; i < n_kernels; i++)
    if (!check_kernel_record (record, i, error))
      return FALSE;

  for (gsize i = 0; i < n_programs && device != NULL; i++)
    if (!check_program_fits_device (record, i, device, error))
      return FALSE;

  return TRUE;
}

static GVariant *
describe_program (GVariant *record, gsize index, GStrvBuilder *kernels)
{
  g_auto (CugProgramRecord) program = { 0 };
  g_auto (GStrv) names = g_strv_builder_end (kernels);
  GVariantDict entry;

  cug_program_record_init (&program, record, index);
  g_variant_dict_init (&entry, NULL);
  g_variant_dict_insert (&entry, "foreign", "b", (program.flags & CUG_STORED_PROGRAM_FOREIGN) != 0);
  g_variant_dict_insert (&entry, "has-source", "b", cug_program_record_has_source (&program));
  g_variant_dict_insert (&entry, "architecture", "s", program.target.architecture);
  g_variant_dict_insert (&entry, "size", "t", program.size);
  g_variant_dict_insert (&entry, "kernels", "^as", names);
  return g_variant_dict_end (&entry);
}

GVariant *
cug_code_describe (GVariant *record)
{
  g_autoptr (GPtrArray) kernels =
      g_ptr_array_new_with_free_func ((GDestroyNotify) g_strv_builder_unref);
  GVariantBuilder programs;

  for (gsize i = 0; i < cug_code_record_count (record, CUG_CODE_PROGRAMS); i++)
    g_ptr_array_add (kernels, g_strv_builder_new ());

  for (gsize i = 0; i < cug_code_record_count (record, CUG_CODE_KERNELS); i++)
    {
      g_auto (CugKernelRecord) kernel = { 0 };
      g_autofree char *name = NULL;

      cug_kernel_record_init (&kernel, record, i);
      name = cug_demangle_name (kernel.symbol);
      g_strv_builder_add (kernels->pdata[kernel.program], name);
    }

  g_variant_builder_init (&programs, G_VARIANT_TYPE ("aa{sv}"));
  for (guint i = 0; i < kernels->len; i++)
    g_variant_builder_add_value (&programs, describe_program (record, i, kernels->pdata[i]));

  return g_variant_builder_end (&programs);
}
