/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/capture/cug-allocation-nodes-private.h"

#include "graph/model/cug-driver-graph-private.h"
#include "graph/model/cug-edit-private.h"
#include "memory/cug-address-book-private.h"
#include "memory/cug-buffer-private.h"

typedef struct
{
  CugAllocation allocation;
  CugDriverGraph *driver_graph; /* NULL if foreign code owns it */
  CUgraphNode anchor;

  guint64 capture;
  guint index;
  CugGraphBufferClosed closed;
} GraphAllocation;

static void
free_allocation (CugAllocation *allocation)
{
  CugContext *context = allocation->lifetime.context;
  g_auto (CugScope) scope = { 0 };

  if (!g_atomic_int_get (&allocation->dormant))
    {
      cug_scope_enter_anyway (&scope, context);
      scope.driver->MemFreeAsync (allocation->address, context->service);
    }
}

static void
close_allocation (CugAllocation *allocation)
{
  GraphAllocation *self = (GraphAllocation *) allocation;

  if (self->closed != NULL && !allocation->transient)
    self->closed (allocation->lifetime.context, self->capture, self->index);
}

static const CugAllocationClass graph_allocation_class =
    CUG_ALLOCATION_CLASS (.free = free_allocation, .closed = close_allocation);

static GraphAllocation *
new_allocation (CugContext *context, guint64 address, guint64 size)
{
  GraphAllocation *self = cug_allocation_new (&graph_allocation_class, sizeof *self, context,
                                              CUG_MEMORY_KIND_DEVICE, address, size);

  self->allocation.pooled = TRUE;
  self->allocation.dormant = TRUE;
  return self;
}

CugBuffer *
cug_graph_buffer_new_foreign (CugDevice *device, guint64 address, guint64 size)
{
  GraphAllocation *self = new_allocation (device->context, address, size);

  self->allocation.transient = TRUE;
  cug_address_book_add (&self->allocation);
  return cug_buffer_new (device, self);
}

static void
print_memory_node (const CugOperation *self, GString *text)
{
  g_string_append_printf (text, "%" G_GUINT64_FORMAT " bytes", self->operands[0].size);
}

const CugOperationClass cug_alloc_class = {
  .name = "alloc",
  .cure_for_saving = "use a temporary, from add_temporary() or a TemporaryMemoryResource",
  .flags = CUG_OPERATION_TRANSPARENT,
  .colour = "#e6d9f2",
  .print = print_memory_node,
};

const CugOperationClass cug_free_class = {
  .name = "free",
  .cure_for_saving = "use a temporary, which needs no freeing",
  .flags = CUG_OPERATION_TRANSPARENT,
  .colour = "#e6d9f2",
  .print = print_memory_node,
};

CugOperation *
cug_allocation_operation_new (const CugOperationClass *klass,
                              const CugOperand *buffer,
                              GError **error)
{
  struct
  {
    CugOperation operation;
    CugOperand operands[1];
  } self = { .operands = { *buffer } };

  CUG_OPERATION_INIT (&self, klass);
  return cug_operation_copy (&self.operation, error);
}

static CugVertex *
append_anchored (CugTopology *self, GPtrArray *after, CugOperation *operation, CUgraphNode anchor)
{
  CugVertex *vertex = cug_topology_append (self, operation);

  cug_topology_connect_all (self, after, vertex);
  vertex->anchor = anchor;
  vertex->anchor_is_real = self->tied = TRUE;
  return vertex;
}

CugVertex *
cug_topology_add_alloc (CugTopology *self,
                        GPtrArray *after,
                        guint64 size,
                        guint64 capture,
                        CugGraphBufferClosed closed,
                        GError **error)
{
  CugContext *context = self->lifetime.context;
  CUgraphNodeParams parameters = { .type = CU_GRAPH_NODE_TYPE_MEM_ALLOC };
  g_autoptr (GPtrArray) anchors =
      cug_topology_find_anchors (self, (CugVertex **) after->pdata, after->len);
  g_autoptr (CugBuffer) buffer = NULL;
  g_auto (CugScope) scope = { 0 };
  GraphAllocation *allocation;
  CUgraphNode anchor;
  CugOperand operand;

  if (self->depth > 0)
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "A body or child cannot hold an alloc node: allocate in the outermost graph");
  if (size > self->device->total_memory)
    return cug_fail_null (error, OUT_OF_MEMORY,
                          "The device does not have %" G_GUINT64_FORMAT " bytes of memory", size);

  if (!cug_topology_check_room (self, 1, error))
    return NULL;
  if (!cug_device_require (self->device, CUG_FEATURE_DEVICE_POOLS, error))
    return NULL;
  if (!cug_scope_enter (&scope, context, error))
    return NULL;

  parameters.alloc.bytesize = MAX (size, 1);
  parameters.alloc.poolProps = (CUmemPoolProps){
    .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
    .location = { .type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context->device },
  };
  anchor = cug_topology_add_anchor (self, anchors, &parameters, error);
  if (anchor == NULL)
    return NULL;

  allocation = new_allocation (context, parameters.alloc.dptr, size);
  allocation->driver_graph = self->driver_graph;
  allocation->anchor = anchor;
  allocation->capture = capture;
  allocation->index = self->vertices->len;
  allocation->closed = closed;
  cug_lifetime_keep (allocation, cug_lifetime_hold (self->driver_graph));

  buffer = cug_buffer_new (self->device, allocation);
  cug_buffer_to_operand (buffer, CUG_ACCESS_WRITE, &operand, NULL);
  return append_anchored (self, after,
                          cug_allocation_operation_new (&cug_alloc_class, &operand, NULL), anchor);
}

CugVertex *
cug_topology_add_free (CugTopology *self,
                       GPtrArray *after,
                       const CugOperand *buffer,
                       GError **error)
{
  GraphAllocation *allocation = (GraphAllocation *) buffer->lifetime;
  CUgraphNodeParams parameters = { .type = CU_GRAPH_NODE_TYPE_MEM_FREE };
  g_autoptr (GPtrArray) anchors =
      cug_topology_find_anchors (self, (CugVertex **) after->pdata, after->len);
  g_autoptr (CugOperation) operation = NULL;
  g_auto (CugScope) scope = { 0 };
  CUgraphNode anchor;

  if (buffer->lifetime->klass != &graph_allocation_class.lifetime || self->driver_graph == NULL ||
      allocation->driver_graph != self->driver_graph ||
      ((CugBuffer *) buffer->object)->root != NULL)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "A free node takes the whole buffer of an alloc node of the same graph");
  if (allocation->allocation.transient)
    return cug_fail_null (error, INVALID_ARGUMENT, "The graph already frees that buffer");

  if (!g_ptr_array_find (anchors, allocation->anchor, NULL))
    g_ptr_array_add (anchors, allocation->anchor);
  parameters.free.dptr = buffer->address;
  if (!cug_topology_check_room (self, 1, error))
    return NULL;
  if (!cug_scope_enter (&scope, self->lifetime.context, error))
    return NULL;

  operation = cug_allocation_operation_new (&cug_free_class, buffer, error);
  if (operation == NULL)
    return NULL;

  anchor = cug_topology_add_anchor (self, anchors, &parameters, error);
  if (anchor == NULL)
    return NULL;

  allocation->allocation.transient = TRUE;
  return append_anchored (self, after, g_steal_pointer (&operation), anchor);
}

void
cug_topology_wake_allocations (CugTopology *self)
{
  for (guint i = 0; i < self->vertices->len; i++)
    {
      const CugOperation *operation = cug_topology_get (self, i)->operation;
      GraphAllocation *allocation;

      if (operation->klass != &cug_alloc_class)
        continue;

      allocation = (GraphAllocation *) operation->operands[0].lifetime;
      if (allocation->driver_graph != NULL && !allocation->allocation.transient)
        g_atomic_int_set (&allocation->allocation.dormant, FALSE);
    }
}
