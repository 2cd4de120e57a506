/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-graph-encoding-private.h"

G_STATIC_ASSERT (CUG_NUMBER_SIGNED == 0 && CUG_NUMBER_UNSIGNED == 1 && CUG_NUMBER_REAL == 2);

typedef struct
{
  CugEncoder *encoder;
  GVariantBuilder topologies; /* each body before the one that has it */
  guint32 n_topologies;
  GVariantBuilder marks;
  GError **error;
} GraphEncoding;

static gboolean encode_topology (GraphEncoding *self, const CugTopology *topology);

static GVariant *
encode_operation (GraphEncoding *self, const CugVertex *vertex)
{
  const CugOperationClass *klass = vertex->operation->klass;
  const CugCodec *codec = cug_codec_lookup (klass->name);

  if (codec == NULL)
    return cug_fail_null (self->error, NOT_SUPPORTED, "No file can hold such a node: %s",
                          klass->cure_for_saving != NULL ? klass->cure_for_saving
                                                         : "do that work outside the graph");

  self->encoder->vertex = vertex;
  return codec->encode (vertex->operation, self->encoder, self->error);
}

/* @numbers has each vertex's place in the file, where removed ones leave no gap. */
static GVariant *
encode_edges (const CugVertex *vertex, const guint32 *numbers)
{
  GVariantBuilder edges = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("a" CUG_EDGE_TYPE));

  for (guint i = 0; i < vertex->dependencies.length; i++)
    {
      const CugEdge *edge = &vertex->dependencies.items[i];

      g_variant_builder_add (&edges, CUG_EDGE_TYPE, numbers[edge->vertex->index], edge->data.type,
                             edge->data.from_port, edge->data.to_port);
    }

  return g_variant_builder_end (&edges);
}

static GVariant *
encode_vertex (GraphEncoding *self, const CugVertex *vertex, const guint32 *numbers)
{
  g_auto (GVariantBuilder) bodies = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("au"));
  GVariant *operation;

  for (guint i = 0; i < vertex->n_bodies; i++)
    {
      if (!encode_topology (self, vertex->bodies[i]))
        return NULL;
      g_variant_builder_add (&bodies, "u", self->n_topologies - 1);
    }

  operation = encode_operation (self, vertex);
  if (operation == NULL)
    {
      cug_vertex_blame (vertex, self->error);
      return NULL;
    }

  return g_variant_new ("(svmsmsbn**)", vertex->operation->klass->name, operation, vertex->name,
                        vertex->label, vertex->enabled != 0, vertex->priority,
                        encode_edges (vertex, numbers), g_variant_builder_end (&bodies));
}

static gboolean
encode_topology (GraphEncoding *self, const CugTopology *topology)
{
  g_auto (GVariantBuilder) nodes = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("a" CUG_NODE_TYPE));
  g_autofree guint32 *numbers = g_new (guint32, topology->vertices->len);

  for (guint i = 0, count = 0; i < topology->vertices->len; i++)
    {
      numbers[i] = count;
      if (cug_topology_get (topology, i) != NULL)
        count++;
    }

  for (guint i = 0; i < topology->vertices->len; i++)
    {
      const CugVertex *vertex = cug_topology_get (topology, i);
      GVariant *node;

      if (vertex == NULL)
        continue;

      node = encode_vertex (self, vertex, numbers);
      if (node == NULL)
        return FALSE;
      g_variant_builder_add_value (&nodes, node);
    }

  g_variant_builder_add_value (&self->topologies, g_variant_builder_end (&nodes));
  self->n_topologies++;
  return TRUE;
}

/* A port has the layout of its first value, whatever it has been given since. */
static GVariant *
encode_port_value (GraphEncoding *self, const CugPortRecord *port)
{
  const CugNumber *number = &port->value.number;
  CugOperand memory = port->value.memory;
  g_autoptr (CugStridedView) view = NULL;
  guint32 span;

  if (port->is_number)
    return g_variant_new (CUG_NUMBER_TYPE, number->form, number->own_type, number->as_unsigned);

  if (port->data_type != CUG_DATA_TYPE_NONE)
    {
      g_autoptr (CugBuffer) buffer = cug_port_record_make_buffer (&memory, self->error);

      if (buffer == NULL)
        return NULL;

      memory.object = buffer;
      view = cug_port_record_make_view (port, &memory, self->error);
      if (view == NULL)
        return NULL;
    }

  memory.object = view;
  if (!cug_memory_writer_add (self->encoder->memory, &memory, &span, self->error))
    return NULL;

  return g_variant_new_uint32 (span);
}

static gboolean
check_port_apart (const CugPorts *ports, guint index, GError **error)
{
  const CugPortRecord *port = cug_ports_get (ports, index);

  for (guint i = 0; i < index; i++)
    if (cug_port_record_overlaps (cug_ports_get (ports, i), port->value.memory.address, port->size))
      return cug_fail (error, NOT_SUPPORTED,
                       "Ports “%s” and “%s” have been given the same bytes: give each its own",
                       cug_ports_get (ports, i)->name, port->name);

  return TRUE;
}

static gboolean
encode_ports (GraphEncoding *self, const CugPorts *ports, GVariantBuilder *list)
{
  if (cug_ports_count (ports) > CUG_MOST_SAVED_PORTS)
    return cug_fail (self->error, NOT_SUPPORTED, "A file holds at most %d ports of a graph",
                     CUG_MOST_SAVED_PORTS);

  for (guint i = 0; i < cug_ports_count (ports); i++)
    {
      const CugPortRecord *port = cug_ports_get (ports, i);
      GVariant *value;

      if (!check_port_apart (ports, i, self->error))
        return FALSE;

      value = encode_port_value (self, port);
      if (value == NULL)
        return cug_port_record_blame (port, self->error);
      g_variant_builder_add (list, CUG_PORT_TYPE, port->name, port->direction, value);
    }

  return TRUE;
}

/* Returns TRUE on failure, which ends the search. */
static gboolean
encode_mark (const CugMarkedMemory *marked, gpointer data)
{
  CugOperand operand = cug_marked_memory_to_operand (marked);
  GraphEncoding *self = data;
  guint32 span;

  if (!marked->is_used)
    return FALSE;
  if (!cug_memory_writer_add (self->encoder->memory, &operand, &span, self->error))
    return TRUE;

  g_variant_builder_add (&self->marks, "u", span);
  return FALSE;
}

static void
clear_encoding (GraphEncoding *self)
{
  g_variant_builder_clear (&self->topologies);
  g_variant_builder_clear (&self->marks);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GraphEncoding, clear_encoding)

GVariant *
cug_graph_record_encode (const char *name,
                         CugTopology *topology,
                         CugEncoder *encoder,
                         GError **error)
{
  g_auto (GVariantBuilder) ports = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("a" CUG_PORT_TYPE));
  g_auto (GraphEncoding) self = {
    .encoder = encoder,
    .topologies = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("aa" CUG_NODE_TYPE)),
    .marks = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("au")),
    .error = error,
  };

  if (!encode_topology (&self, topology))
    return NULL;
  if (topology->tied)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "It has a kernel that the device can update, which no file can hold: "
                          "launch that one plainly");
  if (!encode_ports (&self, topology->ports, &ports) ||
      cug_topology_find_marked (topology, encode_mark, &self))
    return NULL;

  return g_variant_new ("(s***)", name, g_variant_builder_end (&self.topologies),
                        g_variant_builder_end (&ports), g_variant_builder_end (&self.marks));
}
