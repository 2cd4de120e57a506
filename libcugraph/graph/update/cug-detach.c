/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-detach-private.h"

#include "memory/cug-buffer-private.h"

typedef struct
{
  GHashTable *twins; /* temporary → the buffer of the one that replaces it */
  GError **error;
} Detachment;

static gboolean
replace_temporary (const Detachment *self, CugDevice *device, CugOperation *operation, guint index)
{
  const CugOperand *operand = &operation->operands[index];
  CugAllocation *temporary = cug_operand_get_temporary (operand);
  CugBuffer *twin = g_hash_table_lookup (self->twins, temporary);
  CugOperand whole;

  if (twin == NULL)
    {
      twin = cug_buffer_new_temporary (device, temporary->size, self->error);
      if (twin == NULL)
        return FALSE;

      g_hash_table_insert (self->twins, temporary, twin);
    }

  return cug_buffer_to_operand (twin, operand->access, &whole, self->error) &&
         cug_operation_move_operand (operation, index, &whole,
                                     operand->address - temporary->address, self->error);
}

static gboolean
detach_vertex (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  const Detachment *self = data;

  for (guint i = 0; i < vertex->operation->n_operands; i++)
    {
      CugOperand *operand = &vertex->operation->operands[i];

      if (operand->port == 0 && cug_operand_get_temporary (operand) == NULL)
        continue;
      if (!cug_operation_unshare (&vertex->operation, self->error))
        return FALSE;

      operand = &vertex->operation->operands[i];
      if (operand->port == 0 && !replace_temporary (self, topology->device, vertex->operation, i))
        return FALSE;

      operand->port = 0;
      if (operand->tag == CUG_OPERAND_NUMBER_PORT)
        operand->tag = CUG_OPERAND_DIRECT;
    }

  return TRUE;
}

CugTopology *
cug_executable_detach (CugExecutable *self, GError **error)
{
  g_autoptr (GHashTable) twins = NULL;
  g_autoptr (CugTopology) copy = NULL;

  if (self->root->ports == NULL && self->plan->offsets == NULL)
    return cug_lifetime_hold (self->root);

  twins = g_hash_table_new_full (NULL, NULL, NULL, g_object_unref);
  copy = cug_topology_snapshot (self->root);
  if (!cug_topology_walk (copy, detach_vertex, &(Detachment){ .twins = twins, .error = error }))
    return NULL;

  return g_steal_pointer (&copy);
}
