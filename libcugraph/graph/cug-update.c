/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-edit-private.h"
#include "graph/cug-executable-private.h"
#include "kernel/cug-condition.h"
#include "memory/cug-allocation-private.h"

/* Applying changes to an executable: in place if the driver can, else by a rebuild, else not at all. */

typedef enum
{
  APPLIED,
  REFUSED,  /* a rebuild would apply it */
  RESHAPED, /* the same, but only since a node with no bytes has no stand-in: no flag is needed */
  FAILED,
} Outcome;

static void
clear_change (gpointer data)
{
  cug_operation_unref (((CugChange *) data)->operation);
}

GArray *
cug_changes_new (void)
{
  GArray *changes = g_array_new (FALSE, FALSE, sizeof (CugChange));

  g_array_set_clear_func (changes, clear_change);
  return changes;
}

static CugCondition *
get_handle_condition (const CugOperation *operation)
{
  return cug_kind_is_conditional (operation->klass->kind) &&
                 operation->operands[CUG_CONDITION_VALUE].lifetime == NULL
             ? operation->operands[CUG_CONDITION_OBJECT].object
             : NULL;
}

/* A node's handle stays, and stands for its new condition from now on. */
static void
rename_handle (const CugChange *change)
{
  CugCondition *old = get_handle_condition (change->vertex->operation),
               *fresh = get_handle_condition (change->operation);
  CugPlacement *placement;

  if (old == NULL || fresh == NULL || change->topology->placements == NULL)
    return;

  placement = &change->topology->placements[change->vertex->index];
  for (CugTopology *scope = change->topology; scope != NULL && scope->conditions != NULL;
       scope = cug_topology_get_condition_parent (scope))
    {
      if (g_hash_table_lookup (scope->conditions, old) == placement)
        g_hash_table_remove (scope->conditions, old);
      if (scope == change->topology || !g_hash_table_contains (scope->conditions, fresh))
        g_hash_table_insert (scope->conditions, fresh, placement);
    }
}

/* Exchanges the states of the vertices with those in the changes. */
static void
swap (CugExecutable *self, CugChange *changes, gsize n_changes)
{
  for (CugChange *change = changes; change < changes + n_changes; change++)
    {
      CugChange present = { change->topology, change->vertex, change->vertex->operation,
                            change->vertex->enabled };

      if (!self->root->pinned)
        rename_handle (change);
      change->vertex->operation = change->operation;
      change->vertex->enabled = change->enabled;
      cug_topology_touch (change->topology, change->vertex);
      *change = present;
    }
}

static Outcome
refuse (GError **error, const char *reason)
{
  g_set_error_literal (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_UPDATE_REFUSED, reason);
  return REFUSED;
}

/* The driver does not say why. Its usual reason is an operand from another class of memory. */
static Outcome
explain (const CugOperation *old, const CugOperation *fresh, GError **error)
{
  for (guint i = 0;
       fresh->klass->kind != CUG_OPERATION_KERNEL && i < MIN (old->n_operands, fresh->n_operands);
       i++)
    {
      g_autoptr (GString) from = g_string_new (NULL);
      g_autoptr (GString) to = g_string_new (NULL);

      if (!cug_operand_is_memory (&old->operands[i]) ||
          !cug_operand_is_memory (&fresh->operands[i]))
        continue;

      cug_operand_print_memory (&old->operands[i], from);
      cug_operand_print_memory (&fresh->operands[i], to);
      if (!g_string_equal (from, to))
        {
          (void) cug_fail (error, UPDATE_REFUSED,
                           "The driver cannot replace its %s, %s memory, with %s memory",
                           fresh->operands[i].access == CUG_ACCESS_READ ? "source" : "destination",
                           from->str, to->str);
          return REFUSED;
        }
    }

  return refuse (error, "The driver cannot make this change in place");
}

static Outcome
judge (CugExecutable *self, CUresult result, const CugChange *old, GError **error)
{
  if (G_LIKELY (result == CUDA_SUCCESS))
    return APPLIED;
  if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_NOT_SUPPORTED ||
      result == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE)
    return explain (old->operation, old->vertex->operation, error);

  cug_context_fail (self->lifetime.context, result, "update the node", error);
  return FAILED;
}

static Outcome
place_conditional (CugExecutable *self,
                   const CugChange *old,
                   CugPlacement *placement,
                   GError **error)
{
  CugCondition *before = get_handle_condition (old->operation),
               *now = get_handle_condition (old->vertex->operation);
  CUresult result = CUDA_SUCCESS;
  CugDescription description;

  if (placement->running != cug_vertex_is_enabled (old->topology, old->vertex))
    return refuse (error, "The driver cannot enable or disable a conditional");
  if (before != now &&
      (before == NULL || now == NULL || self->root->pinned ||
       cug_condition_get_default_value (before) != cug_condition_get_default_value (now)))
    return refuse (error, "The driver cannot change a condition's kind or default value");

  cug_describe_setter (old->topology, old->vertex, &description);
  for (guint i = 0; i < G_N_ELEMENTS (placement->setters) && result == CUDA_SUCCESS; i++)
    if (placement->setters[i] != NULL)
      result = self->lifetime.context->driver->GraphExecNodeSetParams (
          self->instance->exec, placement->setters[i], &description.node);

  return judge (self, result, old, error);
}

/* Compares with how the old operation was placed, where the driver could not. */
static Outcome
compare (CugExecutable *self,
         const CugChange *old,
         const CugDescription *now,
         const CugPlacement *placement,
         GError **error)
{
  CugDescription before;

  memset (&before, 0, G_STRUCT_OFFSET (CugDescription, parameters));
  if (old->operation->klass->describe != NULL)
    old->operation->klass->describe (old->operation, self->lifetime.context, &before);

  if (now->node.type != placement->type && (now->idle || before.idle))
    {
      refuse (error, "The driver has no node for an empty buffer");
      return RESHAPED;
    }

  if (now->node.type != placement->type)
    return refuse (error, now->node.type == CU_GRAPH_NODE_TYPE_EMPTY ||
                                  placement->type == CU_GRAPH_NODE_TYPE_EMPTY
                              ? "The driver cannot enable or disable this type of node"
                              : "Its new width or layout needs another type of driver node");
  if (memcmp (&before.attributes, &now->attributes,
              G_STRUCT_OFFSET (CugKernelAttributes, source)) != 0)
    return refuse (error, "The driver cannot change a kernel's cluster size, its cooperative flag, "
                          "or the attributes that other code gave it");

  return APPLIED;
}

/* Brings the driver in line with the vertex, whose earlier state is in @old. */
static Outcome
place (CugExecutable *self, const CugChange *old, GError **error)
{
  const CugDriver *driver = self->lifetime.context->driver;
  CugOperationKind kind = cug_vertex_get_kind (old->vertex);
  CUresult result = CUDA_SUCCESS;
  g_auto (CugLowering) lowering;
  CugPlacement *placement;
  Outcome outcome;

  lowering.patched = NULL;
  lowering.context = NULL;

  /* The body of a disabled conditional is not in the driver, and a pinned foreign child is its own. */
  if (old->topology->placements == NULL)
    return cug_vertex_is_enabled (old->topology->parent, old->topology->owner)
               ? refuse (error, "The driver does not have this node")
               : APPLIED;

  placement = &old->topology->placements[old->vertex->index];
  if (kind == CUG_OPERATION_ALLOC || kind == CUG_OPERATION_FREE || kind == CUG_OPERATION_FOREIGN ||
      (kind == CUG_OPERATION_CHILD && placement->node != NULL))
    return refuse (error, "The driver cannot change this type of node");
  if (kind == CUG_OPERATION_CHILD)
    return APPLIED;
  if (cug_kind_is_conditional (kind))
    return place_conditional (self, old, placement, error);

  if (!cug_lower (&lowering, old->topology, old->vertex, error))
    return FAILED;
  if (placement->overlaps && !lowering.overlaps)
    return refuse (
        error,
        "Its launch overlaps its neighbours', so it can only become another kernel that does");
  if ((outcome = compare (self, old, &lowering.description, placement, error)) != APPLIED)
    return outcome;

  /* The driver takes no parameters for a pitched copy, not even its own, but can disable it. */
  if (placement->type != CU_GRAPH_NODE_TYPE_EMPTY &&
      (placement->type != CU_GRAPH_NODE_TYPE_MEMCPY || old->operation != old->vertex->operation))
    result = driver->GraphExecNodeSetParams (self->instance->exec, placement->node,
                                             &lowering.description.node);
  if (result == CUDA_SUCCESS && lowering.running != placement->running &&
      cug_node_type_can_be_disabled (placement->type))
    result = driver->GraphNodeSetEnabled (self->instance->exec, placement->node, lowering.running);
  if (result == CUDA_SUCCESS)
    placement->running = lowering.running;

  return judge (self, result, old, error);
}

static gboolean
touches_the_same (const CugOperation *a, const CugOperation *b)
{
  if (a->n_operands != b->n_operands || cug_operation_is_opaque (a) != cug_operation_is_opaque (b))
    return FALSE;

  for (guint i = 0; i < a->n_operands; i++)
    {
      const CugOperand *first = &a->operands[i], *second = &b->operands[i];

      if (first->access != second->access ||
          (first->access != CUG_ACCESS_NONE &&
           (first->address != second->address || first->size != second->size)))
        return FALSE;
    }

  return TRUE;
}

static gboolean
has_edge (const CugEdges *edges, const CugVertex *vertex)
{
  for (guint i = 0; i < edges->length; i++)
    if (edges->items[i].vertex == vertex)
      return TRUE;

  return FALSE;
}

/* Returns a vertex that now needs an edge which the executable lacks. */
static CugVertex *
find_unscheduled (CugTopology *topology)
{
  CugEdges *needed = cug_topology_infer_schedule (topology);
  CugVertex *found = NULL;

  for (guint i = 0; i < topology->vertices->len && found == NULL; i++)
    for (guint j = 0; j < needed[i].length && found == NULL; j++)
      if (!has_edge (&topology->schedule[i], needed[i].items[j].vertex))
        found = cug_topology_get (topology, i);

  cug_schedule_free (needed, topology->vertices->len);
  return found;
}

static Outcome
check_schedule (CugExecutable *self, const CugChange *olds, gsize n_changes, GError **error)
{
  g_autoptr (GPtrArray) topologies = NULL;
  gboolean same = TRUE;

  for (gsize i = 0; self->root->schedule != NULL && i < n_changes && same; i++)
    same = touches_the_same (olds[i].operation, olds[i].vertex->operation);
  if (same)
    return APPLIED;

  topologies = cug_snapshot_list_topologies (self->root);
  for (guint i = 0; i < topologies->len; i++)
    {
      CugVertex *vertex = find_unscheduled (topologies->pdata[i]);

      if (vertex != NULL)
        {
          refuse (error,
                  "Its memory now overlaps another node's, so the inferred edges would change");
          cug_vertex_blame (vertex, error);
          return REFUSED;
        }
    }

  return APPLIED;
}

/* Whether a node may use graph memory is settled when the graph is instantiated. */
static gboolean
check_graph_memory (const CugChange *change, GError **error)
{
  CUG_FOR_EACH_OPERAND (operand, change->operation)
    {
      const CugAllocation *base =
          cug_operand_is_memory (operand) ? cug_operand_get_allocation (operand)->base : NULL;

      if (base != NULL && G_UNLIKELY (g_atomic_int_get (&base->dormant)) &&
          !cug_operation_uses_memory (change->vertex->operation, base))
        return cug_fail (error, UPDATE_REFUSED,
                         "An executable's node cannot start to use the buffer of an alloc node") ||
               cug_vertex_blame (change->vertex, error);
    }

  return TRUE;
}

static void
retire (CugExecutable *self, const CugChange *old)
{
  const CugOperation *now = old->vertex->operation;

  for (guint i = 0; i < old->operation->n_operands; i++)
    {
      CugLifetime *lifetime = old->operation->operands[i].lifetime;

      if (lifetime != NULL && (i >= now->n_operands || now->operands[i].lifetime != lifetime))
        cug_lifetime_inherit_uses (lifetime, &self->lifetime);
    }
}

static gboolean
may_rebuild (CugExecutable *self, Outcome outcome, GError *reason, GError **error)
{
  if (outcome != FAILED && !self->root->pinned &&
      (outcome == RESHAPED || (self->flags & CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD)))
    return TRUE;

  g_set_error (
      error, reason->domain, reason->code, "%s%s", reason->message,
      outcome == FAILED ? ""
      : self->root->pinned
          ? ", and a graph with allocation nodes or unreadable foreign nodes cannot be rebuilt"
          : ": instantiate the graph again, or with the allow-rebuild flag");
  return FALSE;
}

/* The driver took these states before. If it does not now, only a rebuild can restore them. */
static void
roll_back (CugExecutable *self, CugChange *changes, gsize n_changes, gsize n_placed)
{
  gboolean restored = TRUE;

  swap (self, changes, n_changes);
  for (gsize i = 0; i < n_placed; i++)
    restored &= place (self, &changes[i], NULL) == APPLIED;

  if (!restored && (self->root->pinned || !cug_executable_rebuild (self, NULL)))
    self->broken = TRUE;
}

gboolean
cug_executable_poke (
    CugExecutable *self, CugTopology *topology, CugVertex *vertex, guint operand, guint64 bits)
{
  CugOperation *operation = vertex->operation;
  guint64 old = operation->operands[operand].address;
  g_auto (CugScope) scope = { 0 };
  CugDescription description;

  if (g_atomic_int_get (&operation->references) != 1 || topology->placements == NULL ||
      topology->placements[vertex->index].overlaps)
    return FALSE;
  CUG_FOR_EACH_OPERAND (other, operation)
    if (other->access == CUG_ACCESS_CONDITION)
      return FALSE;
  if (!cug_scope_enter (&scope, self->lifetime.context, NULL))
    return FALSE;

  memset (&description.node, 0, sizeof description.node);
  operation->operands[operand].address = bits;
  operation->klass->describe (operation, self->lifetime.context, &description);
  if (scope.driver->GraphExecNodeSetParams (self->instance->exec,
                                            topology->placements[vertex->index].node,
                                            &description.node) == CUDA_SUCCESS)
    return TRUE;

  operation->operands[operand].address = old;
  return FALSE;
}

gboolean
cug_executable_apply (CugExecutable *self, CugChange *changes, gsize n_changes, GError **error)
{
  g_autoptr (GError) reason = NULL;
  g_auto (CugScope) scope = { 0 };
  gsize n_placed = 0;
  Outcome outcome;

  for (gsize i = 0; i < n_changes; i++)
    if (!check_graph_memory (&changes[i], error))
      return FALSE;
  if (!cug_scope_enter (&scope, self->lifetime.context, error))
    return FALSE;

  swap (self, changes, n_changes);
  outcome = check_schedule (self, changes, n_changes, &reason);
  while (outcome == APPLIED && n_placed < n_changes)
    if ((outcome = place (self, &changes[n_placed], &reason)) == APPLIED)
      n_placed++;
    else
      cug_vertex_blame (changes[n_placed].vertex, &reason);

  if (outcome != APPLIED &&
      !(may_rebuild (self, outcome, reason, error) && cug_executable_rebuild (self, error)))
    {
      /* A failure, unlike a refusal, may have come between a node's two driver calls. */
      roll_back (self, changes, n_changes, MIN (n_placed + (outcome == FAILED), n_changes));
      return FALSE;
    }

  for (gsize i = 0; i < n_changes; i++)
    retire (self, &changes[i]);

  return TRUE;
}
