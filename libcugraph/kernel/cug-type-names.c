/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-type-names-private.h"

#define MAX_VECTOR_ALIGNMENT 16

typedef struct
{
  const char *name;
  CugDataType data_type;
} Name;

/* How each number is spelt alone and as the stem of a vector's name. */
static const struct
{
  const char *name;
  const char *stem;
  guint size;
} numbers[] = {
  [CUG_DATA_TYPE_NONE] = { "void", "void", 1 },
  [CUG_DATA_TYPE_BOOL] = { "bool", "bool", 1 },
  [CUG_DATA_TYPE_INT8] = { "signed char", "char", 1 },
  [CUG_DATA_TYPE_UINT8] = { "unsigned char", "uchar", 1 },
  [CUG_DATA_TYPE_INT16] = { "short", "short", 2 },
  [CUG_DATA_TYPE_UINT16] = { "unsigned short", "ushort", 2 },
  [CUG_DATA_TYPE_INT32] = { "int", "int", 4 },
  [CUG_DATA_TYPE_UINT32] = { "unsigned int", "uint", 4 },
  [CUG_DATA_TYPE_INT64] = { "long long", "longlong", 8 },
  [CUG_DATA_TYPE_UINT64] = { "unsigned long long", "ulonglong", 8 },
  [CUG_DATA_TYPE_FLOAT16] = { "__half", "__half", 2 },
  [CUG_DATA_TYPE_BFLOAT16] = { "__nv_bfloat16", "__nv_bfloat16", 2 },
  [CUG_DATA_TYPE_FLOAT32] = { "float", "float", 4 },
  [CUG_DATA_TYPE_FLOAT64] = { "double", "double", 8 },
  [CUG_DATA_TYPE_COMPLEX64] = { "complex<float>", "complex<float>", 8 },
  [CUG_DATA_TYPE_COMPLEX128] = { "complex<double>", "complex<double>", 16 },
};

/* Each also names vectors, with the number of components after it. */
static const Name stems[] = {
  { "char", CUG_DATA_TYPE_INT8 },
  { "uchar", CUG_DATA_TYPE_UINT8 },
  { "short", CUG_DATA_TYPE_INT16 },
  { "ushort", CUG_DATA_TYPE_UINT16 },
  { "int", CUG_DATA_TYPE_INT32 },
  { "uint", CUG_DATA_TYPE_UINT32 },
  { "long", CUG_DATA_TYPE_INT64 },
  { "ulong", CUG_DATA_TYPE_UINT64 },
  { "longlong", CUG_DATA_TYPE_INT64 },
  { "ulonglong", CUG_DATA_TYPE_UINT64 },
  { "float", CUG_DATA_TYPE_FLOAT32 },
  { "double", CUG_DATA_TYPE_FLOAT64 },
  { "half", CUG_DATA_TYPE_FLOAT16 },
  { "__half", CUG_DATA_TYPE_FLOAT16 },
  { "nv_bfloat16", CUG_DATA_TYPE_BFLOAT16 },
  { "__nv_bfloat16", CUG_DATA_TYPE_BFLOAT16 },
};

static const Name scalars[] = {
  { "bool", CUG_DATA_TYPE_BOOL },
  { "_Bool", CUG_DATA_TYPE_BOOL },
  { "int8_t", CUG_DATA_TYPE_INT8 },
  { "uint8_t", CUG_DATA_TYPE_UINT8 },
  { "int16_t", CUG_DATA_TYPE_INT16 },
  { "uint16_t", CUG_DATA_TYPE_UINT16 },
  { "int32_t", CUG_DATA_TYPE_INT32 },
  { "uint32_t", CUG_DATA_TYPE_UINT32 },
  { "int64_t", CUG_DATA_TYPE_INT64 },
  { "uint64_t", CUG_DATA_TYPE_UINT64 },
  { "ssize_t", CUG_DATA_TYPE_INT64 },
  { "size_t", CUG_DATA_TYPE_UINT64 },
  { "ptrdiff_t", CUG_DATA_TYPE_INT64 },
  { "intptr_t", CUG_DATA_TYPE_INT64 },
  { "uintptr_t", CUG_DATA_TYPE_UINT64 },
  { "cudaGraphConditionalHandle", CUG_DATA_TYPE_UINT64 },
  { "cudaSurfaceObject_t", CUG_DATA_TYPE_UINT64 },
  { "cudaTextureObject_t", CUG_DATA_TYPE_UINT64 },
};

static CugParameter
make_scalar_parameter (CugDataType data_type)
{
  return (CugParameter){
    .kind = CUG_PARAMETER_KIND_SCALAR,
    .data_type = data_type,
    .size = numbers[data_type].size,
    .alignment = numbers[data_type].size,
  };
}

/* @suffix follows a stem: nothing, the number of components, or for four of 8 bytes also their alignment. */
static gboolean
apply_vector_suffix (CugParameter *type, const char *suffix)
{
  const gboolean is_half =
      type->data_type == CUG_DATA_TYPE_FLOAT16 || type->data_type == CUG_DATA_TYPE_BFLOAT16;
  const gboolean is_wide = type->size == 8;
  const gboolean over_aligned = is_wide && g_str_equal (suffix, "4_32a");
  const int n_components = g_ascii_digit_value (suffix[0]);

  if (suffix[0] == '\0')
    return TRUE;
  if (n_components < 1 || n_components > 4 || (is_half && n_components != 2))
    return FALSE;
  if (suffix[1] != '\0' && !over_aligned && !(is_wide && g_str_equal (suffix, "4_16a")))
    return FALSE;

  type->kind = CUG_PARAMETER_KIND_VECTOR;
  type->size *= n_components;
  if (n_components != 3)
    type->alignment = over_aligned ? type->size : MIN (type->size, MAX_VECTOR_ALIGNMENT);

  return TRUE;
}

gboolean
cug_type_name_lookup (const char *name, CugParameter *type)
{
  if (g_str_has_prefix (name, "std::"))
    name += strlen ("std::");

  for (gsize i = 0; i < G_N_ELEMENTS (scalars); i++)
    if (g_str_equal (name, scalars[i].name))
      {
        *type = make_scalar_parameter (scalars[i].data_type);
        return TRUE;
      }

  for (gsize i = 0; i < G_N_ELEMENTS (stems); i++)
    {
      *type = make_scalar_parameter (stems[i].data_type);
      if (g_str_has_prefix (name, stems[i].name) &&
          apply_vector_suffix (type, name + strlen (stems[i].name)))
        return TRUE;
    }

  return FALSE;
}

CugParameter
cug_type_for_integer (guint size, gboolean is_unsigned)
{
  static const CugDataType types[][2] = {
    [1] = { CUG_DATA_TYPE_INT8, CUG_DATA_TYPE_UINT8 },
    [2] = { CUG_DATA_TYPE_INT16, CUG_DATA_TYPE_UINT16 },
    [4] = { CUG_DATA_TYPE_INT32, CUG_DATA_TYPE_UINT32 },
    [8] = { CUG_DATA_TYPE_INT64, CUG_DATA_TYPE_UINT64 },
  };

  return make_scalar_parameter (types[size][is_unsigned ? 1 : 0]);
}

/* A pointer to a vector records only its alignment, which does not always tell its length. */
static char *
describe_vector_pointer (const CugParameter *parameter, const char *qualifier)
{
  const char *stem = numbers[parameter->data_type].stem;
  const guint component_size = numbers[parameter->data_type].size;
  const guint n_components = parameter->alignment / component_size;

  if (n_components < 2 || (component_size == 8 && n_components == 2))
    return g_strdup_printf ("%s%sN *", qualifier, stem);

  return g_strdup_printf ("%s%s%u *", qualifier, stem, n_components);
}

static char *
describe_pointer (const CugParameter *parameter)
{
  const char *qualifier = parameter->is_const ? "const " : "";

  switch (parameter->target_kind)
    {
    case CUG_PARAMETER_KIND_SCALAR:
      return g_strdup_printf ("%s%s *", qualifier, numbers[parameter->data_type].name);
    case CUG_PARAMETER_KIND_VECTOR:
      return describe_vector_pointer (parameter, qualifier);
    case CUG_PARAMETER_KIND_STRUCT:
      return g_strdup_printf ("%sstruct *", qualifier);
    case CUG_PARAMETER_KIND_POINTER:
      return g_strdup_printf ("void *%s*", qualifier);
    default:
      return g_strdup_printf ("%svoid *", qualifier);
    }
}

char *
cug_parameter_describe (const CugParameter *parameter)
{
  const char *plural = parameter->size == 1 ? "" : "s";

  switch (parameter->kind)
    {
    case CUG_PARAMETER_KIND_SCALAR:
      return g_strdup (numbers[parameter->data_type].name);
    case CUG_PARAMETER_KIND_VECTOR:
      return g_strdup_printf ("%s%u", numbers[parameter->data_type].stem,
                              parameter->size / numbers[parameter->data_type].size);
    case CUG_PARAMETER_KIND_POINTER:
      return describe_pointer (parameter);
    case CUG_PARAMETER_KIND_STRUCT:
      return parameter->size == 0
                 ? g_strdup ("struct")
                 : g_strdup_printf ("struct of %u byte%s", parameter->size, plural);
    default:
      return g_strdup_printf ("undeclared type of %u byte%s", parameter->size, plural);
    }
}
