/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-port-definition-private.h"

#include "graph/model/cug-edit-private.h"
#include "graph/model/cug-port-binding-private.h"

typedef struct
{
  const CugPorts *ports;
  const CugPortRecord *port; /* that is being set, or NULL */
  CugPortValue value;
  GArray *changes;
  GError **error;
} Setting;

static gboolean
move_port_operands (const Setting *self, CugTopology *topology, CugOperation **operation)
{
  gboolean has_moved = FALSE;

  for (guint i = 0; i < (*operation)->n_operands; i++)
    {
      CugOperand moved;

      if ((*operation)->operands[i].port != self->port->id)
        continue;
      if (topology->frozen)
        return cug_fail_tied (self->error, "A child that other code captured cannot be changed");

      if (!cug_operation_unshare (operation, self->error) ||
          !cug_port_move_operand (self->port, *operation, i, &self->value, &moved, self->error))
        return FALSE;

      cug_operation_exchange_operand (*operation, i, &moved);
      cug_operand_clear (&moved);
      has_moved = TRUE;
    }

  return !has_moved || cug_topology_check_operation (topology, *operation, self->error);
}

/* All ports are bound before one moves, so that its operands are still told from those of another
 * port whose bytes it is given. */
static gboolean
list_port_change (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  const Setting *self = data;
  g_autoptr (CugOperation) operation =
      cug_ports_bind (self->ports, vertex->operation, NULL, self->error);

  if (operation == NULL)
    return cug_vertex_blame (vertex, self->error);
  if (self->port != NULL && !move_port_operands (self, topology, &operation))
    return cug_vertex_blame (vertex, self->error);

  if (operation != vertex->operation)
    cug_change_take_operation (cug_changes_add (self->changes, topology, vertex, vertex),
                               g_steal_pointer (&operation));
  return TRUE;
}

gboolean
cug_topology_bind_ports (CugTopology *self, GError **error)
{
  g_autoptr (GArray) changes = cug_changes_new ();
  Setting setting = { .ports = self->ports, .changes = changes, .error = error };

  if (!cug_topology_walk (self, list_port_change, &setting))
    return FALSE;

  for (guint i = 0; i < changes->len; i++)
    cug_change_exchange (&g_array_index (changes, CugChange, i));

  return TRUE;
}

GArray *
cug_topology_set_port (CugTopology *self, CugPortRecord *port, const GValue *given, GError **error)
{
  g_autoptr (GArray) changes = cug_changes_new ();
  Setting setting = { .ports = self->ports, .port = port, .changes = changes, .error = error };
  g_auto (CugPortValue) held = { 0 };

  if (!cug_port_record_read (port, self->lifetime.context, given, &held, error))
    return NULL;

  setting.value = held;
  if (!cug_topology_walk (self, list_port_change, &setting))
    {
      cug_port_record_blame (port, error);
      return NULL;
    }

  for (guint i = 0; i < changes->len; i++)
    {
      CugChange *change = &g_array_index (changes, CugChange, i);

      cug_change_exchange (change);
      change->vertex->edited = TRUE;
    }

  cug_port_record_exchange (port, &held);
  return g_steal_pointer (&changes);
}
