/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-ports-private.h"

#include "kernel/cug-launch-access-private.h"
#include "memory/cug-buffer-private.h"

#define MOST_NAMES_LISTED 32

/* Other code's kernels may have been chosen for the alignment of their arguments. */
#define LARGEST_ASSUMED_ALIGNMENT 256

struct _CugPorts
{
  GPtrArray *records;
  GHashTable *indices; /* name → its index + 1 */
};

static void
append_port (CugPorts **self, CugPortRecord *port)
{
  if (*self == NULL)
    {
      *self = g_new (CugPorts, 1);
      (*self)->records = g_ptr_array_new_with_free_func (cug_port_record_close);
      (*self)->indices = g_hash_table_new (g_str_hash, g_str_equal);
    }

  g_ptr_array_add ((*self)->records, port);
  g_hash_table_insert ((*self)->indices, port->name, GUINT_TO_POINTER ((*self)->records->len));
}

guint
cug_ports_count (const CugPorts *self)
{
  return self != NULL ? self->records->len : 0;
}

CugPortRecord *
cug_ports_get (const CugPorts *self, guint index)
{
  return self->records->pdata[index];
}

CugPorts *
cug_ports_copy (const CugPorts *self)
{
  CugPorts *copy = NULL;

  for (guint i = 0; i < cug_ports_count (self); i++)
    append_port (&copy, cug_port_record_copy (cug_ports_get (self, i)));

  return copy;
}

void
cug_ports_free (CugPorts *self)
{
  g_hash_table_unref (self->indices);
  g_ptr_array_unref (self->records);
  g_free (self);
}

static CugPortRecord *
look_up_port (const CugPorts *self, const char *name)
{
  guint number = self != NULL ? GPOINTER_TO_UINT (g_hash_table_lookup (self->indices, name)) : 0;

  return number > 0 ? cug_ports_get (self, number - 1) : NULL;
}

gboolean
cug_ports_find (const CugPorts *self, const char *name, guint *index, GError **error)
{
  g_autofree char *valid = NULL;
  g_autoptr (GString) names = NULL;

  *index = (self != NULL ? GPOINTER_TO_UINT (g_hash_table_lookup (self->indices, name)) : 0) - 1;
  if (G_LIKELY (*index != G_MAXUINT))
    return TRUE;

  valid = g_utf8_make_valid (name, -1);
  if (self == NULL)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "There is no port “%s”, nor any other: add it with add_input() or add_output()", valid);

  names = g_string_new (NULL);
  for (guint i = 0; i < MIN (cug_ports_count (self), MOST_NAMES_LISTED); i++)
    g_string_append_printf (names, i > 0 ? ", “%s”" : "“%s”", cug_ports_get (self, i)->name);
  if (cug_ports_count (self) > MOST_NAMES_LISTED)
    g_string_append_printf (names, " and %u more", cug_ports_count (self) - MOST_NAMES_LISTED);

  return cug_fail (error, INVALID_ARGUMENT, "There is no port “%s”: the ports are %s", valid,
                   names->str);
}

static gboolean
port_overlaps (const CugPortRecord *port, guint64 address, guint64 size)
{
  return cug_ranges_overlap (port->value.memory.address, port->size, address, size);
}

static gboolean
port_contains (const CugPortRecord *port, guint64 address, guint64 size)
{
  return port_overlaps (port, address, size) && address >= port->value.memory.address &&
         address + size <= port->value.memory.address + port->size;
}

CugPortRecord *
cug_ports_add (CugPorts **self,
               CugContext *context,
               const char *name,
               CugPortDirection direction,
               const GValue *value,
               GError **error)
{
  g_autoptr (CugPortRecord) port = NULL;

  if (look_up_port (*self, name) != NULL)
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "The graph has a port “%s” already: inputs and outputs all need different names", name);

  port = cug_port_record_new (context, name, direction, value, error);
  if (port == NULL)
    return NULL;

  for (guint i = 0; i < cug_ports_count (*self); i++)
    if (port_overlaps (cug_ports_get (*self, i), port->value.memory.address, port->size))
      return cug_fail_null (
          error, INVALID_ARGUMENT,
          "For port “%s”: Port “%s” names some of these bytes already. Memory that "
          "is changed in place needs only one port",
          name, cug_ports_get (*self, i)->name);

  append_port (self, cug_port_record_ref (port));
  return port;
}

gboolean
cug_ports_check_alike (const CugPorts *self, const CugPorts *other, GError **error)
{
  for (guint i = 0; i < cug_ports_count (self); i++)
    {
      const CugPortRecord *port = cug_ports_get (self, i), *like = look_up_port (other, port->name);

      if (like == NULL)
        return cug_fail (error, UPDATE_REFUSED,
                         "The graph lacks the executable's port “%s”: instantiate it instead",
                         port->name);
      if (like->direction != port->direction || like->is_number != port->is_number)
        return cug_fail (error, UPDATE_REFUSED,
                         "The graph's port “%s” is of another kind than the executable's: "
                         "instantiate it instead",
                         port->name);
    }

  for (guint i = 0; i < cug_ports_count (other); i++)
    if (look_up_port (self, cug_ports_get (other, i)->name) == NULL)
      return cug_fail (error, UPDATE_REFUSED,
                       "The executable lacks the graph's port “%s”: instantiate the graph instead",
                       cug_ports_get (other, i)->name);

  return TRUE;
}

void
cug_ports_assign (CugPorts *self, const CugPorts *model)
{
  for (guint i = 0; i < cug_ports_count (self); i++)
    cug_port_record_assign (cug_ports_get (self, i),
                            look_up_port (model, cug_ports_get (self, i)->name));
}

void
cug_ports_exchange_values (CugPorts *self, GArray *values)
{
  for (guint i = 0; i < values->len; i++)
    if (g_array_index (values, CugPortValue, i).memory.object != NULL)
      cug_port_record_exchange (cug_ports_get (self, i), &g_array_index (values, CugPortValue, i));
}

/* Makes @operation one that the caller alone has. */
static gboolean
unshare_operation (CugOperation **operation, const CugOperation *shared, GError **error)
{
  CugOperation *copy;

  if (*operation != shared)
    return TRUE;

  copy = cug_operation_copy (shared, error);
  if (copy == NULL)
    return FALSE;

  cug_operation_unref (*operation);
  *operation = copy;
  return TRUE;
}

static gboolean
bind_number (const CugPorts *self,
             const CugOperation *operation,
             guint index,
             CugOperand *bound,
             GError **error)
{
  const char *name = g_quark_to_string (bound->port);
  const CugPortRecord *port = look_up_port (self, name);

  if (port == NULL || !port->is_number)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "It takes the number port “%s”, which the outermost graph lacks: add an input of "
        "that name to it",
        name);

  return cug_port_move_operand (port, operation, index, &port->value, bound, error);
}

/* Ports overlap only after one has been set, and then an operand stays with the port that it had. */
static gboolean
bind_memory (const CugPorts *self, CugOperand *bound, GError **error)
{
  const CugPortRecord *owner = NULL, *straddled = NULL;

  for (guint i = 0; i < cug_ports_count (self); i++)
    {
      const CugPortRecord *port = cug_ports_get (self, i);

      if (!port_overlaps (port, bound->address, bound->size))
        continue;

      if (!port_contains (port, bound->address, bound->size))
        straddled = port;
      else if (owner == NULL || port->id == bound->port)
        owner = port;
    }

  bound->port = owner != NULL ? owner->id : 0;
  if (owner == NULL && straddled != NULL)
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
  const CugPortRecord *found;
} WordSearch;

static gboolean
points_into_port (guint64 word, gpointer data)
{
  WordSearch *search = data;

  for (guint i = 0; i < cug_ports_count (search->ports); i++)
    if (port_contains (cug_ports_get (search->ports, i), word, 1))
      {
        search->found = cug_ports_get (search->ports, i);
        return TRUE;
      }

  return FALSE;
}

/* Naming the memory is the caller's word that such a word is an address. */
static gboolean
claim_words_for_ports (const CugPorts *self, CugOperation **operation, GError **error)
{
  WordSearch search = { .ports = self };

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
    }

  return TRUE;
}

CugOperation *
cug_ports_bind (const CugPorts *self, CugOperation *operation, GError **error)
{
  g_autoptr (CugOperation) result = cug_operation_ref (operation);

  for (guint i = 0; i < operation->n_operands; i++)
    {
      const CugOperand *operand = &operation->operands[i];
      CugOperand bound = *operand;

      if (operand->tag == CUG_OPERAND_NUMBER_PORT &&
          !bind_number (self, operation, i, &bound, error))
        return NULL;
      if (cug_operand_is_memory (operand) && operand->tag != CUG_OPERAND_SUSPECTED &&
          !bind_memory (self, &bound, error))
        return NULL;
      if (G_LIKELY (bound.port == operand->port && bound.address == operand->address))
        continue;
      if (!unshare_operation (&result, operation, error))
        return NULL;

      result->operands[i] = bound;
    }

  return claim_words_for_ports (self, &result, error) ? g_steal_pointer (&result) : NULL;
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

  if (port->is_number)
    {
      *moved = *operand;
      return cug_launch_store_number (launch, index - 1, &value->number, &moved->address, error);
    }

  if (launch != NULL && launch->original != NULL &&
      !check_foreign_alignment (port, value->memory.address, error))
    return FALSE;
  if (G_UNLIKELY (cug_operand_get_allocation (&value->memory)->read_only) &&
      (operand->access & CUG_ACCESS_WRITE))
    return cug_fail (error, INVALID_ARGUMENT,
                     "It may write the port, and the new memory is read-only");

  if (!cug_operand_move (operand, &value->memory, operand->address - port->value.memory.address,
                         moved, error))
    return FALSE;

  cug_lifetime_hold (moved->lifetime);
  return TRUE;
}
