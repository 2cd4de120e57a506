/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-port-binding-private.h"

#include "kernel/cug-launch-access-private.h"
#include "kernel/cug-launch-words-private.h"

/* Other code's kernels may have been chosen for the alignment of their arguments. */
#define LARGEST_ASSUMED_ALIGNMENT 256

static gboolean
port_contains (const CugPortRecord *port, guint64 address, guint64 size)
{
  return cug_port_record_overlaps (port, address, size) && address >= port->value.memory.address &&
         address + size <= port->value.memory.address + port->size;
}

static gboolean
bind_number (const CugPorts *self,
             const CugOperation *operation,
             guint index,
             CugOperand *bound,
             GError **error)
{
  const char *name = g_quark_to_string (bound->port);
  const CugPortRecord *port = cug_ports_look_up (self, name);

  if (port == NULL || !port->is_number)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "It takes the number port “%s”, which the outermost graph lacks: add an input of "
        "that name to it",
        name);

  return cug_port_move_operand (port, operation, index, &port->value, bound, error);
}

/* An empty slice is a place in its buffer, which may be the end. */
static gboolean
port_has_operand (const CugPortRecord *port, const CugOperand *operand)
{
  if (operand->size > 0)
    return port_contains (port, operand->address, operand->size);

  return operand->lifetime == port->value.memory.lifetime &&
         operand->address - port->value.memory.address <= port->size;
}

/* Another library's block may have had a port's bytes before the port's array was allocated. Nothing
 * passes from one to the other, so the block can stay behind. */
static gboolean
is_transient (const CugOperand *operand)
{
  return (cug_operand_get_allocation (operand)->traits & CUG_ALLOCATION_BLANK) != 0;
}

/* Ports overlap only after one has been set, and then an operand stays with the port that it had. */
static gboolean
bind_memory (const CugPorts *self, CugOperand *bound, GError **error)
{
  const CugPortRecord *owner = NULL, *straddled = NULL;

  for (guint i = 0; i < cug_ports_count (self); i++)
    {
      const CugPortRecord *port = cug_ports_get (self, i);

      if (!port_has_operand (port, bound))
        straddled = cug_port_record_overlaps (port, bound->address, bound->size) ? port : straddled;
      else if (owner == NULL || port->id == bound->port)
        owner = port;
    }

  bound->port = owner != NULL ? owner->id : 0;
  if (owner == NULL && straddled != NULL && !is_transient (bound))
    return cug_fail (
        error, INVALID_ARGUMENT,
        "One of its operands has bytes of port “%s” and others beside them, so it cannot "
        "move with the port: pass the node a slice, or name the whole buffer",
        straddled->name);

  return TRUE;
}

typedef struct
{
  const CugPorts *ports;
  const CugLaunch *launch;    /* NULL for other work */
  const CugOperation *before; /* whose words are known to be no port's; may be NULL */
  const CugPortRecord *found;
} WordSearch;

static gboolean
is_same_word (guint64 word, gpointer other)
{
  return word == *(guint64 *) other;
}

static gboolean
points_into_port (guint64 word, gpointer data)
{
  WordSearch *search = data;

  search->found = NULL;
  for (guint i = 0; i < cug_ports_count (search->ports); i++)
    {
      const CugPortRecord *port = cug_ports_get (search->ports, i);

      if (port_contains (port, word, 1))
        {
          search->found = port;
          break;
        }

      if (search->launch != NULL &&
          cug_launch_has_end_in (search->launch, &port->value.memory, word))
        search->found = port;
    }

  return search->found != NULL &&
         (search->before == NULL || !cug_operation_find_word (search->before, is_same_word, &word));
}

/* Naming the memory is the caller's word that such a word is an address. */
static gboolean
claim_words_for_ports (const CugPorts *self,
                       CugOperation **operation,
                       const CugOperation *before,
                       GError **error)
{
  WordSearch search = { .ports = self,
                        .launch = cug_operation_as_launch (*operation),
                        .before = before };

  while (self != NULL && cug_operation_find_word (*operation, points_into_port, &search))
    {
      const CugLaunch *launch = cug_operation_as_launch (*operation);
      CugOperand operand = search.found->value.memory;
      CugOperation *claimed;

      if (launch == NULL)
        return cug_fail (error, NOT_SUPPORTED,
                         "It has an address within port “%s” that cannot be moved",
                         search.found->name);

      operand.access = cug_operand_get_allocation (&operand)->read_only ? CUG_ACCESS_READ
                                                                        : CUG_ACCESS_READ_WRITE;
      operand.tag = CUG_OPERAND_NAMED;
      operand.port = search.found->id;
      claimed = cug_launch_claim_words (launch, &operand, error);
      if (claimed == NULL)
        return FALSE;

      cug_operation_unref (*operation);
      *operation = claimed;
      search.launch = cug_operation_as_launch (claimed);
    }

  return TRUE;
}

/* A port that was passed to a setter may be the definition's, with other memory than it has here. */
static gboolean
follow_passed_port (const CugPorts *self, CugOperation *operation, guint index, GError **error)
{
  const CugOperand *operand = &operation->operands[index];

  for (guint i = 0; i < cug_ports_count (self); i++)
    {
      const CugPortRecord *port = cug_ports_get (self, i);

      if (port->id == operand->port && port->size == operand->size &&
          !port_has_operand (port, operand))
        return cug_operation_move_operand (operation, index, &port->value.memory, 0, error);
    }

  return TRUE;
}

static gboolean
is_as_before (const CugOperation *operation, const CugOperation *before, guint index)
{
  const CugOperand *operand = &operation->operands[index];

  return before != NULL && index < before->n_operands &&
         operand->lifetime == before->operands[index].lifetime &&
         operand->address == before->operands[index].address &&
         operand->size == before->operands[index].size &&
         operand->port == before->operands[index].port;
}

CugOperation *
cug_ports_bind (const CugPorts *self,
                CugOperation *operation,
                const CugOperation *before,
                GError **error)
{
  g_autoptr (CugOperation) result = cug_operation_ref (operation);

  for (guint i = 0; i < operation->n_operands; i++)
    {
      gboolean is_memory = cug_operand_is_memory (&operation->operands[i]) &&
                           operation->operands[i].tag != CUG_OPERAND_SUSPECTED;
      CugOperand bound;

      if (is_as_before (operation, before, i))
        continue;
      if (before != NULL && is_memory && operation->operands[i].port != 0 &&
          (!cug_operation_unshare (&result, error) || !follow_passed_port (self, result, i, error)))
        return NULL;

      bound = result->operands[i];
      if (bound.tag == CUG_OPERAND_NUMBER_PORT && !bind_number (self, operation, i, &bound, error))
        return NULL;
      if (is_memory && !bind_memory (self, &bound, error))
        return NULL;
      if (G_LIKELY (bound.port == result->operands[i].port &&
                    bound.address == result->operands[i].address))
        continue;
      if (!cug_operation_unshare (&result, error))
        return NULL;

      result->operands[i] = bound;
    }

  return claim_words_for_ports (self, &result, before, error) ? g_steal_pointer (&result) : NULL;
}

static const CugPortRecord *
find_port_as_defined (const CugPorts *self, const CugOperand *operand)
{
  for (guint i = 0; cug_operand_is_memory (operand) && i < cug_ports_count (self); i++)
    {
      const CugPortRecord *port = cug_ports_get (self, i);

      if (cug_operand_get_allocation (operand)->base->serial == port->defined_serial &&
          operand->address >= port->defined_address &&
          operand->address + operand->size <= port->defined_address + port->size)
        return port;
    }

  return NULL;
}

CugOperation *
cug_ports_bind_as_defined (const CugPorts *self, CugOperation *operation, GError **error)
{
  g_autoptr (CugOperation) result = cug_operation_ref (operation);

  for (guint i = 0; i < operation->n_operands; i++)
    {
      const CugOperand *operand = &operation->operands[i];
      const CugPortRecord *port =
          operand->tag != CUG_OPERAND_SUSPECTED ? find_port_as_defined (self, operand) : NULL;
      guint64 offset;

      if (port == NULL || port->value.memory.address == port->defined_address)
        continue;

      offset = operand->address - port->defined_address;
      if (!cug_operation_unshare (&result, error) ||
          !cug_operation_check_movable (result, i, port->value.memory.address + offset, error) ||
          !cug_operation_move_operand (result, i, &port->value.memory, offset, error))
        return NULL;

      result->operands[i].port = port->id;
    }

  return cug_ports_bind (self, result, NULL, error);
}

static gboolean
check_foreign_alignment (const CugPortRecord *port, guint64 address, GError **error)
{
  guint64 old = port->first_address | LARGEST_ASSUMED_ALIGNMENT, alignment = old & -old;

  if (address % alignment != 0)
    return cug_fail (error, INVALID_ARGUMENT,
                     "Other code chose its kernel for memory that is aligned to %" G_GUINT64_FORMAT
                     " bytes, and the new memory is not",
                     alignment);

  return TRUE;
}

gboolean
cug_port_move_operand (const CugPortRecord *port,
                       const CugOperation *operation,
                       guint index,
                       const CugPortValue *value,
                       CugOperand *moved,
                       GError **error)
{
  const CugLaunch *launch = cug_operation_as_launch (operation);
  const CugOperand *operand = &operation->operands[index];
  guint64 offset = operand->address - port->value.memory.address;

  if (port->is_number)
    {
      *moved = *operand;
      return cug_launch_store_number (launch, index - 1, &value->number, &moved->address, error);
    }

  if (launch != NULL && launch->is_foreign &&
      !check_foreign_alignment (port, value->memory.address, error))
    return FALSE;
  if (G_UNLIKELY (cug_operand_get_allocation (&value->memory)->read_only) &&
      (operand->access & CUG_ACCESS_WRITE))
    return cug_fail (error, INVALID_ARGUMENT,
                     "It may write the port, and the new memory is read-only");
  if (!cug_operation_check_movable (operation, index, value->memory.address + offset, error))
    return FALSE;

  if (!cug_operand_move (operand, &value->memory, offset, moved, error))
    return FALSE;

  cug_lifetime_hold (moved->lifetime);
  return TRUE;
}
