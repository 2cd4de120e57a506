/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-port-following-private.h"

#include "graph/update/cug-change-private.h"
#include "graph/update/cug-port-users-private.h"
#include "memory/cug-buffer-private.h"

static const CugOperand *
get_new_operand (GHashTable *operations, const CugPortUser *user)
{
  const CugOperation *changed = g_hash_table_lookup (operations, user->vertex);

  return &(changed != NULL ? changed : user->vertex->operation)->operands[user->operand];
}

/* Where the port's first byte would be, going by one user. */
static guint64
find_new_start (const CugPortRecord *port, GHashTable *operations, const CugPortUser *user)
{
  guint64 offset =
      user->vertex->operation->operands[user->operand].address - port->value.memory.address;

  return get_new_operand (operations, user)->address - offset;
}

static gboolean
follow_port (
    CugExecutable *self, guint index, GHashTable *operations, CugPortValue *value, GError **error)
{
  const CugPortRecord *port = cug_ports_get (self->root->ports, index);
  const GArray *users = cug_executable_get_port_users (self, index);
  const CugPortUser *first = (const CugPortUser *) users->data;
  g_autoptr (CugBuffer) buffer = NULL;
  CugAllocation *allocation;
  gboolean is_whole = TRUE;
  guint64 start;

  if (port->is_number || users->len == 0)
    return TRUE;

  start = find_new_start (port, operations, first);
  for (guint i = 1; i < users->len; i++)
    is_whole &= find_new_start (port, operations, first + i) == start;

  /* Its users may then be wrappers of only a part of it. */
  if (start == port->value.memory.address && is_whole)
    return TRUE;

  allocation = cug_operand_get_allocation (get_new_operand (operations, first));
  is_whole &=
      start >= allocation->address && start + port->size <= allocation->address + allocation->size;
  if (!is_whole || allocation->base->temporary)
    return cug_port_record_fail (
        port, error, INVALID_ARGUMENT,
        "A rebind can only move all of a port, to an ordinary buffer: set the port instead");

  buffer =
      cug_buffer_new_range (self->root->device, cug_lifetime_hold (allocation), start, port->size);
  return cug_buffer_to_operand (buffer, port->value.memory.access, &value->memory, error) &&
         cug_operand_retain (&value->memory);
}

GArray *
cug_executable_follow_ports (CugExecutable *self, const GArray *changes, GError **error)
{
  g_autoptr (GArray) values = g_array_new (FALSE, TRUE, sizeof (CugPortValue));
  g_autoptr (GHashTable) operations = g_hash_table_new (NULL, NULL);

  g_array_set_clear_func (values, (GDestroyNotify) cug_port_value_clear);
  g_array_set_size (values, cug_ports_count (self->root->ports));
  for (guint i = 0; values->len > 0 && i < changes->len; i++)
    g_hash_table_insert (operations, g_array_index (changes, CugChange, i).vertex,
                         g_array_index (changes, CugChange, i).operation);

  for (guint i = 0; i < values->len; i++)
    if (!follow_port (self, i, operations, &g_array_index (values, CugPortValue, i), error))
      return NULL;

  return g_steal_pointer (&values);
}
