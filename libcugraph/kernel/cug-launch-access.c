/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Telling a launch which memory its words point into. */

#include "kernel/cug-launch-access-private.h"

#include "kernel/cug-launch-words-private.h"
#include "memory/cug-temporary-private.h"

/* Returns a block for g_free() that borrows its operands. */
static CugLaunch *
sketch_with_extras (const CugLaunch *self, const CugOperand *extras, guint n_extras)
{
  guint n_own = 1 + self->parameters->len;
  CugLaunchShape shape;
  CugLaunch *sketch;

  cug_launch_shape_init (&shape, cug_launch_get_kernel (self), self->parameters, n_extras);
  sketch = g_malloc (shape.size);
  cug_launch_init (sketch, &shape, &self->config);
  sketch->inherited = self->inherited;
  sketch->original = self->original;
  sketch->is_foreign = self->is_foreign;
  memcpy (sketch->operands, self->operands, n_own * sizeof (CugOperand));
  for (guint i = 0; i < n_extras; i++)
    sketch->operands[n_own + i] = extras[i];

  for (guint i = 0; i < self->parameters->len; i++)
    {
      memcpy (cug_launch_get_pointers (sketch)[i], cug_launch_get_pointers (self)[i],
              g_array_index (self->parameters, CugParameter, i).size);
      cug_launch_match_words (sketch, i);
    }

  return sketch;
}

static gboolean
is_temporary_address (guint64 word, gpointer data)
{
  const CugLaunch *former = data;

  CUG_FOR_EACH_OPERAND (operand, &former->operation)
    if (cug_operand_get_temporary (operand) != NULL && word - operand->address <= operand->size)
      return TRUE;

  return FALSE;
}

CugOperation *
cug_launch_declare (const CugLaunch *self, const CugOperand *operands, guint count, GError **error)
{
  g_autofree CugLaunch *sketch = sketch_with_extras (self, operands, count);

  if (cug_operation_uses_temporaries (&self->operation) &&
      cug_launch_find_word (&sketch->operation, is_temporary_address, (gpointer) self))
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "Its arguments point into a temporary that is not declared: list that too");

  sketch->is_declared = TRUE;
  return cug_operation_copy (&sketch->operation, error);
}

CugOperation *
cug_launch_copy_with_extras (const CugLaunch *self,
                             const CugOperand *extras,
                             guint count,
                             GError **error)
{
  g_autofree CugLaunch *sketch = sketch_with_extras (self, extras, count);

  sketch->is_declared = self->is_declared;
  return cug_operation_copy (&sketch->operation, error);
}

CugOperation *
cug_launch_claim_words (const CugLaunch *self, const CugOperand *operand, GError **error)
{
  g_autoptr (GArray) extras = g_array_new (FALSE, FALSE, sizeof (CugOperand));
  guint n_own = 1 + self->parameters->len;
  g_autofree CugLaunch *first = NULL, *sketch = NULL;

  g_array_append_vals (extras, self->operands + n_own, self->operation.n_operands - n_own);
  g_array_append_vals (extras, operand, 1);
  first = sketch_with_extras (self, (CugOperand *) extras->data, extras->len);

  /* Memory that was suspected only for those words is no longer kept. */
  for (guint i = extras->len - 1; i-- > 0;)
    if (first->operands[n_own + i].tag == CUG_OPERAND_SUSPECTED &&
        !cug_launch_has_word_of (first, n_own + i))
      g_array_remove_index (extras, i);

  sketch = sketch_with_extras (self, (CugOperand *) extras->data, extras->len);
  return cug_operation_copy (&sketch->operation, error);
}

gboolean
cug_operation_check_movable (const CugOperation *self, guint index, guint64 address, GError **error)
{
  const CugLaunch *launch = cug_operation_as_launch (self);
  const CugOperand *operand = &self->operands[index];

  if (G_LIKELY (operand->tag != CUG_OPERAND_DECLARED) || address == operand->address ||
      operand->size == 0)
    return TRUE;

  for (guint i = 1; i < self->n_operands; i++)
    {
      const CugOperand *other = &self->operands[i];

      /* Another operand may have moved there already. */
      gboolean is_same =
          cug_ranges_overlap (other->address, other->size, operand->address, operand->size) ||
          (i < index && cug_ranges_overlap (other->address, other->size, address, operand->size));

      if (cug_operand_is_memory (other) && is_same &&
          (i <= launch->parameters->len || cug_launch_has_word_of (launch, i)))
        return TRUE;
    }

  return cug_fail (
      error, UPDATE_REFUSED,
      "No argument points into this declared memory, so the kernel finds it through an "
      "address that cannot be changed: pass it in an argument, or copy to it");
}
