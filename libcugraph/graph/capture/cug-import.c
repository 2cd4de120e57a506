/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/capture/cug-import-private.h"

#include "graph/capture/cug-allocation-nodes-private.h"
#include "graph/capture/cug-import-operation-private.h"
#include "graph/model/cug-driver-graph-private.h"
#include "graph/model/cug-edit-private.h"
#include "kernel/cug-launch-private.h"
#include "memory/cug-address-book-private.h"

void
cug_importer_init (CugImporter *self, CugTopology *topology, CugDriverGraph *driver_graph)
{
  *self = (CugImporter){
    .topology = topology,
    .driver_graph = driver_graph,
    .vertices = g_hash_table_new (NULL, NULL),
    .functions = g_hash_table_new_full (NULL, NULL, NULL, g_object_unref),
    .kept = g_hash_table_new (NULL, NULL),
  };
}

void
cug_importer_clear (CugImporter *self)
{
  g_clear_pointer (&self->vertices, g_hash_table_unref);
  g_clear_pointer (&self->functions, g_hash_table_unref);
  g_clear_pointer (&self->kept, g_hash_table_unref);
}

static void
drop_anchors (CugTopology *self)
{
  for (guint i = 0; i < self->vertices->len; i++)
    {
      cug_topology_get (self, i)->anchor = NULL;
      cug_topology_get (self, i)->anchor_is_real = FALSE;
    }
}

static void
print_foreign (const CugOperation *self, GString *text)
{
  g_string_append (text, ((const CugForeignOperation *) self)->description);
}

const CugOperationClass cug_foreign_class = {
  .name = "foreign",
  .cure_for_saving = "it is other code's and cannot be read, so do that work outside the graph",
  .print = print_foreign,
};

static CugOperation *
new_foreign_operation (CUgraphNodeType type)
{
  static const char *const descriptions[] = {
    [CU_GRAPH_NODE_TYPE_KERNEL] = "kernel",
    [CU_GRAPH_NODE_TYPE_MEMCPY] = "memcpy",
    [CU_GRAPH_NODE_TYPE_MEMSET] = "memset",
    [CU_GRAPH_NODE_TYPE_GRAPH] = "child graph",
    [CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL] = "semaphore signal",
    [CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT] = "semaphore wait",
    [CU_GRAPH_NODE_TYPE_MEM_FREE] = "free",
    [CU_GRAPH_NODE_TYPE_BATCH_MEM_OP] = "batch of memory operations",
    [CU_GRAPH_NODE_TYPE_CONDITIONAL] = "conditional",
  };
  CugForeignOperation self = {
    .operation = { .klass = &cug_foreign_class, .size = sizeof self },
    .description = "node of an unknown type",
  };

  if ((gsize) type < G_N_ELEMENTS (descriptions) && descriptions[type] != NULL)
    self.description = descriptions[type];

  return cug_operation_copy (&self.operation, NULL);
}

/* A node that cannot be read may use any memory whose address has been handed out. */
static void
keep_handed_out_memory (CugImporter *self)
{
  g_autoptr (GPtrArray) listed = cug_address_book_list (self->topology->lifetime.context->backend);

  for (guint i = 0; i < listed->len; i++)
    if (g_hash_table_add (self->kept, listed->pdata[i]))
      cug_topology_keep (self->topology, cug_lifetime_hold (listed->pdata[i]));
}

static CugTopology *
read_child (CugImporter *self, CUgraphNode node)
{
  const CugDriver *driver = self->topology->lifetime.context->driver;
  g_autoptr (CugTopology) child = cug_topology_new_nested (self->topology, FALSE);
  g_auto (CugImporter) inner = { 0 };
  CUgraph graph;

  cug_importer_init (&inner, child, self->driver_graph);
  cug_topology_keep (child, cug_lifetime_hold (self->driver_graph));
  if (child->depth > CUG_MAX_NESTING ||
      driver->GraphChildGraphNodeGetGraph (node, &graph) != CUDA_SUCCESS)
    return NULL;
  if (!cug_importer_read_all (&inner, graph, NULL) || child->tied)
    return NULL;

  drop_anchors (child);
  return g_steal_pointer (&child);
}

static CugOperation *
read_operation (CugImporter *self, CUgraphNode node, CUgraphNodeType type, CugTopology **child)
{
  const CugImportTarget target = { .topology = self->topology, .functions = self->functions };
  CugStructure structure;

  if (type == CU_GRAPH_NODE_TYPE_EMPTY)
    return cug_operation_copy (cug_structure_get_empty (), NULL);
  if (type != CU_GRAPH_NODE_TYPE_GRAPH)
    return cug_import_operation (&target, node, type);

  *child = read_child (self, node);
  if (*child == NULL)
    return NULL;

  cug_structure_init (&structure, &cug_child_class, NULL, NULL);
  return cug_operation_copy (&structure.operation, NULL);
}

static CugVertex *
read_vertex (CugImporter *self, CUgraphNode node, CUgraphNodeType type)
{
  CugTopology *child = NULL;
  CugOperation *operation = read_operation (self, node, type, &child);
  const CugLaunch *launch;
  CugVertex *vertex;

  if (operation == NULL)
    {
      operation = new_foreign_operation (type);
      keep_handed_out_memory (self);
    }

  vertex = cug_topology_append (self->topology, operation);
  vertex->label = cug_name_acquire (self->label);
  vertex->anchor = node;
  vertex->anchor_is_real = vertex->is_imported = TRUE;
  if (child != NULL)
    {
      vertex->bodies = g_new (CugTopology *, 1);
      vertex->bodies[vertex->n_bodies++] = child;
    }

  launch = cug_operation_as_launch (operation);
  if (launch != NULL)
    vertex->priority = (gint16) launch->inherited.priority;
  if (operation->klass == &cug_foreign_class || operation->klass == &cug_alloc_class)
    self->topology->tied = TRUE;

  self->n_imported++;
  g_hash_table_insert (self->vertices, node, vertex);
  return vertex;
}

/* Reads @node if all its dependencies have been read; else adds the missing ones to @pending. */
static CUresult
try_reading (CugImporter *self, CUgraphNode node, GPtrArray *pending)
{
  const CugDriver *driver = self->topology->lifetime.context->driver;
  g_autofree CUgraphNode *dependencies = NULL;
  g_autofree CUgraphEdgeData *data = NULL;
  guint n_pending = pending->len;
  CUgraphNodeType type;
  CugVertex *vertex;
  size_t count;
  CUresult result = cug_driver_list_dependencies (driver, node, &dependencies, &data, &count);

  for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++)
    if (!g_hash_table_contains (self->vertices, dependencies[i]))
      g_ptr_array_add (pending, dependencies[i]);

  if (result != CUDA_SUCCESS || pending->len > n_pending)
    return result;

  result = driver->GraphNodeGetType (node, &type);
  if (result != CUDA_SUCCESS)
    return result;

  vertex = read_vertex (self, node, type);
  for (size_t i = 0; i < count; i++)
    {
      CugVertex *before = g_hash_table_lookup (self->vertices, dependencies[i]);

      /* Our kernels are not written to let their dependents start early. */
      if (!cug_vertex_depends_on (vertex, before))
        cug_topology_connect (self->topology, before, vertex,
                              before->anchor_is_real ? data[i] : (CUgraphEdgeData){ 0 });
    }

  return CUDA_SUCCESS;
}

CugVertex *
cug_importer_resolve (CugImporter *self, CUgraphNode node, GError **error)
{
  CugVertex *known = g_hash_table_lookup (self->vertices, node);
  g_autoptr (GPtrArray) pending = NULL;

  if (known != NULL)
    return known;

  pending = g_ptr_array_new ();
  g_ptr_array_add (pending, node);
  while (pending->len > 0)
    {
      CUgraphNode last = pending->pdata[pending->len - 1];

      if (g_hash_table_contains (self->vertices, last))
        g_ptr_array_set_size (pending, (int) pending->len - 1);
      else if (!cug_context_check (self->topology->lifetime.context,
                                   try_reading (self, last, pending), "read a captured node",
                                   error))
        return NULL;
    }

  return g_hash_table_lookup (self->vertices, node);
}

gboolean
cug_importer_read_all (CugImporter *self, CUgraph graph, GError **error)
{
  CugContext *context = self->topology->lifetime.context;
  g_autofree CUgraphNode *nodes = NULL;
  size_t count = 0;
  CUresult result = context->driver->GraphGetNodes (graph, NULL, &count);

  nodes = g_new0 (CUgraphNode, count);
  if (result == CUDA_SUCCESS && count > 0)
    result = context->driver->GraphGetNodes (graph, nodes, &count);
  if (!cug_context_check (context, result, "list the captured nodes", error))
    return FALSE;

  for (size_t i = 0; i < count; i++)
    if (cug_importer_resolve (self, nodes[i], error) == NULL)
      return FALSE;

  return TRUE;
}

static gboolean
freeze_bodies (CugTopology *topology, CugVertex *vertex, gpointer unused)
{
  for (guint i = 0; i < vertex->n_bodies; i++)
    vertex->bodies[i]->frozen = TRUE;

  return TRUE;
}

/* Unless the topology is tied to it, the driver graph matters only for what foreign code attached to it. */
void
cug_importer_finish (CugImporter *self)
{
  CugTopology *topology = self->topology;

  if (self->n_imported > 0)
    cug_topology_keep (topology, cug_lifetime_hold (topology->driver_graph));

  if (!topology->tied)
    {
      g_clear_pointer (&topology->driver_graph, cug_lifetime_unhold);
      drop_anchors (topology);
      return;
    }

  for (guint i = 0; i < topology->vertices->len; i++)
    if (cug_topology_get (topology, i)->anchor_is_real)
      cug_vertex_walk (topology, cug_topology_get (topology, i), freeze_bodies, NULL);
}

CugTopology *
cug_topology_new_from_handle (CugDevice *device, CUgraph handle, GError **error)
{
  g_autoptr (CugTopology) self = cug_topology_new (device);
  g_auto (CugImporter) importer = { 0 };
  g_auto (CugScope) scope = { 0 };
  CUresult result;
  CUgraph copy;

  if (!cug_scope_enter (&scope, device->context, error))
    return NULL;

  result = scope.driver->GraphClone (&copy, handle);
  if (result == CUDA_ERROR_NOT_SUPPORTED)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "The driver cannot copy a graph with allocation, conditional or "
                          "device-updatable nodes: capture its work on a builder instead");
  if (!cug_context_check (device->context, result, "copy the graph", error))
    return NULL;

  self->driver_graph = cug_driver_graph_new (device->context, copy, TRUE);
  cug_importer_init (&importer, self, self->driver_graph);
  if (!cug_importer_read_all (&importer, copy, error))
    return NULL;

  cug_importer_finish (&importer);
  return g_steal_pointer (&self);
}
