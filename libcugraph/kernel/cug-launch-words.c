/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-launch-words-private.h"

#include "memory/cug-address-book-private.h"

static const CugParameter *
get_parameter_at (const CugLaunch *self, guint index)
{
  return &g_array_index (self->parameters, CugParameter, index);
}

static guint
count_words (const CugLaunch *self, guint index)
{
  return get_parameter_at (self, index)->size / sizeof (guint64);
}

gboolean
cug_launch_may_hold_addresses (const CugLaunch *self, guint index)
{
  const CugParameter *parameter = get_parameter_at (self, index);
  const CugOperand *operand = &self->operands[1 + index];

  if (operand->object != NULL)
    return FALSE;

  return !cug_parameter_kind_is_plain (parameter->kind) ||
         cug_parameter_has_wide_integers (parameter);
}

/* The index of the operand that owns each word of an argument, or 0. NULL if there are no extras. */
static guint32 *
get_owners (const CugLaunch *self, guint index)
{
  guint32 *owners = G_STRUCT_MEMBER_P (self, self->owners_offset);

  if (self->owners_offset == 0)
    return NULL;

  for (guint i = 0; i < index; i++)
    owners += count_words (self, i);
  return owners;
}

guint
cug_launch_get_owner (const CugLaunch *self, guint index, guint word)
{
  return self->owners_offset != 0 ? get_owners (self, index)[word] : 0;
}

static guint64
read_word (const CugLaunch *self, guint index, guint word)
{
  guint64 value;

  memcpy (&value, (guint64 *) cug_launch_get_pointers (self)[index] + word, sizeof value);
  return value;
}

gboolean
cug_launch_find_word (const CugOperation *operation, CugWordFunc func, gpointer data)
{
  const CugLaunch *self = (const CugLaunch *) operation;
  const guint32 *owners = get_owners (self, 0);

  if (self->is_declared)
    return FALSE;

  for (guint i = 0, first = 0; i < self->parameters->len; first += count_words (self, i++))
    {
      guint n_words = cug_launch_may_hold_addresses (self, i) ? count_words (self, i) : 0;

      for (guint j = 0; j < n_words; j++)
        {
          guint owner = owners != NULL ? owners[first + j] : 0;

          if ((owner == 0 || self->operands[owner].tag == CUG_OPERAND_SUSPECTED) &&
              func (read_word (self, i, j), data))
            return TRUE;
        }
    }

  return FALSE;
}

void
cug_launch_follow_operand (CugOperation *operation, guint index, guint64 old_address)
{
  CugLaunch *self = (CugLaunch *) operation;
  guint64 distance = self->operands[index].address - old_address;
  const guint32 *owners = get_owners (self, 0);

  if (index <= self->parameters->len)
    return;

  for (guint i = 0; i < self->parameters->len; i++)
    for (guint j = 0, n_words = count_words (self, i); j < n_words; j++)
      if (*owners++ == index)
        {
          guint64 moved = read_word (self, i, j) + distance;

          memcpy ((guint64 *) cug_launch_get_pointers (self)[i] + j, &moved, sizeof moved);
        }
}

gboolean
cug_launch_has_end_in (const CugLaunch *self, const CugOperand *memory, guint64 word)
{
  const CugAllocation *allocation = cug_operand_get_allocation (memory);

  if (memory->size == 0 || word != memory->address + memory->size || self->is_foreign)
    return FALSE;

  return word == allocation->address + allocation->size &&
         !cug_address_starts_memory (allocation->lifetime.context, word);
}

/* The later operands come first, since they say more. A declared operand also owns the address of its
 * end, unless another starts there: the kernel touches no memory that is not declared. */
static guint
find_owner (const CugLaunch *self, guint64 word)
{
  guint ends_there = 0;

  for (guint i = self->operation.n_operands; i-- > 1 + self->parameters->len;)
    {
      const CugOperand *operand = &self->operands[i];

      if (word - operand->address < operand->size)
        return i;
      if (operand->tag == CUG_OPERAND_DECLARED && word == operand->address + operand->size)
        ends_there = i;
      if (operand->tag == CUG_OPERAND_NAMED && cug_launch_has_end_in (self, operand, word))
        ends_there = i;
    }

  return ends_there;
}

void
cug_launch_match_words (CugLaunch *self, guint index)
{
  guint32 *owners = get_owners (self, index);
  gboolean may_hold_addresses = cug_launch_may_hold_addresses (self, index);
  guint n_words = owners != NULL ? count_words (self, index) : 0;

  for (guint i = 0; i < n_words; i++)
    {
      guint64 word = read_word (self, index, i);
      guint owner = may_hold_addresses ? find_owner (self, word) : 0;

      /* A pointer that now leads elsewhere makes the declaration untrue. */
      if (owners[i] != 0 && owner == 0 && word != 0 && may_hold_addresses)
        self->is_declared = FALSE;
      owners[i] = owner;
    }
}

gboolean
cug_launch_has_word_of (const CugLaunch *self, guint operand)
{
  const guint32 *owners = get_owners (self, 0), *end = get_owners (self, self->parameters->len);

  while (owners < end && *owners != operand)
    owners++;

  return owners < end;
}
