/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-graph-decoding-private.h"

#include "graph/model/cug-edit-private.h"
#include "kernel/cug-arguments.h"
#include "kernel/cug-launch-private.h"

enum
{
  NODE_EDGES = 6,
};

typedef struct
{
  CugDecoder *decoder;
  GPtrArray *topologies; /* those so far; NULL for one that has become a body */
  GError **error;
} GraphDecoding;

static void
unhold_unless_null (gpointer lifetime)
{
  if (lifetime != NULL)
    cug_lifetime_unhold (lifetime);
}

/* Each topology is the body of one node at most, so a small file cannot make a huge graph. */
static GPtrArray *
take_bodies (GraphDecoding *self, const CugCodec *codec, GVariant *list)
{
  g_autoptr (GPtrArray) bodies = g_ptr_array_new_with_free_func (cug_lifetime_unhold);
  gsize count;
  const guint32 *indices = g_variant_get_fixed_array (list, &count, sizeof *indices);

  if (count < codec->least_bodies || count > codec->most_bodies)
    return cug_fail_malformed_null (self->error, "a node has too few or too many bodies");

  for (gsize i = 0; i < count; i++)
    {
      if (indices[i] >= self->topologies->len || self->topologies->pdata[indices[i]] == NULL)
        return cug_fail_malformed_null (self->error, "a node has a body that is not its own");
      g_ptr_array_add (bodies, g_steal_pointer (&self->topologies->pdata[indices[i]]));
    }

  return g_steal_pointer (&bodies);
}

static GPtrArray *
list_earlier_dependencies (const CugTopology *topology, GVariant *edges)
{
  GPtrArray *after = g_ptr_array_new ();
  GVariantIter iter;
  guint32 index;

  g_variant_iter_init (&iter, edges);
  while (g_variant_iter_next (&iter, CUG_EDGE_TYPE, &index, NULL, NULL, NULL))
    if (index < topology->vertices->len)
      g_ptr_array_add (after, cug_topology_get (topology, index));

  return after;
}

static gboolean
decode_vertex (GraphDecoding *self, CugTopology *topology, GVariant *node)
{
  g_autoptr (GVariant) record = NULL, edges = NULL, body_list = NULL;
  g_autoptr (GPtrArray) bodies = NULL, after = NULL;
  g_autoptr (CugOperation) operation = NULL;
  const char *kind, *name, *label;
  const CugCodec *codec;
  gboolean is_enabled;
  CugVertex *vertex;
  gint16 priority;

  g_variant_get (node, "(&svm&sm&sbn**)", &kind, &record, &name, &label, &is_enabled, &priority,
                 &edges, &body_list);
  codec = cug_codec_lookup (kind);
  if (codec == NULL || !g_variant_is_of_type (record, G_VARIANT_TYPE (codec->type)))
    return cug_fail_malformed (self->error, "a node is of an unknown kind");

  bodies = take_bodies (self, codec, body_list);
  if (bodies == NULL)
    return FALSE;

  operation = codec->decode (codec, record, self->decoder, self->error);
  if (operation == NULL)
    return FALSE;

  after = list_earlier_dependencies (topology, edges);
  vertex = cug_topology_add (topology, after,
                             &(CugAddition){ .operation = operation,
                                             .bodies = (CugTopology **) bodies->pdata,
                                             .n_bodies = bodies->len },
                             self->error);
  if (vertex == NULL)
    return FALSE;

  vertex->name = cug_name_new (name);
  vertex->label = cug_name_new (label);
  vertex->enabled = is_enabled;
  vertex->priority = priority;
  return TRUE;
}

static gboolean
set_edge_data (CugVertex *before, CugVertex *after, CUgraphEdgeData data, GError **error)
{
  if (cug_operation_as_launch (before->operation) == NULL ||
      cug_operation_as_launch (after->operation) == NULL ||
      data.type > CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC ||
      data.from_port > CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER || data.to_port != 0)
    return cug_fail_malformed (error, "an edge is of a kind that its nodes cannot have");

  for (guint i = 0; i < after->dependencies.length; i++)
    if (after->dependencies.items[i].vertex == before)
      after->dependencies.items[i].data = data;

  return TRUE;
}

/* Adds the edges that come from later nodes, and gives each special edge its kind and its ports. */
static gboolean
finish_edges (CugTopology *topology, CugVertex *vertex, GVariant *node, GError **error)
{
  g_autoptr (GVariant) edges = g_variant_get_child_value (node, NODE_EDGES);
  CUgraphEdgeData data = { 0 };
  GVariantIter iter;
  guint32 index;

  g_variant_iter_init (&iter, edges);
  while (g_variant_iter_next (&iter, CUG_EDGE_TYPE, &index, &data.type, &data.from_port,
                              &data.to_port))
    {
      CugVertex *before;

      if (index >= topology->vertices->len || index == vertex->index)
        return cug_fail_malformed (error, "an edge comes from no other node");

      before = cug_topology_get (topology, index);
      if (index > vertex->index && !cug_topology_add_edge (topology, before, vertex, error))
        return FALSE;
      if (cug_edge_data_is_special (data) && !set_edge_data (before, vertex, data, error))
        return FALSE;
    }

  return TRUE;
}

static CugTopology *
decode_topology (GraphDecoding *self, GVariant *nodes)
{
  g_autoptr (CugTopology) topology = cug_topology_new (self->decoder->device);
  gsize count = g_variant_n_children (nodes);

  if (!cug_topology_check_room (topology, (gint64) count, self->error))
    return NULL;

  for (gsize i = 0; i < count; i++)
    {
      g_autoptr (GVariant) node = g_variant_get_child_value (nodes, i);

      if (!decode_vertex (self, topology, node))
        {
          g_prefix_error (self->error, "Node %zu: ", i);
          return NULL;
        }
    }

  for (gsize i = 0; i < count; i++)
    {
      g_autoptr (GVariant) node = g_variant_get_child_value (nodes, i);

      if (!finish_edges (topology, cug_topology_get (topology, i), node, self->error))
        return NULL;
    }

  return g_steal_pointer (&topology);
}

gboolean
cug_number_decode (GVariant *record, CugNumber *number)
{
  guint8 form, own_type;

  if (!g_variant_is_of_type (record, G_VARIANT_TYPE (CUG_NUMBER_TYPE)))
    return FALSE;

  g_variant_get (record, CUG_NUMBER_TYPE, &form, &own_type, &number->as_unsigned);
  number->form = form;
  number->own_type = own_type;
  return form <= CUG_NUMBER_REAL && own_type <= CUG_DATA_TYPE_COMPLEX128;
}

static gboolean
decode_port (GraphDecoding *self, CugTopology *topology, GVariant *record)
{
  g_autoptr (GVariant) value = NULL;
  CugOperand memory = { 0 };
  CugNumber number = { 0 };
  CugPortRecord *port;
  const char *name;
  guint8 direction;

  g_variant_get (record, "(&syv)", &name, &direction, &value);
  if (direction > CUG_PORT_DIRECTION_OUTPUT)
    return cug_fail_malformed (self->error, "a port has an unknown direction");

  if (g_variant_is_of_type (value, G_VARIANT_TYPE_UINT32))
    {
      if (!cug_memory_reader_get (self->decoder->memory, g_variant_get_uint32 (value),
                                  CUG_ACCESS_READ, &memory, self->error))
        return FALSE;
    }
  else if (!cug_number_decode (value, &number))
    return cug_fail_malformed (self->error, "a port has a value of an unknown kind");

  port = cug_ports_add (&topology->ports, topology->lifetime.context, name, direction,
                        memory.object != NULL ? CUG_ARG ((CugBuffer *) memory.object) : CUG_ARG (0),
                        self->error);
  if (port == NULL)
    return FALSE;

  if (port->is_number)
    port->value.number = number;
  return TRUE;
}

static gboolean
decode_ports (GraphDecoding *self, CugTopology *topology, GVariant *ports)
{
  if (g_variant_n_children (ports) > CUG_MOST_SAVED_PORTS)
    return cug_fail_malformed (self->error, "a graph has more than %d ports", CUG_MOST_SAVED_PORTS);

  for (gsize i = 0; i < g_variant_n_children (ports); i++)
    {
      g_autoptr (GVariant) port = g_variant_get_child_value (ports, i);

      if (!decode_port (self, topology, port))
        return FALSE;
    }

  return TRUE;
}

static gboolean
decode_marks (GraphDecoding *self, CugTopology *topology, GVariant *marks)
{
  gsize count;
  const guint32 *spans = g_variant_get_fixed_array (marks, &count, sizeof *spans);

  for (gsize i = 0; i < count; i++)
    {
      CugOperand memory;

      if (!cug_memory_reader_get (self->decoder->memory, spans[i], CUG_ACCESS_READ, &memory,
                                  self->error))
        return FALSE;
      if (cug_operand_get_allocation (&memory)->temporary)
        return cug_fail_malformed (self->error, "a temporary is marked as used by other code");

      cug_topology_mark_memory (topology, cug_operand_get_allocation (&memory), memory.address,
                                memory.size, TRUE);
    }

  return TRUE;
}

CugTopology *
cug_graph_record_decode (GVariant *record, CugDecoder *decoder, GError **error)
{
  g_autoptr (GPtrArray) topologies = g_ptr_array_new_with_free_func (unhold_unless_null);
  GraphDecoding self = { .decoder = decoder, .topologies = topologies, .error = error };
  g_autoptr (GVariant) lists = NULL, ports = NULL, marks = NULL;
  CugTopology *topology = NULL;
  gsize n_lists;

  g_variant_get (record, "(&s***)", NULL, &lists, &ports, &marks);
  n_lists = g_variant_n_children (lists);
  if (n_lists == 0 || n_lists > CUG_MAX_NODES + 1)
    return cug_fail_malformed_null (error, "a graph has no list of nodes, or too many");

  for (gsize i = 0; i < n_lists; i++)
    {
      g_autoptr (GVariant) nodes = g_variant_get_child_value (lists, i);

      topology = decode_topology (&self, nodes);
      if (topology == NULL)
        return NULL;
      g_ptr_array_add (topologies, topology);
    }

  if (!decode_ports (&self, topology, ports) || !decode_marks (&self, topology, marks))
    return NULL;

  cug_topology_keep (topology, cug_memory_reader_hold_exposed (decoder->memory));
  return cug_lifetime_hold (topology);
}
