/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-operation-private.h"

#include "core/cug-releases-private.h"

gboolean
cug_operand_retain (const CugOperand *self)
{
  if (self->lifetime != NULL && !cug_lifetime_try_hold (self->lifetime))
    return FALSE;

  if (self->object != NULL)
    g_object_ref (self->object);
  return TRUE;
}

void
cug_operand_clear (CugOperand *self)
{
  g_clear_pointer (&self->object, cug_releases_drop_object);
  g_clear_pointer (&self->lifetime, cug_lifetime_unhold);
}

static CugOperation *
copy_block (CugOperation *copy, const CugOperation *self, int references)
{
  /* Other threads may be changing the original's count of references. */
  *copy = (CugOperation){
    .klass = self->klass,
    .n_operands = self->n_operands,
    .size = self->size,
    .references = references,
  };
  memcpy (copy + 1, self + 1, self->size - sizeof *self);
  if (self->n_operands > 0)
    copy->operands = G_STRUCT_MEMBER_P (copy, (const char *) self->operands - (const char *) self);

  return copy;
}

CugOperation *
cug_operation_borrow (const CugOperation *self, gpointer room, gsize size)
{
  if (self->size > size || self->klass->clear != NULL)
    return NULL;

  copy_block (room, self, 0);
  if (self->klass->copied != NULL)
    self->klass->copied (room);
  return room;
}

gpointer
cug_operation_copy (const CugOperation *self, GError **error)
{
  g_autofree CugOperation *copy = copy_block (g_malloc (self->size), self, 1);

  for (guint i = 0; i < copy->n_operands; i++)
    if (!cug_operand_retain (&copy->operands[i]))
      {
        while (i-- > 0)
          cug_operand_clear (&copy->operands[i]);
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
    cug_operand_clear (operand);
  g_free (self);
}

gboolean
cug_operation_unshare (CugOperation **self, GError **error)
{
  CugOperation *copy;

  if (G_LIKELY (g_atomic_int_get (&(*self)->references) == 1))
    return TRUE;

  copy = cug_operation_copy (*self, error);
  if (copy == NULL)
    return FALSE;

  cug_operation_unref (*self);
  *self = copy;
  return TRUE;
}

gboolean
cug_operation_set_operand (CugOperation *self,
                           guint index,
                           const CugOperand *operand,
                           GError **error)
{
  CugOperand exchanged = *operand;

  if (!cug_operand_retain (&exchanged))
    return cug_fail_operand_released (error);

  cug_operation_exchange_operand (self, index, &exchanged);
  cug_operand_clear (&exchanged);
  return TRUE;
}

void
cug_operation_exchange_operand (CugOperation *self, guint index, CugOperand *operand)
{
  CugOperand old = self->operands[index];

  self->operands[index] = *operand;
  *operand = old;
  if (self->klass->moved != NULL)
    self->klass->moved (self, index, old.address);
}

void
cug_operation_set_address (CugOperation *self, guint index, guint64 address)
{
  CugOperand operand = self->operands[index];

  operand.address = address;
  cug_operation_exchange_operand (self, index, &operand);
}
