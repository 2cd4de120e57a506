/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-operation-private.h"

static gboolean
retain_operand (const CugOperand *operand)
{
  if (operand->lifetime != NULL && !cug_lifetime_try_hold (operand->lifetime))
    return FALSE;

  if (operand->object != NULL)
    g_object_ref (operand->object);
  return TRUE;
}

static void
clear_operand (CugOperand *operand)
{
  g_clear_object (&operand->object);
  g_clear_pointer (&operand->lifetime, cug_lifetime_unhold);
}

gpointer
cug_operation_copy (const CugOperation *self, GError **error)
{
  g_autofree CugOperation *copy = g_malloc (self->size);

  /* Other threads may be changing the original's count of references. */
  *copy = (CugOperation){ self->klass, NULL, self->n_operands, self->size, 1 };
  memcpy (copy + 1, self + 1, self->size - sizeof *self);
  if (self->n_operands > 0)
    copy->operands = G_STRUCT_MEMBER_P (copy, (const char *) self->operands - (const char *) self);

  for (guint i = 0; i < copy->n_operands; i++)
    if (!retain_operand (&copy->operands[i]))
      {
        while (i-- > 0)
          clear_operand (&copy->operands[i]);
        (void) cug_fail_operand_released (error);
        return NULL;
      }

  if (copy->klass->copied != NULL)
    copy->klass->copied (copy);

  return g_steal_pointer (&copy);
}

CugOperation *
cug_operation_ref (CugOperation *self)
{
  g_atomic_int_inc (&self->references);
  return self;
}

CugOperation *
cug_operation_keep (const CugOperation *self, GError **error)
{
  return g_atomic_int_get (&self->references) > 0 ? cug_operation_ref ((CugOperation *) self)
                                                  : cug_operation_copy (self, error);
}

void
cug_operation_unref (CugOperation *self)
{
  if (!g_atomic_int_dec_and_test (&self->references))
    return;

  if (self->klass->clear != NULL)
    self->klass->clear (self);
  CUG_FOR_EACH_OPERAND (operand, self)
    clear_operand (operand);
  g_free (self);
}

gboolean
cug_operation_set_operand (CugOperation *self,
                           guint index,
                           const CugOperand *operand,
                           GError **error)
{
  if (!retain_operand (operand))
    return cug_fail_operand_released (error);

  clear_operand (&self->operands[index]);
  self->operands[index] = *operand;
  return TRUE;
}
