/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-kernel.h"
#include "kernel/cug-type-names-private.h"

/**
 * CugParameter:
 *
 * The type of one of a kernel's parameters.
 *
 * Since: 1.0
 */
G_DEFINE_BOXED_TYPE (CugParameter, cug_parameter, cug_parameter_copy, cug_parameter_free)

/**
 * cug_parameter_copy:
 * @self: a parameter
 *
 * Copies a parameter.
 *
 * Returns: (transfer full): the copy
 *
 * Since: 1.0
 */
CugParameter *
cug_parameter_copy (const CugParameter *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return g_memdup2 (self, sizeof *self);
}

/**
 * cug_parameter_free: (skip)
 * @self: a parameter
 *
 * Frees a parameter.
 *
 * Since: 1.0
 */
void
cug_parameter_free (CugParameter *self)
{
  g_free (self);
}

/**
 * cug_parameter_get_kind:
 * @self: a parameter
 *
 * Gets how the kernel takes it.
 *
 * Returns: the kind
 *
 * Since: 1.0
 */
CugParameterKind
cug_parameter_get_kind (const CugParameter *self)
{
  g_return_val_if_fail (self != NULL, CUG_PARAMETER_KIND_UNKNOWN);

  return self->kind;
}

/**
 * cug_parameter_get_data_type:
 * @self: a parameter
 *
 * Gets the type of the number, of the vector's components, or of what the pointer points to.
 *
 * Returns: the type, if it has one
 *
 * Since: 1.0
 */
CugDataType
cug_parameter_get_data_type (const CugParameter *self)
{
  g_return_val_if_fail (self != NULL, CUG_DATA_TYPE_NONE);

  return self->data_type;
}

/**
 * cug_parameter_get_size:
 * @self: a parameter
 *
 * Gets the size of the parameter itself.
 *
 * Returns: the size in bytes
 *
 * Since: 1.0
 */
guint
cug_parameter_get_size (const CugParameter *self)
{
  g_return_val_if_fail (self != NULL, 0);

  return self->size;
}

/**
 * cug_parameter_is_const:
 * @self: a parameter
 *
 * Checks whether it is a pointer through which the kernel only reads.
 *
 * Returns: whether it points to `const`
 *
 * Since: 1.0
 */
gboolean
cug_parameter_is_const (const CugParameter *self)
{
  g_return_val_if_fail (self != NULL, FALSE);

  return self->is_const;
}

/**
 * cug_parameter_to_string:
 * @self: a parameter
 *
 * Spells the type, as in `const float *`.
 *
 * Returns: (transfer full): the text
 *
 * Since: 1.0
 */
char *
cug_parameter_to_string (const CugParameter *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return cug_parameter_describe (self);
}
