/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-edit-private.h"
#include "graph/cug-executable-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-strided-view-private.h"

/* Swapping buffers throughout an executable. An operand is known by the allocation and address that
 * the definition gave it, so the definition's memory need not outlive the swap. */

typedef struct
{
  guint64 serial;
  guint64 address;
  guint64 size;
  CugBuffer *replacement;
  gsize index;
  gboolean used;
} Swap;

typedef struct
{
  GArray *swaps; /* sorted */
  GArray *changes;
  GPtrArray *bindings; /* one for each change */
  GError **error;
} Rebinding;

static int
compare_swaps (gconstpointer a, gconstpointer b)
{
  const Swap *first = a, *second = b;

  if (first->serial != second->serial)
    return first->serial < second->serial ? -1 : 1;
  return (first->address > second->address) - (first->address < second->address);
}

static gboolean
contains (const Swap *swap, const Swap *range)
{
  return range->address >= swap->address &&
         range->address + range->size <= swap->address + swap->size;
}

/* The swap that covers @range or part of it. */
static Swap *
find_swap (GArray *swaps, const Swap *range)
{
  Swap *all = (Swap *) swaps->data;
  guint low = 0, high = swaps->len;

  while (low < high)
    {
      guint middle = (low + high) / 2;

      if (compare_swaps (&all[middle], range) <= 0)
        low = middle + 1;
      else
        high = middle;
    }

  for (guint i = low > 0 ? low - 1 : 0; i < MIN (low + 1, swaps->len); i++)
    if (all[i].serial == range->serial &&
        (contains (&all[i], range) ||
         cug_ranges_overlap (all[i].address, all[i].size, range->address, range->size)))
      return &all[i];

  return NULL;
}

static CugBinding
get_binding (const CugVertex *vertex, const CugOperation *operation, guint index)
{
  const CugOperand *operand = &operation->operands[index];
  guint64 serial = cug_operand_get_allocation (operand)->serial;

  for (const CugBinding *binding = vertex->bindings; binding != NULL && binding->serial != 0;
       binding++)
    if (binding->operand == index && binding->bound_serial == serial &&
        binding->bound_address == operand->address)
      return *binding;

  return (CugBinding){ serial, operand->address, serial, operand->address, index };
}

static gboolean
have_same_memory (const CugOperation *a, const CugOperation *b)
{
  for (guint i = 0; i < a->n_operands; i++)
    if (a->operands[i].lifetime != b->operands[i].lifetime ||
        (a->operands[i].lifetime != NULL && a->operands[i].address != b->operands[i].address))
      return FALSE;

  return TRUE;
}

void
cug_vertex_carry_bindings (CugVertex *self, const CugOperation *old)
{
  const CugOperation *now = self->operation;
  GArray *bindings;

  if (now->n_operands != old->n_operands || have_same_memory (now, old))
    return;

  bindings = g_array_new (TRUE, TRUE, sizeof (CugBinding));
  for (guint i = 0; i < now->n_operands; i++)
    if (cug_operand_is_memory (&now->operands[i]) && cug_operand_is_memory (&old->operands[i]))
      {
        CugBinding binding = get_binding (self, old, i);

        binding.bound_serial = cug_operand_get_allocation (&now->operands[i])->serial;
        binding.bound_address = now->operands[i].address;
        g_array_append_val (bindings, binding);
      }

  g_free (self->bindings);
  self->bindings = (CugBinding *) g_array_free (bindings, FALSE);
}

static gboolean
move_operand (CugOperation *operation, CugBinding *binding, const Swap *swap, GError **error)
{
  const CugOperand *operand = &operation->operands[binding->operand];
  g_autoptr (GObject) object = NULL;
  CugOperand moved;

  if (operand->object == NULL)
    return cug_fail (
        error, UPDATE_REFUSED,
        "Other code launched this kernel, so its reference to original %zu cannot be changed",
        swap->index);
  if (!contains (swap, &(Swap){ .address = binding->address, .size = operand->size }))
    return cug_fail (error, INVALID_ARGUMENT,
                     "It uses more than original %zu, which is a slice: rebind the whole buffer",
                     swap->index);
  if (!cug_operand_move (operand, swap->replacement, binding->address - swap->address, &moved,
                         error))
    return FALSE;

  object = moved.object;
  binding->bound_serial = swap->replacement->allocation->serial;
  binding->bound_address = moved.address;
  return cug_operation_set_operand (operation, binding->operand, &moved, error);
}

static gboolean
rebind_vertex (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  Rebinding *self = data;
  g_autoptr (GArray) bindings = g_array_new (TRUE, TRUE, sizeof (CugBinding));
  g_autoptr (CugOperation) operation = NULL;

  for (guint i = 0; i < vertex->operation->n_operands; i++)
    {
      CugBinding binding;
      Swap *swap;

      if (!cug_operand_is_memory (&vertex->operation->operands[i]))
        continue;

      binding = get_binding (vertex, vertex->operation, i);
      swap = find_swap (self->swaps, &(Swap){ binding.serial, binding.address,
                                              vertex->operation->operands[i].size });
      if (swap != NULL)
        {
          swap->used = TRUE;
          if ((operation == NULL &&
               (operation = cug_operation_copy (vertex->operation, self->error)) == NULL) ||
              !move_operand (operation, &binding, swap, self->error))
            return cug_vertex_blame (vertex, self->error);
        }

      g_array_append_val (bindings, binding);
    }

  if (operation == NULL)
    return TRUE;
  if (!cug_topology_check_operation (topology, operation, self->error))
    return cug_vertex_blame (vertex, self->error);

  g_array_append_vals (
      self->changes,
      &(CugChange){ topology, vertex, g_steal_pointer (&operation), vertex->enabled }, 1);
  g_ptr_array_add (self->bindings, g_array_free (g_steal_pointer (&bindings), FALSE));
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

      if (!cug_buffer_check_open (originals[i], error) ||
          !cug_buffer_check_open (replacements[i], error))
        return NULL;
      if (cug_buffer_get_size (originals[i]) != cug_buffer_get_size (replacements[i]))
        return cug_fail_null (
            error, INVALID_ARGUMENT,
            "Original %zu has %" G_GUINT64_FORMAT " bytes, but its replacement %" G_GUINT64_FORMAT,
            i, cug_buffer_get_size (originals[i]), cug_buffer_get_size (replacements[i]));

      g_array_append_vals (swaps,
                           &(Swap){ originals[i]->allocation->serial, originals[i]->address,
                                    cug_buffer_get_size (originals[i]), replacements[i], i },
                           1);
    }

  g_array_sort (swaps, compare_swaps);
  for (guint i = 1; i < swaps->len; i++)
    {
      const Swap *swap = &g_array_index (swaps, Swap, i), *below = swap - 1;

      if (swap->serial == below->serial && swap->address < below->address + MAX (below->size, 1))
        return cug_fail_null (error, INVALID_ARGUMENT, "Originals %zu and %zu overlap",
                              below->index, swap->index);
    }

  return g_steal_pointer (&swaps);
}

gboolean
cug_executable_rebind (CugExecutable *self,
                       CugBuffer *const *originals,
                       CugBuffer *const *replacements,
                       gsize count,
                       GError **error)
{
  g_autoptr (GArray) swaps = list_swaps (originals, replacements, count, error);
  g_autoptr (GPtrArray) bindings = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GArray) changes = cug_changes_new ();

  if (swaps == NULL || !cug_topology_walk (self->root, rebind_vertex,
                                           &(Rebinding){ swaps, changes, bindings, error }))
    return FALSE;

  for (guint i = 0; i < swaps->len; i++)
    if (!g_array_index (swaps, Swap, i).used)
      return cug_fail (error, INVALID_ARGUMENT,
                       "No node uses original %zu: originals are always the definition's buffers, "
                       "also after an earlier rebind",
                       g_array_index (swaps, Swap, i).index);

  if (!cug_executable_apply (self, (CugChange *) changes->data, changes->len, error))
    return FALSE;

  for (guint i = 0; i < changes->len; i++)
    {
      CugVertex *vertex = g_array_index (changes, CugChange, i).vertex;

      g_free (vertex->bindings);
      vertex->bindings = g_steal_pointer (&bindings->pdata[i]);
    }

  return TRUE;
}
