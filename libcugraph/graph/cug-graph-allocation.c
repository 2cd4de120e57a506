/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-edit-private.h"
#include "graph/cug-source-private.h"
#include "memory/cug-address-book-private.h"
#include "memory/cug-buffer-private.h"

/* Memory that exists only from a graph's allocation node to its free node. */

typedef struct
{
  CugAllocation allocation;
  CugSource *source; /* NULL if foreign code owns it */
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

CugOperation *
cug_memory_node_operation_new (CugOperationKind kind, const CugOperand *buffer, GError **error)
{
  static const CugOperationClass alloc_class = { CUG_OPERATION_ALLOC, "alloc",
                                                 .print = print_memory_node };
  static const CugOperationClass free_class = { CUG_OPERATION_FREE, "free",
                                                .print = print_memory_node };
  struct
  {
    CugOperation operation;
    CugOperand operands[1];
  } self = { .operands = { *buffer } };

  CUG_OPERATION_INIT (&self, kind == CUG_OPERATION_ALLOC ? &alloc_class : &free_class);
  return cug_operation_copy (&self.operation, error);
}

static CugVertex *
append_anchored (CugTopology *self, GPtrArray *after, CugOperation *operation, CUgraphNode anchor)
{
  CugVertex *vertex = cug_topology_append (self, operation);

  cug_topology_connect_all (self, after, vertex);
  vertex->anchor = anchor;
  vertex->anchor_is_real = self->pinned = TRUE;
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
  CUgraphNodeParams parameters = { CU_GRAPH_NODE_TYPE_MEM_ALLOC };
  g_autoptr (GPtrArray) anchors = cug_topology_find_anchors (self, after);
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

  parameters.alloc.poolProps =
      (CUmemPoolProps){ CU_MEM_ALLOCATION_TYPE_PINNED,
                        .location = { CU_MEM_LOCATION_TYPE_DEVICE, context->device } };
  parameters.alloc.bytesize = MAX (size, 1);
  if (!cug_device_require (self->device, CUG_FEATURE_DEVICE_POOLS, error) ||
      !cug_scope_enter (&scope, context, error) ||
      (anchor = cug_topology_add_anchor (self, anchors, &parameters, error)) == NULL)
    return NULL;

  allocation = new_allocation (context, parameters.alloc.dptr, size);
  allocation->source = self->source;
  allocation->anchor = anchor;
  allocation->capture = capture;
  allocation->index = self->vertices->len;
  allocation->closed = closed;
  cug_lifetime_keep (allocation, cug_lifetime_hold (self->source));

  buffer = cug_buffer_new (self->device, allocation);
  cug_buffer_to_operand (buffer, CUG_ACCESS_WRITE, &operand, NULL);
  return append_anchored (
      self, after, cug_memory_node_operation_new (CUG_OPERATION_ALLOC, &operand, NULL), anchor);
}

CugVertex *
cug_topology_add_free (CugTopology *self,
                       GPtrArray *after,
                       const CugOperand *buffer,
                       GError **error)
{
  GraphAllocation *allocation = (GraphAllocation *) buffer->lifetime;
  CUgraphNodeParams parameters = { CU_GRAPH_NODE_TYPE_MEM_FREE };
  g_autoptr (GPtrArray) anchors = cug_topology_find_anchors (self, after);
  g_autoptr (CugOperation) operation = NULL;
  g_auto (CugScope) scope = { 0 };
  CUgraphNode anchor;

  if (buffer->lifetime->klass != &graph_allocation_class.lifetime || self->source == NULL ||
      allocation->source != self->source || ((CugBuffer *) buffer->object)->root != NULL)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "A free node takes the whole buffer of an alloc node of the same graph");
  if (allocation->allocation.transient)
    return cug_fail_null (error, INVALID_ARGUMENT, "The graph already frees that buffer");

  if (!g_ptr_array_find (anchors, allocation->anchor, NULL))
    g_ptr_array_add (anchors, allocation->anchor);
  parameters.free.dptr = buffer->address;
  if (!cug_scope_enter (&scope, self->lifetime.context, error) ||
      (operation = cug_memory_node_operation_new (CUG_OPERATION_FREE, buffer, error)) == NULL ||
      (anchor = cug_topology_add_anchor (self, anchors, &parameters, error)) == NULL)
    return NULL;

  allocation->allocation.transient = TRUE;
  return append_anchored (self, after, g_steal_pointer (&operation), anchor);
}

void
cug_topology_wake_allocations (CugTopology *self)
{
  for (guint i = 0; i < self->vertices->len; i++)
    {
      const CugVertex *vertex = cug_topology_get (self, i);
      GraphAllocation *allocation =
          cug_vertex_get_kind (vertex) == CUG_OPERATION_ALLOC
              ? (GraphAllocation *) vertex->operation->operands[0].lifetime
              : NULL;

      if (allocation != NULL && allocation->source != NULL && !allocation->allocation.transient)
        g_atomic_int_set (&allocation->allocation.dormant, FALSE);
    }
}

/* The outermost vertices that have to do with one allocation, in the order that they can run. */
typedef struct
{
  CugVertex *alloc;
  CugVertex *free;
  GPtrArray *users;
} Span;

typedef struct
{
  GHashTable *spans;
  CugVertex *outermost;
} Survey;

static void
free_span (gpointer data)
{
  g_ptr_array_unref (((Span *) data)->users);
  g_free (data);
}

static gboolean
note_uses (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  const Survey *survey = data;
  CugOperationKind kind = cug_vertex_get_kind (vertex);

  /* Foreign nodes are matched by address, and the driver reuses those within a graph. */
  if (vertex->anchor_is_real && !vertex->edited && kind != CUG_OPERATION_ALLOC &&
      kind != CUG_OPERATION_FREE)
    return TRUE;

  CUG_FOR_EACH_OPERAND (operand, vertex->operation)
    {
      CugAllocation *base = cug_operand_is_memory (operand) && operand->object != NULL
                                ? cug_operand_get_allocation (operand)->base
                                : NULL;
      Span *span;

      if (base == NULL || !g_atomic_int_get (&base->dormant))
        continue;

      if ((span = g_hash_table_lookup (survey->spans, base)) == NULL)
        {
          span = g_new0 (Span, 1);
          span->users = g_ptr_array_new ();
          g_hash_table_insert (survey->spans, base, span);
        }

      span->alloc = kind == CUG_OPERATION_ALLOC ? vertex : span->alloc;
      span->free = kind == CUG_OPERATION_FREE ? vertex : span->free;
      g_ptr_array_add (span->users, survey->outermost);
    }

  return TRUE;
}

/* Returns a user that no path from @start reaches. Only ranks between the users' are searched. */
static CugVertex *
find_unordered (CugTopology *self, const Span *span, CugVertex *start, const guint *ranks)
{
  guint lowest = ranks[((CugVertex *) span->users->pdata[0])->index],
        highest = ranks[((CugVertex *) span->users->pdata[span->users->len - 1])->index];
  g_autoptr (GPtrArray) found = g_ptr_array_new ();
  guint mark = start->mark = cug_topology_new_mark (self);

  g_ptr_array_add (found, start);
  for (guint i = 0; i < found->len; i++)
    {
      const CugVertex *vertex = found->pdata[i];
      const CugEdges *edges = start == span->alloc ? &vertex->dependents : &vertex->dependencies;

      for (guint j = 0; j < edges->length; j++)
        {
          CugVertex *next = edges->items[j].vertex;

          if (next->mark != mark && ranks[next->index] >= lowest && ranks[next->index] <= highest)
            g_ptr_array_add (found, next);
          next->mark = mark;
        }
    }

  for (guint i = 0; i < span->users->len; i++)
    if (((CugVertex *) span->users->pdata[i])->mark != mark)
      return span->users->pdata[i];

  return NULL;
}

static gboolean
check_span (CugTopology *self, const Span *span, const guint *ranks, GError **error)
{
  CugVertex *culprit;

  if (span->alloc == NULL)
    return cug_fail (error, INVALID_ARGUMENT,
                     "It uses a buffer that exists only within another graph") ||
           cug_vertex_blame (span->users->pdata[0], error);
  if ((culprit = find_unordered (self, span, span->alloc, ranks)) != NULL)
    return cug_fail (error, INVALID_ARGUMENT,
                     "It could run before alloc node %u, whose buffer it uses: add an edge",
                     span->alloc->index) ||
           cug_vertex_blame (culprit, error);
  if (span->free != NULL && (culprit = find_unordered (self, span, span->free, ranks)) != NULL)
    return cug_fail (error, INVALID_ARGUMENT,
                     "It could run after free node %u, whose buffer it uses: add an edge",
                     span->free->index) ||
           cug_vertex_blame (culprit, error);

  return TRUE;
}

/* A free node that came after a copy changes what that copy can reach. */
static gboolean
check_again (CugTopology *topology, CugVertex *vertex, gpointer error)
{
  return vertex->anchor_is_real || cug_vertex_get_kind (vertex) != CUG_OPERATION_COPY ||
         cug_operation_check (vertex->operation, topology->lifetime.context, error) ||
         cug_vertex_blame (vertex, error);
}

gboolean
cug_topology_check_allocations (CugTopology *self, GError **error)
{
  g_autoptr (GHashTable) spans = g_hash_table_new_full (NULL, NULL, NULL, free_span);
  g_autoptr (GPtrArray) order = cug_topology_sort (self);
  g_autofree guint *ranks = g_new (guint, self->vertices->len);
  GHashTableIter iter;
  gpointer span;

  for (guint i = 0; i < order->len; i++)
    {
      CugVertex *vertex = order->pdata[i];

      ranks[vertex->index] = i;
      cug_vertex_walk (self, vertex, note_uses, &(Survey){ spans, vertex });
    }

  g_hash_table_iter_init (&iter, spans);
  while (g_hash_table_iter_next (&iter, NULL, &span))
    if (!check_span (self, span, ranks, error))
      return FALSE;

  return g_hash_table_size (spans) == 0 || cug_topology_walk (self, check_again, error);
}
