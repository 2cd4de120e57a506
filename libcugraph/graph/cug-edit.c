/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-edit-private.h"

#include "kernel/cug-condition.h"
#include "memory/cug-buffer-private.h"

static gboolean
check_conditional (const CugOperation *self, CugContext *context, GError **error)
{
  const CugOperand *value = &self->operands[CUG_CONDITION_VALUE];

  if (value->address % sizeof (guint32) != 0)
    return cug_fail (error, INVALID_ARGUMENT, "A condition's offset must be a multiple of 4");

  return cug_operand_check_reach (value, context, CUG_REACH_KERNEL, "The condition", error);
}

static void
print_conditional (const CugOperation *self, GString *text)
{
  if (self->operands[CUG_CONDITION_VALUE].lifetime == NULL)
    {
      g_string_append_printf (
          text, "on a handle that starts as %u",
          cug_condition_get_default_value (self->operands[CUG_CONDITION_OBJECT].object));
      return;
    }

  g_string_append (text, "on a value in ");
  cug_operand_print_memory (&self->operands[CUG_CONDITION_VALUE], text);
}

static void
describe_empty (const CugOperation *self, CugContext *context, CugDescription *description)
{
  description->node.type = CU_GRAPH_NODE_TYPE_EMPTY;
}

gboolean
cug_structure_init (CugStructure *self,
                    CugOperationKind kind,
                    CugCondition *condition,
                    GError **error)
{
  static const CugOperationClass classes[] = {
    [CUG_OPERATION_EMPTY] = { CUG_OPERATION_EMPTY, "empty", .describe = describe_empty },
    [CUG_OPERATION_CHILD] = { CUG_OPERATION_CHILD, "child graph" },
    [CUG_OPERATION_IF] = { CUG_OPERATION_IF, "if", check_conditional, .print = print_conditional },
    [CUG_OPERATION_WHILE] = { CUG_OPERATION_WHILE, "while", check_conditional,
                              .print = print_conditional },
    [CUG_OPERATION_SWITCH] = { CUG_OPERATION_SWITCH, "switch", check_conditional,
                               .print = print_conditional },
  };
  CugBuffer *buffer = condition != NULL ? cug_condition_get_buffer (condition) : NULL;

  *self = (CugStructure){ .operands[CUG_CONDITION_OBJECT].object = condition };
  CUG_OPERATION_INIT (self, &classes[kind]);
  return buffer == NULL || cug_buffer_to_operand (buffer, CUG_ACCESS_READ,
                                                  &self->operands[CUG_CONDITION_VALUE], error);
}

static gboolean
check_fits_body (const CugOperation *operation, GError **error)
{
  CugOperationKind kind = operation->klass->kind;

  if (kind == CUG_OPERATION_HOST || kind == CUG_OPERATION_EVENT_RECORD ||
      kind == CUG_OPERATION_EVENT_WAIT)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A conditional's body cannot hold %s nodes: only kernels, copies, fills, "
                     "products, children and conditionals",
                     operation->klass->name);

  CUG_FOR_EACH_OPERAND (operand, operation)
    if (cug_operand_is_memory (operand) &&
        cug_operand_get_allocation (operand)->kind == CUG_MEMORY_KIND_HOST)
      return cug_fail (error, INVALID_ARGUMENT,
                       "A conditional's body cannot copy pageable memory: use pinned memory");

  return TRUE;
}

gboolean
cug_topology_check_operation (CugTopology *self, const CugOperation *operation, GError **error)
{
  g_auto (CugScope) scope = { 0 };

  return cug_scope_enter_quickly (&scope, self->lifetime.context, error) &&
         cug_operation_check (operation, self->lifetime.context, error) &&
         (!self->in_body || check_fits_body (operation, error));
}

gboolean
cug_topology_check_editable (CugTopology *self, GError **error)
{
  if (self->executable != NULL)
    return cug_fail (error, INVALID_ARGUMENT,
                     "An executable's nodes and edges are fixed: edit its definition, and "
                     "instantiate that again");
  if (self->closed)
    return cug_fail (error, CLOSED, "The graph was closed");
  if (self->capturing)
    return cug_fail (error, CAPTURE, "The graph is still being captured: call end() first");
  if (self->frozen || self->plan != NULL)
    return cug_fail_pinned (error, "change the shape of");

  return TRUE;
}

typedef struct
{
  guint depth;
  guint body_depth;
  gboolean in_body;
  GError **error;
} Embedding;

static gboolean
check_embedded (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  const Embedding *embedding = data;

  if (vertex->n_bodies > 0 &&
      embedding->depth + topology->depth - embedding->body_depth >= CUG_MAX_NESTING)
    return cug_fail (embedding->error, INVALID_ARGUMENT,
                     "Graphs cannot be nested more than %d deep", CUG_MAX_NESTING) ||
           cug_vertex_blame (vertex, embedding->error);

  return !embedding->in_body || check_fits_body (vertex->operation, embedding->error) ||
         cug_vertex_blame (vertex, embedding->error);
}

static gboolean
blame_pinning (CugTopology *topology, CugVertex *vertex, gpointer error)
{
  CugOperationKind kind = cug_vertex_get_kind (vertex);

  return (kind != CUG_OPERATION_ALLOC && kind != CUG_OPERATION_FOREIGN) ||
         cug_vertex_blame (vertex, error);
}

CugTopology *
cug_topology_embed (CugTopology *self, CugOperationKind kind, CugTopology *body, GError **error)
{
  Embedding embedding = { self->depth + 1, body->depth,
                          self->in_body || cug_kind_is_conditional (kind), error };

  if (body->lifetime.context->handle != self->lifetime.context->handle)
    return cug_fail_null (error, INVALID_ARGUMENT, "The embedded graph belongs to another device");
  if (embedding.depth > CUG_MAX_NESTING)
    return cug_fail_null (error, INVALID_ARGUMENT, "Graphs cannot be nested more than %d deep",
                          CUG_MAX_NESTING);

  if (body->pinned)
    {
      (void) cug_fail_pinned (error, "embed");
      cug_topology_walk (body, blame_pinning, error);
      return NULL;
    }

  return cug_topology_walk (body, check_embedded, &embedding)
             ? cug_topology_copy (body, CUG_COPY_EMBEDDED, embedding.depth, embedding.in_body)
             : NULL;
}

static gboolean
check_body_count (CugTopology *self, CugOperationKind kind, guint count, GError **error)
{
  if (!cug_kind_is_conditional (kind))
    return TRUE;
  if (count == 0)
    return cug_fail (error, INVALID_ARGUMENT, "A switch needs at least one body");

  return cug_device_require (self->device,
                             kind == CUG_OPERATION_SWITCH || count > 1 ? CUG_FEATURE_BRANCHES
                                                                       : CUG_FEATURE_CONDITIONALS,
                             error);
}

void
cug_topology_connect_all (CugTopology *self, GPtrArray *after, CugVertex *vertex)
{
  guint mark = cug_topology_new_mark (self);

  for (guint i = 0; i < after->len; i++)
    {
      CugVertex *before = after->pdata[i];

      if (before->mark != mark)
        cug_topology_connect (self, before, vertex, NULL);
      before->mark = mark;
    }
}

CugVertex *
cug_topology_add (CugTopology *self,
                  GPtrArray *after,
                  const CugOperation *operation,
                  GPtrArray *bodies,
                  GError **error)
{
  g_autoptr (GPtrArray) copies =
      bodies != NULL ? g_ptr_array_new_with_free_func (cug_lifetime_unhold) : NULL;
  CugOperation *kept;
  CugVertex *vertex;

  if (!cug_topology_check_operation (self, operation, error) ||
      (bodies != NULL && !check_body_count (self, operation->klass->kind, bodies->len, error)))
    return NULL;

  for (guint i = 0; bodies != NULL && i < bodies->len; i++)
    {
      CugTopology *copy =
          cug_topology_embed (self, operation->klass->kind, bodies->pdata[i], error);

      if (copy == NULL)
        return NULL;
      g_ptr_array_add (copies, copy);
    }

  if ((kept = cug_operation_keep (operation, error)) == NULL)
    return NULL;

  vertex = cug_topology_append (self, kept);
  if (copies != NULL)
    {
      vertex->n_bodies = copies->len;
      vertex->bodies = (CugTopology **) g_ptr_array_steal (copies, NULL);
    }

  cug_topology_connect_all (self, after, vertex);
  return vertex;
}

/* One of two searches that run in turn. */
typedef struct
{
  GPtrArray *found;
  guint next;
  guint next_edge;
  guint mark;
  gboolean forwards;
} Search;

/* Follows one more edge. Returns the vertex at its end, or NULL if none is left. */
static CugVertex *
step (Search *search)
{
  for (; search->next < search->found->len; search->next++, search->next_edge = 0)
    {
      CugVertex *vertex = search->found->pdata[search->next];
      const CugEdges *edges = search->forwards ? &vertex->dependents : &vertex->dependencies;

      if (search->next_edge < edges->length)
        return edges->items[search->next_edge++].vertex;
    }

  return NULL;
}

/* Searching from both ends costs what the smaller side does, so that joining up a long chain takes
 * near-linear time in whatever order its edges come. */
static gboolean
has_path (CugTopology *self, CugVertex *from, CugVertex *to)
{
  g_autoptr (GPtrArray) ahead = g_ptr_array_new ();
  g_autoptr (GPtrArray) behind = g_ptr_array_new ();
  Search searches[2] = {
    { ahead, .mark = cug_topology_new_mark (self), .forwards = TRUE },
    { behind, .mark = cug_topology_new_mark (self) },
  };
  CugVertex *vertex;

  g_ptr_array_add (ahead, from);
  g_ptr_array_add (behind, to);
  from->mark = searches[0].mark;
  to->mark = searches[1].mark;

  for (guint turn = 0; (vertex = step (&searches[turn])) != NULL; turn = !turn)
    {
      if (vertex->mark == searches[!turn].mark)
        return TRUE;
      if (vertex->mark != searches[turn].mark)
        g_ptr_array_add (searches[turn].found, vertex);
      vertex->mark = searches[turn].mark;
    }

  return FALSE;
}

gboolean
cug_topology_add_edge (CugTopology *self, CugVertex *before, CugVertex *after, GError **error)
{
  gboolean in_order = self->n_backward_edges == 0 && before->index < after->index;

  if (before == after || (!in_order && has_path (self, after, before)))
    {
      g_autofree char *first = cug_vertex_get_label (before);
      g_autofree char *second = cug_vertex_get_label (after);

      return cug_fail (error, INVALID_ARGUMENT, "An edge from %s to %s would close a cycle", first,
                       second);
    }

  if (!cug_vertex_depends_on (after, before))
    cug_topology_connect (self, before, after, NULL);
  return TRUE;
}
