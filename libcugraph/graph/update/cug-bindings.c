/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-bindings-private.h"

#include "memory/cug-address-book-private.h"

/* An allocation that the definition gave the node. */
typedef struct
{
  CugOrigin start;
  guint64 size;
  guint64 serial;
} Given;

/* It goes on with an origin for each operand. */
typedef struct
{
  guint n_given;
  Given given[];
} Bindings;

static CugOrigin *
get_origins (const Bindings *self)
{
  return (CugOrigin *) (self->given + self->n_given);
}

static gsize
measure_bindings (guint n_given, guint n_operands)
{
  return sizeof (Bindings) + n_given * sizeof (Given) + n_operands * sizeof (CugOrigin);
}

static CugOrigin
get_own_origin (const CugOperand *operand)
{
  return cug_operand_is_memory (operand)
             ? cug_origin_of (cug_operand_get_allocation (operand), operand->address)
             : (CugOrigin){ 0 };
}

static Bindings *
new_bindings (const CugOperation *defined)
{
  Bindings *self = g_malloc (measure_bindings (defined->n_operands, defined->n_operands));

  self->n_given = 0;
  CUG_FOR_EACH_OPERAND (operand, defined)
    if (cug_operand_is_memory (operand))
      {
        const CugAllocation *allocation = cug_operand_get_allocation (operand);

        self->given[self->n_given++] = (Given){
          .start = cug_origin_of (allocation, allocation->address),
          .size = allocation->size,
          .serial = allocation->serial,
        };
      }

  for (guint i = 0; i < defined->n_operands; i++)
    get_origins (self)[i] = get_own_origin (&defined->operands[i]);

  return self;
}

CugOrigin
cug_bindings_get_origin (CugLineage *lineage,
                         const CugTopology *topology,
                         const CugVertex *vertex,
                         guint operand)
{
  const Bindings *self = *cug_lineage_get_bindings (lineage, topology, vertex);

  return self != NULL ? get_origins (self)[operand]
                      : get_own_origin (&vertex->operation->operands[operand]);
}

static Bindings **
ensure_bindings (CugLineage *lineage,
                 const CugTopology *topology,
                 const CugVertex *vertex,
                 const CugOperation *defined)
{
  Bindings **self = (Bindings **) cug_lineage_get_bindings (lineage, topology, vertex);

  if (*self == NULL)
    *self = new_bindings (defined);
  return self;
}

void
cug_bindings_remember (CugLineage *lineage,
                       const CugTopology *topology,
                       const CugVertex *vertex,
                       const CugOperation *operation)
{
  ensure_bindings (lineage, topology, vertex, operation);
}

/* Other code's allocator may have handed the address out again. */
static gboolean
is_still_allocated (const Given *given, const CugOperand *operand)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new_with_free_func (cug_lifetime_unhold);

  cug_address_book_find (operand->lifetime->context->backend, given->start.address, found);
  for (guint i = 0; i < found->len; i++)
    if (((CugAllocation *) found->pdata[i])->serial == given->serial)
      return TRUE;

  return given->start.serial != 0;
}

static gboolean
was_given (const Bindings *self, const CugOperand *operand)
{
  CugOrigin origin = get_own_origin (operand);

  for (const Given *given = self->given; given < self->given + self->n_given; given++)
    {
      if (given->serial == cug_operand_get_allocation (operand)->serial)
        return TRUE;
      if (cug_origins_are_related (&given->start, &origin) &&
          origin.address >= given->start.address &&
          origin.address + operand->size <= given->start.address + given->size &&
          is_still_allocated (given, operand))
        return TRUE;
    }

  return FALSE;
}

/* Whether operand @index of @now stands for what that of @old did. */
static gboolean
inherits_origin (const Bindings *self,
                 const CugOperation *now,
                 const CugOperation *old,
                 guint index)
{
  const CugOperand *operand = &now->operands[index];

  if (index >= old->n_operands || !cug_operand_is_memory (operand) ||
      !cug_operand_is_memory (&old->operands[index]))
    return FALSE;
  if (operand->lifetime == old->operands[index].lifetime &&
      operand->address == old->operands[index].address)
    return TRUE;

  return now->n_operands == old->n_operands && !was_given (self, operand);
}

void
cug_bindings_follow_setter (CugLineage *lineage, const CugChange *old)
{
  const CugOperation *now = old->vertex->operation;
  Bindings **self = ensure_bindings (lineage, old->topology, old->vertex, old->operation);

  if (now->n_operands > old->operation->n_operands)
    *self = g_realloc (*self, measure_bindings ((*self)->n_given, now->n_operands));

  for (guint i = 0; i < now->n_operands; i++)
    if (!inherits_origin (*self, now, old->operation, i))
      get_origins (*self)[i] = get_own_origin (&now->operands[i]);
}
