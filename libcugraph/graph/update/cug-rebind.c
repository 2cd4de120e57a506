/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Swapping buffers throughout an executable. It goes by memory, not by object: every operand within an
 * original's bytes moves, however it was wrapped, or the call is refused. */

#include "graph/update/cug-rebind-private.h"

#include "graph/model/cug-edit-private.h"
#include "graph/update/cug-bindings-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-strided-view-private.h"

typedef struct
{
  CugOrigin start;
  guint64 size;
  CugBuffer *replacement;
  gsize index;
  gboolean used;
} Swap;

typedef struct
{
  CugLineage *lineage;
  GArray *swaps; /* sorted */
  GArray *changes;
  const Swap *mentioned;         /* by a word of the vertex in hand */
  const CugVertex *far_reaching; /* the first that may use memory which it does not name */
  GError **error;
} Rebinding;

static int
compare_swaps (gconstpointer a, gconstpointer b)
{
  const Swap *first = a, *second = b;

  return (first->start.address > second->start.address) -
         (first->start.address < second->start.address);
}

static gboolean
swap_contains (const Swap *swap, guint64 address, guint64 size)
{
  return address >= swap->start.address && address + size <= swap->start.address + swap->size;
}

static gboolean
swap_meets (const Swap *swap, guint64 address, guint64 size)
{
  return swap_contains (swap, address, size) ||
         cug_ranges_overlap (swap->start.address, swap->size, address, size);
}

/* The swap that covers some bytes or part of them. */
static Swap *
find_swap (GArray *swaps, const CugOrigin *start, guint64 size)
{
  Swap *all = (Swap *) swaps->data;
  guint low = 0, high = swaps->len;

  while (low < high)
    {
      guint middle = (low + high) / 2;

      if (all[middle].start.address < start->address + MAX (size, 1))
        low = middle + 1;
      else
        high = middle;
    }

  /* Empty buffers and those of alloc nodes can have one address without being one memory. */
  for (guint i = low; i-- > 0 && swap_meets (&all[i], start->address, size);)
    if (cug_origins_are_related (&all[i].start, start))
      return &all[i];

  return NULL;
}

static gboolean
moves_memory (const Swap *swap)
{
  return swap->replacement->address != swap->start.address;
}

static gboolean
mentions_original (guint64 word, gpointer data)
{
  Rebinding *self = data;

  self->mentioned = find_swap (self->swaps, &(CugOrigin){ .address = word }, 1);
  return self->mentioned != NULL && moves_memory (self->mentioned);
}

static gboolean
move_operand (
    CugOperation *operation, guint index, guint64 address, const Swap *swap, GError **error)
{
  const CugOperand *operand = &operation->operands[index];
  g_autoptr (GObject) object = NULL;
  CugOperand moved;

  if (operand->tag == CUG_OPERAND_SUSPECTED)
    return cug_fail (
        error, UPDATE_REFUSED,
        "Other code launched this kernel, so its reference to original %zu cannot be changed",
        swap->index);
  if (!swap_contains (swap, address, operand->size))
    return cug_fail (
        error, INVALID_ARGUMENT,
        "It uses bytes beyond original %zu, which is a slice or was replaced by a larger "
        "buffer: rebind the whole buffer, or use the node's setter",
        swap->index);
  if (!cug_operand_move (operand, swap->replacement, address - swap->start.address, &moved, error))
    return FALSE;

  object = moved.object;
  return cug_operation_set_operand (operation, index, &moved, error);
}

static gboolean
may_use_unnamed_memory (const CugVertex *vertex)
{
  const CugOperation *operation = vertex->operation;
  const char *reason;

  if (cug_operation_has_flag (operation, CUG_OPERATION_REORDERABLE))
    return cug_operation_get_indirection (operation, &reason) != CUG_INDIRECTION_NONE;

  return vertex->n_bodies == 0;
}

static gboolean
rebind_operands (Rebinding *self, CugTopology *topology, CugVertex *vertex, CugOperation **copy)
{
  for (guint i = 0; i < vertex->operation->n_operands; i++)
    {
      const CugOperand *operand = &vertex->operation->operands[i];
      CugOrigin origin;
      Swap *swap;

      if (!cug_operand_is_memory (operand))
        continue;

      origin = cug_bindings_get_origin (self->lineage, topology, vertex, i);
      swap = find_swap (self->swaps, &origin, operand->size);
      if (swap == NULL)
        continue;

      swap->used = TRUE;
      if (*copy == NULL)
        *copy = cug_operation_copy (vertex->operation, self->error);
      if (*copy == NULL || !move_operand (*copy, i, origin.address, swap, self->error))
        return FALSE;
    }

  return *copy == NULL || cug_topology_check_operation (topology, *copy, self->error);
}

static gboolean
rebind_vertex (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  g_autoptr (CugOperation) copy = NULL;
  Rebinding *self = data;

  if (!rebind_operands (self, topology, vertex, &copy))
    return cug_vertex_blame (vertex, self->error);
  if (cug_operation_find_word (vertex->operation, mentions_original, self))
    return cug_vertex_fail (
        vertex, self->error, UPDATE_REFUSED,
        "It has an address within original %zu in an integer or a struct, where "
        "that cannot be told from a number: set the argument instead",
        self->mentioned->index);

  if (self->far_reaching == NULL && may_use_unnamed_memory (vertex))
    self->far_reaching = vertex;
  if (copy != NULL)
    cug_change_take_operation (cug_changes_add (self->changes, topology, vertex, vertex),
                               g_steal_pointer (&copy));
  return TRUE;
}

static gboolean
check_swap (const Rebinding *self, CugTopology *root, const Swap *swap)
{
  if (self->far_reaching != NULL && moves_memory (swap) &&
      cug_topology_has_marked (root, swap->start.address, swap->size))
    return cug_vertex_fail (
        self->far_reaching, self->error, UPDATE_REFUSED,
        "It may use original %zu through an address that cannot be changed, since "
        "that buffer was given to mark_used() or keep_alive()",
        swap->index);
  if (!swap->used)
    return cug_fail (self->error, INVALID_ARGUMENT,
                     "No node uses original %zu: originals are always the definition's buffers, "
                     "also after an earlier rebind",
                     swap->index);

  return TRUE;
}

static gboolean
append_swap (GArray *swaps, CugBuffer *original, CugBuffer *replacement, GError **error)
{
  Swap swap = { .replacement = replacement, .index = swaps->len };

  if (!cug_buffer_check_open (original, error) || !cug_buffer_check_open (replacement, error))
    return FALSE;

  swap.start = cug_origin_of (original->allocation, original->address);
  swap.size = cug_buffer_get_size (original);
  if (swap.size != cug_buffer_get_size (replacement))
    return cug_fail (error, INVALID_ARGUMENT,
                     "A replacement must have its original's size. At index %zu, the original has "
                     "%" G_GUINT64_FORMAT " bytes and the replacement has %" G_GUINT64_FORMAT
                     " bytes: pass a slice of the larger one",
                     swap.index, swap.size, cug_buffer_get_size (replacement));

  g_array_append_val (swaps, swap);
  return TRUE;
}

static GArray *
list_swaps (CugBuffer *const *originals,
            CugBuffer *const *replacements,
            gsize count,
            GError **error)
{
  g_autoptr (GArray) swaps = g_array_new (FALSE, FALSE, sizeof (Swap));

  for (gsize i = 0; i < count; i++)
    {
      g_return_val_if_fail (CUG_IS_BUFFER (originals[i]) && CUG_IS_BUFFER (replacements[i]), NULL);

      if (!append_swap (swaps, originals[i], replacements[i], error))
        return NULL;
    }

  g_array_sort (swaps, compare_swaps);
  for (guint i = 1; i < swaps->len; i++)
    {
      const Swap *swap = &g_array_index (swaps, Swap, i), *below = swap - 1;

      if (cug_origins_are_related (&swap->start, &below->start) &&
          swap->start.address < below->start.address + MAX (below->size, 1))
        return cug_fail_null (error, INVALID_ARGUMENT,
                              "Originals %zu and %zu overlap: name each byte only once",
                              below->index, swap->index);
    }

  return g_steal_pointer (&swaps);
}

GArray *
cug_executable_rebind (CugExecutable *self,
                       CugBuffer *const *originals,
                       CugBuffer *const *replacements,
                       gsize count,
                       GError **error)
{
  g_autoptr (GArray) swaps = list_swaps (originals, replacements, count, error);
  g_autoptr (GArray) changes = cug_changes_new ();
  Rebinding rebinding = {
    .lineage = self->lineage, .swaps = swaps, .changes = changes, .error = error
  };

  if (swaps == NULL || !cug_topology_walk (self->root, rebind_vertex, &rebinding))
    return NULL;

  for (guint i = 0; i < swaps->len; i++)
    if (!check_swap (&rebinding, self->root, &g_array_index (swaps, Swap, i)))
      return NULL;

  if (!cug_executable_apply (self, (CugChange *) changes->data, changes->len, error))
    return NULL;

  for (guint i = 0; i < changes->len; i++)
    cug_bindings_follow_rebind (self->lineage, &g_array_index (changes, CugChange, i));

  return g_steal_pointer (&changes);
}
