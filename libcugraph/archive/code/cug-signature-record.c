/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code/cug-signature-record-private.h"

#include "archive/cug-container-private.h"
#include "memory/cug-strided-view.h"

/* These names are part of the format, and so do not follow the enumerations' nicknames. */
static const char *const kind_names[] = {
  [CUG_PARAMETER_KIND_UNKNOWN] = "unknown", [CUG_PARAMETER_KIND_SCALAR] = "scalar",
  [CUG_PARAMETER_KIND_VECTOR] = "vector",   [CUG_PARAMETER_KIND_STRUCT] = "struct",
  [CUG_PARAMETER_KIND_POINTER] = "pointer", NULL,
};

static const char *const type_names[] = {
  [CUG_DATA_TYPE_NONE] = "none",
  [CUG_DATA_TYPE_BOOL] = "bool",
  [CUG_DATA_TYPE_INT8] = "int8",
  [CUG_DATA_TYPE_UINT8] = "uint8",
  [CUG_DATA_TYPE_INT16] = "int16",
  [CUG_DATA_TYPE_UINT16] = "uint16",
  [CUG_DATA_TYPE_INT32] = "int32",
  [CUG_DATA_TYPE_UINT32] = "uint32",
  [CUG_DATA_TYPE_INT64] = "int64",
  [CUG_DATA_TYPE_UINT64] = "uint64",
  [CUG_DATA_TYPE_FLOAT16] = "float16",
  [CUG_DATA_TYPE_BFLOAT16] = "bfloat16",
  [CUG_DATA_TYPE_FLOAT32] = "float32",
  [CUG_DATA_TYPE_FLOAT64] = "float64",
  [CUG_DATA_TYPE_COMPLEX64] = "complex64",
  [CUG_DATA_TYPE_COMPLEX128] = "complex128",
  NULL,
};

GVariant *
cug_signature_write (const GArray *parameters)
{
  GVariantBuilder builder;

  g_variant_builder_init (&builder, G_VARIANT_TYPE (CUG_SIGNATURE_TYPE));
  for (guint i = 0; i < parameters->len; i++)
    {
      const CugParameter *parameter = &g_array_index (parameters, CugParameter, i);

      g_variant_builder_add (&builder, "(sssuub)", kind_names[parameter->kind],
                             kind_names[parameter->target_kind], type_names[parameter->data_type],
                             parameter->size, MAX (parameter->alignment, 1), parameter->is_const);
    }

  return g_variant_builder_end (&builder);
}

static int
find_name_index (const char *const *names, const char *name)
{
  for (int i = 0; names[i] != NULL; i++)
    if (g_str_equal (names[i], name))
      return i;

  return -1;
}

static gboolean
has_data_type (CugParameterKind kind)
{
  return kind == CUG_PARAMETER_KIND_SCALAR || kind == CUG_PARAMETER_KIND_VECTOR;
}

static gboolean
is_parameter_consistent (const CugParameter *parameter)
{
  if (parameter->size == 0 || parameter->alignment == 0 ||
      (parameter->alignment & (parameter->alignment - 1)) != 0)
    return FALSE;

  if (parameter->kind == CUG_PARAMETER_KIND_POINTER)
    return parameter->size == sizeof (guint64) &&
           (!has_data_type (parameter->target_kind) || parameter->data_type != CUG_DATA_TYPE_NONE);
  if (parameter->alignment > CUG_MAX_PARAMETER_BYTES)
    return FALSE;
  if (parameter->data_type == CUG_DATA_TYPE_NONE)
    return !has_data_type (parameter->kind);
  if (parameter->kind == CUG_PARAMETER_KIND_SCALAR)
    return parameter->size == cug_data_type_get_size (parameter->data_type) &&
           parameter->data_type <= CUG_DATA_TYPE_FLOAT64;

  return parameter->size % cug_data_type_get_size (parameter->data_type) == 0;
}

static gboolean
read_stored_parameter (GVariant *record, gsize index, CugParameter *parameter)
{
  const char *kind_name, *target_name, *type_name;
  int kind, target_kind, data_type;

  g_variant_get_child (record, index, "(&s&s&suub)", &kind_name, &target_name, &type_name,
                       &parameter->size, &parameter->alignment, &parameter->is_const);
  kind = find_name_index (kind_names, kind_name);
  target_kind = find_name_index (kind_names, target_name);
  data_type = find_name_index (type_names, type_name);
  if (kind < 0 || target_kind < 0 || data_type < 0)
    return FALSE;

  parameter->kind = kind;
  parameter->target_kind = target_kind;
  parameter->data_type = data_type;
  return is_parameter_consistent (parameter);
}

GArray *
cug_signature_read (GVariant *record, GError **error)
{
  g_autoptr (GArray) parameters = g_array_new (FALSE, FALSE, sizeof (CugParameter));
  guint64 total = 0;

  for (gsize i = 0; i < g_variant_n_children (record); i++)
    {
      CugParameter parameter;

      if (!read_stored_parameter (record, i, &parameter))
        return cug_fail_malformed_null (error, "parameter %zu of a kernel has no possible type", i);

      total += parameter.size;
      if (total > CUG_MAX_PARAMETER_BYTES)
        return cug_fail_malformed_null (error, "a kernel's parameters take more than %d bytes",
                                        CUG_MAX_PARAMETER_BYTES);

      g_array_append_val (parameters, parameter);
    }

  return g_steal_pointer (&parameters);
}
