/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Swapping buffers. It goes by memory, not by object: every operand within an original's bytes moves,
 * however it was wrapped, or the call is refused. */

#include "graph/update/cug-rebind-private.h"

#include "graph/model/cug-edit-private.h"
#include "graph/update/cug-port-following-private.h"
#include "graph/update/cug-port-users-private.h"
#include "kernel/cug-launch-access-private.h"
#include "memory/cug-address-book-private.h"

typedef struct
{
  CugLineage *lineage; /* NULL if the originals are what the nodes have now */
  GArray *swaps;
  GArray *changes;
  const CugVertex *far_reaching; /* the first that may use memory which it does not name */
  GError **error;

  /* Of the vertex in hand. */
  const CugOperation *before;
  const CugOperation *after;
  CugContext *context;
} Rebinding;

static gboolean
move_operand (
    CugOperation *operation, guint index, guint64 address, const CugSwap *swap, GError **error)
{
  const CugOperand *operand = &operation->operands[index];
  guint64 offset = address - swap->start.address;

  if (operand->tag == CUG_OPERAND_SUSPECTED)
    return cug_fail (error, UPDATE_REFUSED,
                     "Other code launched this kernel, so its reference to original %zu cannot be "
                     "changed: call declare_access() on the node, or make the buffer a port",
                     swap->index);
  if (!cug_swap_contains (swap, address, operand->size))
    return cug_fail (
        error, INVALID_ARGUMENT,
        "It uses bytes beyond original %zu, which is a slice or was replaced by a larger "
        "buffer: rebind the whole buffer, or use the node's setter",
        swap->index);
  if (!cug_operation_check_movable (operation, index, swap->replacement.address + offset, error))
    return FALSE;

  return cug_operation_move_operand (operation, index, &swap->replacement, offset, error);
}

static gboolean
rebind_operands (Rebinding *self, CugTopology *topology, CugVertex *vertex, CugOperation **result)
{
  for (guint i = 0; i < vertex->operation->n_operands; i++)
    {
      const CugOperand *operand = &vertex->operation->operands[i];
      CugOrigin origin;
      CugSwap *swap;

      if (!cug_operand_is_memory (operand))
        continue;

      origin = self->lineage != NULL
                   ? cug_bindings_get_origin (self->lineage, topology, vertex, i)
                   : cug_origin_of (cug_operand_get_allocation (operand), operand->address);
      swap = cug_swaps_find (self->swaps, &origin, operand->size);
      if (swap == NULL)
        continue;

      swap->used = TRUE;
      if (!cug_operation_unshare (result, self->error) ||
          !move_operand (*result, i, origin.address, swap, self->error))
        return FALSE;

      /* One node leaves its port behind. */
      if (self->lineage == NULL)
        (*result)->operands[i].port = 0;
    }

  return *result == vertex->operation ||
         cug_topology_check_operation (topology, *result, self->error);
}

/* A kernel may be given an array and also its end. */
static gboolean
points_at_moved_operand (const Rebinding *self, guint64 word)
{
  if (self->after == self->before)
    return FALSE;

  for (guint i = 0; i < self->before->n_operands; i++)
    {
      const CugOperand *operand = &self->before->operands[i];
      guint64 offset = word - operand->address;

      if (operand->address != self->after->operands[i].address &&
          (offset < operand->size ||
           (offset == operand->size && !cug_address_starts_memory (self->context, word))))
        return TRUE;
    }

  return FALSE;
}

static gboolean
check_word_can_stay (const Rebinding *self, guint64 word)
{
  const CugSwap *swap = cug_swaps_find (self->swaps, &(CugOrigin){ .address = word }, 1);

  if (swap != NULL && cug_swap_moves_memory (swap))
    return cug_fail (
        self->error, UPDATE_REFUSED,
        "It has an address within original %zu in an integer or a struct, where that "
        "cannot be told from a number: set the argument instead, or declare its access",
        swap->index);
  if (points_at_moved_operand (self, word))
    return cug_fail (
        self->error, UPDATE_REFUSED,
        "It has an address within or at the end of memory that would move, in an integer "
        "or a struct: set the argument instead, or declare its access");

  return TRUE;
}

static gboolean
is_left_behind (guint64 word, gpointer rebinding)
{
  return !check_word_can_stay (rebinding, word);
}

static gboolean
may_use_unnamed_memory (const CugVertex *vertex)
{
  const CugOperation *operation = vertex->operation;
  const char *reason;

  if (cug_operation_has_flag (operation, CUG_OPERATION_REORDERABLE))
    return cug_operation_get_indirection (operation, &reason) != CUG_INDIRECTION_NONE;

  return vertex->n_bodies == 0 && !cug_operation_has_flag (operation, CUG_OPERATION_TRANSPARENT);
}

static gboolean
rebind_vertex (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  g_autoptr (CugOperation) result = cug_operation_ref (vertex->operation);
  Rebinding *self = data;

  if (!rebind_operands (self, topology, vertex, &result))
    return cug_vertex_blame (vertex, self->error);
  if (result != vertex->operation && topology->frozen)
    return cug_fail_tied (self->error, "A child that other code captured cannot be changed");

  self->before = vertex->operation;
  self->after = result;
  self->context = topology->lifetime.context;
  if (cug_operation_find_word (vertex->operation, is_left_behind, self))
    return cug_vertex_blame (vertex, self->error);

  if (self->far_reaching == NULL && may_use_unnamed_memory (vertex))
    self->far_reaching = vertex;
  if (result != vertex->operation)
    cug_change_take_operation (cug_changes_add (self->changes, topology, vertex, vertex),
                               g_steal_pointer (&result));
  return TRUE;
}

static gboolean
is_marked_and_moved (const CugMarkedMemory *marked, gpointer data)
{
  const Rebinding *self = data;
  const CugSwap *swap =
      cug_swaps_find (self->swaps, &(CugOrigin){ .address = marked->address }, marked->size);

  if (swap == NULL || !cug_swap_moves_memory (swap))
    return FALSE;
  if (!marked->is_used && !g_atomic_int_get (&marked->allocation->base->handed_out))
    return FALSE;

  (void) cug_vertex_fail (
      self->far_reaching, self->error, UPDATE_REFUSED,
      "It may use original %zu through an address that cannot be changed, since "
      "that buffer was given to mark_used() or keep_alive(): store the new address, and use the "
      "setters of the nodes",
      swap->index);
  return TRUE;
}

static gboolean
check_all_used (const Rebinding *self)
{
  for (guint i = 0; i < self->swaps->len; i++)
    {
      const CugSwap *swap = &g_array_index (self->swaps, CugSwap, i);

      if (!swap->used && self->lineage != NULL)
        return cug_fail (
            self->error, INVALID_ARGUMENT,
            "No node uses original %zu: originals are always the definition's buffers, "
            "also after an earlier rebind",
            swap->index);
      if (!swap->used)
        return cug_fail (self->error, INVALID_ARGUMENT,
                         "It does not use original %zu: name a buffer that it has now, after "
                         "declare_access() if other code launched it",
                         swap->index);
    }

  return TRUE;
}

GArray *
cug_executable_rebind (CugExecutable *self, const CugSwaps *given, GError **error)
{
  g_autoptr (GArray) swaps = cug_swaps_list (given, error);
  g_autoptr (GArray) changes = cug_changes_new ();
  g_autoptr (GArray) port_values = NULL;
  Rebinding rebinding = {
    .lineage = self->lineage, .swaps = swaps, .changes = changes, .error = error
  };

  if (swaps == NULL || !cug_executable_set_ports (self, NULL, 0, TRUE, error))
    return NULL;
  if (!cug_topology_walk (self->root, rebind_vertex, &rebinding))
    return NULL;
  if (rebinding.far_reaching != NULL &&
      cug_topology_find_marked (self->root, is_marked_and_moved, &rebinding))
    return NULL;
  if (!check_all_used (&rebinding))
    return NULL;

  port_values = cug_executable_follow_ports (self, changes, error);
  if (port_values == NULL ||
      !cug_executable_apply (self, (CugChange *) changes->data, changes->len, error))
    return NULL;

  cug_ports_exchange_values (self->root->ports, port_values);
  for (guint i = 0; i < changes->len; i++)
    {
      const CugChange *old = &g_array_index (changes, CugChange, i);

      cug_bindings_remember (self->lineage, old->topology, old->vertex, old->operation);
    }

  return g_steal_pointer (&changes);
}

GArray *
cug_vertex_list_rebinding (CugTopology *topology,
                           CugVertex *self,
                           const CugSwaps *given,
                           GError **error)
{
  g_autoptr (GArray) swaps = cug_swaps_list (given, error);
  g_autoptr (GArray) changes = cug_changes_new ();
  Rebinding rebinding = { .swaps = swaps, .changes = changes, .error = error };

  if (swaps == NULL || !cug_vertex_walk (topology, self, rebind_vertex, &rebinding))
    return NULL;

  if (!check_all_used (&rebinding))
    {
      cug_vertex_blame (self, error);
      return NULL;
    }

  return g_steal_pointer (&changes);
}
