/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-change-private.h"

#define EXCHANGE(a, b)                                                                             \
  G_STMT_START                                                                                     \
  {                                                                                                \
    typeof (a) former = (a);                                                                       \
    (a) = (b);                                                                                     \
    (b) = former;                                                                                  \
  }                                                                                                \
  G_STMT_END

void
cug_change_init (CugChange *self, CugTopology *topology, CugVertex *vertex, const CugVertex *model)
{
  *self = (CugChange){
    .topology = topology,
    .vertex = vertex,
    .operation = cug_operation_ref (model->operation),
    .name = cug_name_acquire (model->name),
    .label = cug_name_acquire (model->label),
    .priority = model->priority,
    .enabled = model->enabled,
  };
}

void
cug_change_clear (CugChange *self)
{
  g_clear_pointer (&self->operation, cug_operation_unref);
  g_clear_pointer (&self->name, g_ref_string_release);
  g_clear_pointer (&self->label, g_ref_string_release);
  g_clear_pointer (&self->edge_data, g_free);
}

void
cug_change_take_operation (CugChange *self, CugOperation *operation)
{
  cug_operation_unref (self->operation);
  self->operation = operation;
}

void
cug_change_exchange (CugChange *self)
{
  CugVertex *vertex = self->vertex;

  cug_vertex_end_loans (vertex);
  EXCHANGE (vertex->operation, self->operation);
  EXCHANGE (vertex->name, self->name);
  EXCHANGE (vertex->label, self->label);
  EXCHANGE (vertex->priority, self->priority);
  EXCHANGE (vertex->enabled, self->enabled);
  for (guint i = 0; self->edge_data != NULL && i < vertex->dependencies.length; i++)
    EXCHANGE (vertex->dependencies.items[i].data, self->edge_data[i]);

  cug_topology_touch (self->topology, vertex);
}

GArray *
cug_changes_new (void)
{
  GArray *changes = g_array_new (FALSE, FALSE, sizeof (CugChange));

  g_array_set_clear_func (changes, (GDestroyNotify) cug_change_clear);
  return changes;
}

CugChange *
cug_changes_add (GArray *changes, CugTopology *topology, CugVertex *vertex, const CugVertex *model)
{
  CugChange change;

  cug_change_init (&change, topology, vertex, model);
  g_array_append_val (changes, change);
  return &g_array_index (changes, CugChange, changes->len - 1);
}

gboolean
cug_changes_have (const GArray *changes, const CugVertex *vertex)
{
  for (guint i = changes->len; i-- > 0;)
    if (g_array_index (changes, CugChange, i).vertex == vertex)
      return TRUE;

  return FALSE;
}
