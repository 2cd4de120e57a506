/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Saying which memory a node uses, and moving it. */

#include "graph/nodes/cug-node-private.h"

#include "graph/update/cug-rebind-private.h"
#include "kernel/cug-launch-access-private.h"
#include "memory/cug-buffer-private.h"

static gboolean
list_declared (
    GArray *operands, CugBuffer *const *buffers, gsize count, CugAccess access, GError **error)
{
  g_return_val_if_fail (buffers != NULL || count == 0, FALSE);

  for (gsize i = 0; i < count; i++)
    {
      CugOperand operand;

      g_return_val_if_fail (CUG_IS_BUFFER (buffers[i]), FALSE);

      if (!cug_buffer_to_operand (buffers[i], access, &operand, error))
        return FALSE;

      operand.tag = CUG_OPERAND_DECLARED;
      g_array_append_val (operands, operand);
    }

  return TRUE;
}

static const CugOperand *
find_declared (const GArray *declared, const CugOperand *operand)
{
  for (guint i = 0; i < declared->len; i++)
    {
      const CugOperand *whole = &g_array_index (declared, CugOperand, i);

      if (operand->address >= whole->address &&
          operand->address + operand->size <= whole->address + whole->size)
        return whole;
    }

  return NULL;
}

/* A copy or a fill names its memory already. Other code's has it only by its address, and takes the
 * declared buffers instead, which keep it alive. */
static CugOperation *
adopt_declared (const CugOperation *operation, const GArray *declared, GError **error)
{
  g_autoptr (CugOperation) copy = cug_operation_copy (operation, error);

  for (guint i = 0; copy != NULL && i < operation->n_operands; i++)
    {
      const CugOperand *operand = &operation->operands[i];
      const CugOperand *whole =
          cug_operand_is_memory (operand) ? find_declared (declared, operand) : NULL;

      if (whole != NULL &&
          !cug_operation_move_operand (copy, i, whole, operand->address - whole->address, error))
        return NULL;
    }

  return g_steal_pointer (&copy);
}

static CugOperation *
declare_for_operation (const CugVertex *vertex, const GArray *declared, GError **error)
{
  const CugOperation *operation = vertex->operation;
  const CugLaunch *launch = cug_operation_as_launch (operation);

  if (launch != NULL)
    return cug_launch_declare (launch, (CugOperand *) declared->data, declared->len, error);
  if (cug_operation_has_flag (operation, CUG_OPERATION_REORDERABLE) && vertex->n_bodies == 0)
    return adopt_declared (operation, declared, error);

  return cug_fail_null (error, NOT_SUPPORTED,
                        "Only the access of a kernel, a copy, a fill or a product can be declared");
}

/**
 * cug_node_declare_access:
 * @self: a node
 * @reads: (array length=n_reads) (nullable): the buffers that it only reads
 * @n_reads: the length of @reads
 * @writes: (array length=n_writes) (nullable): the buffers that it writes, and may read too
 * @n_writes: the length of @writes
 * @error: return location for an error
 *
 * Says that these buffers, with those that are its pointer arguments, are all the memory that the node
 * touches. That is how a kernel that other code launched, or one with pointers in a struct, stops being
 * opaque.
 *
 * The node then keeps the buffers alive, and takes part in %CUG_INSTANTIATE_FLAGS_PARALLEL. Each
 * aligned 64-bit word of its arguments that points into one of them counts as an address, which ports,
 * temporaries and rebinding move. A later declaration replaces this one.
 *
 * Returns: whether it was applied
 *
 * Since: 1.1
 */
gboolean
cug_node_declare_access (CugNode *self,
                         CugBuffer *const *reads,
                         gsize n_reads,
                         CugBuffer *const *writes,
                         gsize n_writes,
                         GError **error)
{
  g_autoptr (GArray) declared = g_array_new (FALSE, FALSE, sizeof (CugOperand));
  g_auto (CugNodeVisit) visit = { 0 };
  g_autoptr (CugOperation) operation = NULL;

  if (!list_declared (declared, reads, n_reads, CUG_ACCESS_READ, error) ||
      !list_declared (declared, writes, n_writes, CUG_ACCESS_READ_WRITE, error))
    return FALSE;
  if (cug_node_enter_to_change (&visit, self, CUG_TYPE_NODE, error) == NULL)
    return FALSE;

  operation = declare_for_operation (self->vertex, declared, error);
  if (operation == NULL)
    return cug_vertex_blame (self->vertex, error);

  return cug_node_replace (&visit, operation, error);
}

/**
 * cug_node_rebind:
 * @self: a node
 * @originals: (array length=n_originals): buffers that it uses now
 * @n_originals: the length of @originals
 * @replacements: (array length=n_replacements): a buffer of the same size for each, or a temporary
 * @n_replacements: the length of @replacements
 * @error: return location for an error
 *
 * Moves this node's references, and those of the nodes within it, as [method@GraphExec.rebind] moves
 * those of all. It is for memory that another library's allocator uses for many arrays in turn.
 *
 * A kernel that has the addresses in a struct, or that other code launched, needs
 * [method@Node.declare_access] first.
 *
 * Returns: whether it was applied
 *
 * Since: 1.1
 */
gboolean
cug_node_rebind (CugNode *self,
                 CugBuffer *const *originals,
                 gsize n_originals,
                 CugBuffer *const *replacements,
                 gsize n_replacements,
                 GError **error)
{
  const CugSwaps swaps = {
    .originals = originals,
    .n_originals = n_originals,
    .replacements = replacements,
    .n_replacements = n_replacements,
  };
  g_auto (CugNodeVisit) visit = { 0 };
  g_autoptr (GArray) changes = NULL;

  if (cug_node_enter_to_change (&visit, self, CUG_TYPE_NODE, error) == NULL ||
      !cug_node_check_changeable (self, error))
    return FALSE;

  changes = cug_vertex_list_rebinding (self->topology, self->vertex, &swaps, error);
  return changes != NULL &&
         cug_node_apply (&visit, (CugChange *) changes->data, changes->len, error);
}
