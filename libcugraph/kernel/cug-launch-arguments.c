/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-launch-arguments-private.h"

#include "core/cug-object-private.h"
#include "cug-enums.h"
#include "kernel/cug-arguments.h"
#include "kernel/cug-condition.h"
#include "kernel/cug-launch-words-private.h"
#include "kernel/cug-stand-in-private.h"
#include "kernel/cug-type-names-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-number-private.h"
#include "memory/cug-strided-view-private.h"

/* It reads the value directly, since g_value_get_object() would cost each argument a call. */
static gpointer
get_value_object (const GValue *value)
{
  return G_VALUE_TYPE (value) == G_TYPE_OBJECT || G_VALUE_HOLDS_OBJECT (value)
             ? value->data[0].v_pointer
             : NULL;
}

static gboolean
is_null_value (const GValue *value)
{
  return (G_VALUE_HOLDS_POINTER (value) || G_VALUE_HOLDS_OBJECT (value)) &&
         g_value_peek_pointer (value) == NULL;
}

/* Says what a value is, in words that suit any language. */
static char *
describe_value (const GValue *value)
{
  gpointer object = G_IS_VALUE (value) ? get_value_object (value) : NULL;
  CugNumber number;

  if (!G_IS_VALUE (value))
    return g_strdup ("an empty value");
  if (cug_number_init (&number, value))
    return g_strdup ("a number");
  if (is_null_value (value))
    return g_strdup ("null");
  if (G_VALUE_HOLDS_STRING (value))
    return g_strdup ("a string");
  if (cug_value_get_bytes (value) != NULL)
    return g_strdup ("bytes");
  if (CUG_IS_BUFFER (object))
    return g_strdup ("a buffer");
  if (CUG_IS_STRIDED_VIEW (object))
    return g_strdup ("a view or an array");
  if (CUG_IS_CONDITION (object))
    return g_strdup ("a condition");
  if (object != NULL)
    return g_strconcat ("an object of class ", cug_type_get_short_name (G_OBJECT_TYPE (object)),
                        NULL);
  if (G_VALUE_HOLDS_POINTER (value))
    return g_strdup ("a bare address: wrap the memory with Buffer.new_from_address()");

  return g_strconcat ("a value of type ", cug_type_get_short_name (G_VALUE_TYPE (value)), NULL);
}

__attribute__ ((cold)) static gboolean
refuse_argument (const GValue *value, const char *wanted, GError **error)
{
  g_autofree char *given = describe_value (value);

  return cug_fail (error, INVALID_ARGUMENT, "it takes %s, not %s", wanted, given);
}

/* A complex number may also be seen as the `float2` or `double2` that it is. A signature knows an
 * 8-bit float only as a struct, and many kernels take such floats packed in integers. */
static gboolean
parameter_points_to (const CugParameter *parameter, CugDataType type)
{
  if (G_UNLIKELY (type >= CUG_DATA_TYPE_FLOAT8_E4M3FN))
    return parameter->data_type != CUG_DATA_TYPE_BOOL &&
           parameter->data_type <= CUG_DATA_TYPE_UINT64;
  if (parameter->target_kind == CUG_PARAMETER_KIND_VECTOR && type >= CUG_DATA_TYPE_COMPLEX64)
    type = type == CUG_DATA_TYPE_COMPLEX64 ? CUG_DATA_TYPE_FLOAT32 : CUG_DATA_TYPE_FLOAT64;

  return parameter->data_type == CUG_DATA_TYPE_NONE || parameter->data_type == type;
}

static gboolean
convert_pointer (const CugParameter *parameter,
                 const GValue *value,
                 CugOperand *operand,
                 GError **error)
{
  CugAccess access = parameter->is_const ? CUG_ACCESS_READ : CUG_ACCESS_READ_WRITE;
  gpointer object = get_value_object (value);
  CugStridedView *view = object;

  if (G_LIKELY (CUG_IS_BUFFER (object)))
    return cug_buffer_to_operand (object, access, operand, error);
  if (!CUG_IS_STRIDED_VIEW (object))
    {
      if (is_null_value (value))
        return TRUE;
      return refuse_argument (value, "a buffer, a view or null", error);
    }

  if (!cug_strided_view_to_operand (view, access, operand, error))
    return FALSE;
  if (!parameter_points_to (parameter, view->data_type))
    return cug_fail (error, INVALID_ARGUMENT,
                     "it cannot take a view of %s: pass a view of the type that it points to, or "
                     "an untyped buffer",
                     cug_enum_get_nick (CUG_TYPE_DATA_TYPE, view->data_type));
  if (view->start != view->offset)
    return cug_fail (error, INVALID_ARGUMENT,
                     "it cannot take a view with a negative stride: pass its buffer and an offset");

  return TRUE;
}

static gboolean
convert_bytes (const CugParameter *parameter, const GValue *value, gpointer storage, GError **error)
{
  GBytes *bytes = cug_value_get_bytes (value);

  if (bytes == NULL)
    return refuse_argument (value, "bytes of its size", error);
  if (g_bytes_get_size (bytes) != parameter->size)
    return cug_fail (error, INVALID_ARGUMENT,
                     "it takes %u bytes, not %zu: match the type's layout, with its padding",
                     parameter->size, g_bytes_get_size (bytes));

  memcpy (storage, g_bytes_get_data (bytes, NULL), parameter->size);
  return TRUE;
}

static gboolean
convert_condition (CugCondition *condition, CugOperand *operand, GError **error)
{
  if (cug_condition_get_buffer (condition) != NULL)
    return cug_fail (error, INVALID_ARGUMENT,
                     "this condition lives in a buffer, and so has no handle: pass that buffer to "
                     "a pointer parameter instead");

  *operand = (CugOperand){ .object = condition, .tag = CUG_OPERAND_CONDITION };
  return TRUE;
}

static gboolean
convert_undeclared (const CugParameter *parameter,
                    const GValue *value,
                    CugOperand *operand,
                    gpointer storage,
                    GError **error)
{
  CugNumber number;

  if (cug_value_get_bytes (value) != NULL)
    return convert_bytes (parameter, value, storage, error);
  if (cug_number_init (&number, value))
    {
      if (cug_data_type_get_size (number.own_type) == parameter->size)
        return cug_number_store (&number, number.own_type, storage, error);
    }
  else if (parameter->size == sizeof (guint64))
    {
      if (CUG_IS_CONDITION (get_value_object (value)))
        return convert_condition (get_value_object (value), operand, error);
      return convert_pointer (parameter, value, operand, error);
    }

  return cug_fail (
      error, INVALID_ARGUMENT,
      "its type is unknown, since a binary tells only that it has %u bytes, and this argument "
      "could be converted wrongly: declare() the kernel's signature, or pass the value as %u bytes",
      parameter->size, parameter->size);
}

/* @storage is &operand->address, or the place of a larger argument. It changes only on success. */
static gboolean
convert_value (const CugParameter *parameter,
               const GValue *value,
               CugOperand *operand,
               gpointer storage,
               GError **error)
{
  CugNumber number;

  switch (parameter->kind)
    {
    case CUG_PARAMETER_KIND_POINTER:
      return convert_pointer (parameter, value, operand, error);

    case CUG_PARAMETER_KIND_SCALAR:
      if (G_LIKELY (cug_number_init (&number, value)))
        return cug_number_store (&number, parameter->data_type, storage, error);
      if (parameter->data_type == CUG_DATA_TYPE_UINT64 &&
          CUG_IS_CONDITION (get_value_object (value)))
        return convert_condition (get_value_object (value), operand, error);
      return refuse_argument (value, "a number", error);

    case CUG_PARAMETER_KIND_UNKNOWN:
      return convert_undeclared (parameter, value, operand, storage, error);

    default:
      return convert_bytes (parameter, value, storage, error);
    }
}

static gboolean
store_port_number (const CugParameter *parameter,
                   const CugNumber *number,
                   guint64 *bits,
                   GError **error)
{
  guint64 stored = 0;

  if (parameter->kind == CUG_PARAMETER_KIND_UNKNOWN)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "its type is unknown, so it cannot take a number port: declare() the kernel's signature");
  if (parameter->kind != CUG_PARAMETER_KIND_SCALAR || parameter->size > sizeof stored)
    return cug_fail (error, INVALID_ARGUMENT, "it takes no number, and so no number port");
  if (!cug_number_store (number, parameter->data_type, &stored, error))
    return FALSE;

  *bits = stored;
  return TRUE;
}

G_GNUC_NO_INLINE static gboolean
convert_stand_in (const CugParameter *parameter,
                  gpointer object,
                  CugOperand *operand,
                  gpointer storage,
                  GSList **kept,
                  GError **error)
{
  CugStandInValue value;

  if (!cug_object_get_stand_in_func (object) (object, &value, error))
    return FALSE;

  if (value.memory != NULL)
    {
      *kept = g_slist_prepend (*kept, value.memory);
      if (!convert_value (parameter, CUG_ARG ((CugBuffer *) value.memory), operand, storage, error))
        return FALSE;

      operand->port = value.id;
      return TRUE;
    }

  operand->tag = CUG_OPERAND_NUMBER_PORT;
  operand->port = value.id;
  if (store_port_number (parameter, &value.number, &operand->address, error))
    return TRUE;

  g_prefix_error (error, "for port “%s”: ", g_quark_to_string (value.id));
  return FALSE;
}

/* No parameter takes a stand-in as it is, so only a value that was refused is looked at again. */
static inline gboolean
convert_argument (const CugParameter *parameter,
                  const GValue *value,
                  CugOperand *operand,
                  gpointer storage,
                  GSList **kept,
                  GError **error)
{
  GError *refusal = NULL;

  if (G_LIKELY (convert_value (parameter, value, operand, storage, &refusal)))
    return TRUE;

  if (!G_IS_VALUE (value) || cug_object_get_stand_in_func (get_value_object (value)) == NULL)
    {
      g_propagate_error (error, refusal);
      return FALSE;
    }

  g_error_free (refusal);
  return convert_stand_in (parameter, get_value_object (value), operand, storage, kept, error);
}

gboolean
cug_launch_blame (const CugLaunch *self, guint index, GError **error)
{
  g_autofree char *type =
      cug_parameter_describe (&g_array_index (self->parameters, CugParameter, index));

  g_prefix_error (error, "Parameter %u (%s) of %s: ", index, type,
                  cug_launch_get_kernel (self)->function->name);
  return FALSE;
}

gboolean
cug_launch_check_count (const CugLaunch *self, gsize n_arguments, GError **error)
{
  if (n_arguments < self->parameters->len)
    {
      (void) cug_fail (error, INVALID_ARGUMENT,
                       "it has no argument: the kernel takes %u, and %zu were given",
                       self->parameters->len, n_arguments);
      return cug_launch_blame (self, n_arguments, error);
    }
  if (n_arguments > self->parameters->len)
    return cug_fail (error, INVALID_ARGUMENT, "%s takes %u arguments, but %zu were given",
                     cug_launch_get_kernel (self)->function->name, self->parameters->len,
                     n_arguments);

  return TRUE;
}

gboolean
cug_launch_init_arguments (
    CugLaunch *self, const GValue *arguments, gsize n_arguments, GSList **kept, GError **error)
{
  const CugParameter *parameters = (const CugParameter *) self->parameters->data;
  void **pointers = cug_launch_get_pointers (self);

  if (!cug_launch_check_count (self, n_arguments, error))
    return FALSE;

  for (guint i = 0; i < n_arguments; i++)
    if (!convert_argument (&parameters[i], &arguments[i], &self->operands[1 + i], pointers[i], kept,
                           error))
      return cug_launch_blame (self, i, error);

  return TRUE;
}

static const CugParameter *
get_parameter (const CugLaunch *self, guint index, GError **error)
{
  if (index >= self->parameters->len)
    return cug_fail_null (
        error, INVALID_ARGUMENT, "%s has no parameter %u: it has %u, numbered from 0",
        cug_launch_get_kernel (self)->function->name, index, self->parameters->len);

  return &g_array_index (self->parameters, CugParameter, index);
}

gboolean
cug_launch_set_argument (CugLaunch *self, guint index, const GValue *value, GError **error)
{
  g_autoslist (GObject) kept = NULL;
  const CugParameter *parameter;
  CugOperand operand = { 0 };
  gpointer storage = &operand.address;

  /* The kernel may have been declared since, which changes no size. */
  self->parameters = g_atomic_pointer_get (&cug_launch_get_kernel (self)->function->parameters);
  parameter = get_parameter (self, index, error);
  if (parameter == NULL)
    return FALSE;

  if (parameter->size > sizeof operand.address)
    storage = cug_launch_get_pointers (self)[index];
  if (!convert_argument (parameter, value, &operand, storage, &kept, error))
    return cug_launch_blame (self, index, error);
  if (!cug_operation_set_operand (&self->operation, 1 + index, &operand, error))
    return FALSE;

  cug_launch_match_words (self, index);
  return TRUE;
}

gboolean
cug_launch_store_number (
    const CugLaunch *self, guint index, const CugNumber *number, guint64 *bits, GError **error)
{
  if (!store_port_number (get_parameter (self, index, NULL), number, bits, error))
    return cug_launch_blame (self, index, error);

  return TRUE;
}

gboolean
cug_launch_convert_number (const CugLaunch *self, guint index, const GValue *value, guint64 *bits)
{
  const CugParameter *parameter = get_parameter (self, index, NULL);
  CugNumber number;

  *bits = 0;
  if (parameter == NULL || parameter->kind != CUG_PARAMETER_KIND_SCALAR)
    return FALSE;
  if (self->operands[1 + index].tag != CUG_OPERAND_DIRECT)
    return FALSE;
  if (self->owners_offset != 0 && cug_parameter_has_wide_integers (parameter))
    return FALSE;

  return cug_number_init (&number, value) &&
         cug_number_store (&number, parameter->data_type, bits, NULL);
}

gboolean
cug_launch_get_argument (const CugLaunch *self, guint index, GValue *value, GError **error)
{
  const CugParameter *parameter = get_parameter (self, index, error);
  const CugOperand *operand;

  if (parameter == NULL)
    return FALSE;

  operand = &self->operands[1 + index];
  if (operand->object != NULL ||
      (parameter->kind == CUG_PARAMETER_KIND_POINTER && operand->address == 0))
    g_value_set_object (g_value_init (value, G_TYPE_OBJECT), operand->object);
  else if (parameter->kind == CUG_PARAMETER_KIND_SCALAR)
    cug_number_load (parameter->data_type, &operand->address, value);
  else
    g_value_take_boxed (g_value_init (value, G_TYPE_BYTES),
                        g_bytes_new (cug_launch_get_pointers (self)[index], parameter->size));

  return TRUE;
}
