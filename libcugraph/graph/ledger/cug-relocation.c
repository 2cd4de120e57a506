/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/ledger/cug-relocation-private.h"

#include "graph/model/cug-edit-private.h"
#include "graph/update/cug-change-private.h"
#include "kernel/cug-launch-access-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-copy-private.h"
#include "memory/cug-heap-private.h"
#include "memory/cug-strided-view-private.h"
#include "memory/cug-temporary-private.h"

typedef struct
{
  const CugLot *lot;
  guint lane;
  CugBuffer *buffer; /* the work area's */
} ScratchCopy;

typedef struct
{
  CugAccounts *accounts;
  CugDevice *device;
  CugWorkArea *work_area;
  GArray *scratch_copies;
  GError **error;
} Relocation;

static gboolean
can_move_to_port (const CugLot *leader)
{
  return leader->port != NULL && !leader->outlasts && leader->tether <= CUG_TETHER_UNDECLARED &&
         leader->lowest == leader->port->start && leader->highest == leader->port->end;
}

static CugBlockFate
decide_fate (CugLot *leader, gboolean make_temporaries)
{
  gboolean has_contents = leader->outlasts || (leader->port != NULL && leader->port->born < 0);

  if (can_move_to_port (leader))
    return leader->is_used ? CUG_BLOCK_FATE_PORT : CUG_BLOCK_FATE_UNUSED;
  if (!leader->is_used && (leader->outlasts || leader->tether == CUG_TETHER_NONE))
    return CUG_BLOCK_FATE_UNUSED;
  if (leader->is_held)
    return CUG_BLOCK_FATE_HELD;
  if (!has_contents && !leader->is_written)
    cug_lot_tether (leader, CUG_TETHER_UNWRITTEN);
  if (has_contents || leader->tether != CUG_TETHER_NONE || !make_temporaries)
    return CUG_BLOCK_FATE_IN_PLACE;

  return CUG_BLOCK_FATE_TEMPORARY;
}

static gboolean
stays_in_place (const CugLot *leader)
{
  return leader->fate == CUG_BLOCK_FATE_IN_PLACE || leader->fate == CUG_BLOCK_FATE_HELD;
}

/* A port stands for every use of its bytes, also for those of a lot that had them at another time. */
static gboolean
shares_bytes_with_any (const CugLot *lot, const GPtrArray *others)
{
  for (guint i = 0; i < others->len; i++)
    {
      const CugLot *other = others->pdata[i];

      if (lot->start < other->highest && other->lowest < lot->end)
        return TRUE;
    }

  return FALSE;
}

/* The new memory is as far from an aligned address as the lot is. */
static CugBuffer *
allocate_like (Relocation *self, guint64 address, guint64 size, gboolean as_temporary)
{
  guint64 offset = address % CUG_TEMPORARY_ALIGNMENT;
  g_autoptr (CugBuffer) whole = NULL;

  if (as_temporary)
    whole = cug_buffer_new_temporary (self->device, offset + size, self->error);
  else
    whole = cug_device_allocate_block (self->device, offset + size, self->error);
  if (whole == NULL || offset == 0)
    return g_steal_pointer (&whole);

  return cug_buffer_slice (whole, offset, size, self->error);
}

/* A port's first memory is soon replaced, so it does not keep a larger allocation of ours alive. */
static CugBuffer *
wrap_in_place (Relocation *self, guint64 address, guint64 size, gboolean for_port)
{
  CugAllocation *allocation =
      (for_port ? cug_allocation_new_detached
                : cug_allocation_new_foreign) (self->device->context, address, size, self->error);

  return allocation != NULL ? cug_buffer_new (self->device, allocation) : NULL;
}

static gboolean
find_outlet (Relocation *self, CugLot *lot, GPtrArray *staying)
{
  CugLot *leader = cug_lot_get_leader (lot);
  guint64 size = lot->end - lot->start;

  if (shares_bytes_with_any (lot, staying))
    lot->outlet = allocate_like (self, lot->start, size, FALSE);
  else
    lot->outlet = wrap_in_place (self, lot->start, size, TRUE);

  g_ptr_array_add (staying, lot);
  if (leader->fate == CUG_BLOCK_FATE_PORT)
    g_set_object (&leader->place, lot->outlet);
  return lot->outlet != NULL;
}

static CugAllocationTraits
get_traits (const CugLot *leader)
{
  gboolean is_blank = !leader->outlasts && (leader->is_written || leader->port != NULL);

  return leader->traits | (is_blank ? CUG_ALLOCATION_BLANK : 0);
}

static gboolean
find_places (Relocation *self, gboolean make_temporaries)
{
  g_autoptr (GPtrArray) staying = g_ptr_array_new ();
  const GPtrArray *lots = self->accounts->lots;

  for (guint i = 0; i < lots->len; i++)
    {
      CugLot *lot = lots->pdata[i];
      guint64 size = lot->highest - lot->lowest;

      if (lot->leader != lot)
        continue;

      lot->fate = decide_fate (lot, make_temporaries);
      if (lot->fate == CUG_BLOCK_FATE_TEMPORARY)
        lot->place = allocate_like (self, lot->lowest, size, TRUE);
      else if (stays_in_place (lot))
        lot->place = wrap_in_place (self, lot->lowest, size, FALSE);
      else
        continue;

      if (lot->place == NULL)
        return FALSE;
      if (!stays_in_place (lot))
        continue;

      lot->place->allocation->traits = get_traits (lot);
      g_ptr_array_add (staying, lot);
    }

  for (guint i = 0; i < lots->len; i++)
    if ((((CugLot *) lots->pdata[i])->flags & CUG_BLOCK_FLAGS_PORT) &&
        !find_outlet (self, lots->pdata[i], staying))
      return FALSE;

  return TRUE;
}

/* After a failure, the nodes still have the framework's memory. */
static void
forget_places (Relocation *self)
{
  for (guint i = 0; i < self->accounts->lots->len; i++)
    {
      CugLot *lot = self->accounts->lots->pdata[i];

      lot->fate = CUG_BLOCK_FATE_IN_PLACE;
      g_clear_object (&lot->outlet);
    }
}

static CugBuffer *
get_scratch_copy (Relocation *self, const CugLot *leader, guint lane)
{
  ScratchCopy fresh = { .lot = leader, .lane = lane };
  guint64 size = leader->highest - leader->lowest;
  guint n_alike = 0;

  for (guint i = 0; i < self->scratch_copies->len; i++)
    {
      const ScratchCopy *copy = &g_array_index (self->scratch_copies, ScratchCopy, i);

      if (copy->lot == leader && copy->lane == lane)
        return copy->buffer;
      n_alike += copy->buffer->size == size;
    }

  fresh.buffer = cug_work_area_get_scratch (self->work_area, size, n_alike, self->error);
  if (fresh.buffer != NULL)
    g_array_append_val (self->scratch_copies, fresh);
  return fresh.buffer;
}

/* The whole of the memory that a use's lot has moved to, with those that it is united with. */
static gboolean
get_target (Relocation *self, const CugLotUse *use, CugOperand *target)
{
  const CugLot *leader = cug_lot_get_leader (use->lot);
  CugBuffer *buffer = use->lane > 0 ? get_scratch_copy (self, leader, use->lane) : leader->place;

  return buffer != NULL && cug_buffer_to_operand (buffer, use->access, target, self->error);
}

/* @index is an operand within the use's lot. */
static gboolean
move_to_target (Relocation *self, CugOperation *operation, guint index, const CugLotUse *use)
{
  guint64 offset = operation->operands[index].address - cug_lot_get_leader (use->lot)->lowest;
  CugOperand target;

  return get_target (self, use, &target) &&
         cug_operation_move_operand (operation, index, &target, offset, self->error);
}

/* An operand for the lot where it was captured. It has no memory until it is moved. */
static CugOperand
sketch_operand (const CugLotUse *use, CugOperandTag tag)
{
  return (CugOperand){
    .address = use->lot->start,
    .size = use->lot->end - use->lot->start,
    .access = use->access,
    .tag = tag,
  };
}

/* A declaration replaces the operands that kept our buffers alive for the kernel. */
static void
keep_suspected_memory (Relocation *self, const CugLaunch *launch, const CugLot *lot)
{
  CUG_FOR_EACH_OPERAND (operand, &launch->operation)
    if (operand->tag == CUG_OPERAND_SUSPECTED &&
        cug_ranges_overlap (operand->address, operand->size, lot->start, lot->end - lot->start))
      cug_topology_keep (self->accounts->topology, cug_lifetime_hold (operand->lifetime));
}

static CugOperation *
declare_kernel (Relocation *self, const CugLaunch *launch, const CugVertexAccount *account)
{
  g_autoptr (GArray) operands =
      g_array_sized_new (FALSE, FALSE, sizeof (CugOperand), account->n_uses);
  g_autoptr (CugOperation) declared = NULL;
  guint index = 1 + launch->parameters->len;

  CUG_FOR_EACH_LOT_USE (use, self->accounts, account)
    {
      gboolean follows_others =
          use->route == CUG_ROUTE_IMPLIED && !stays_in_place (cug_lot_get_leader (use->lot));
      CugOperand operand =
          sketch_operand (use, follows_others ? CUG_OPERAND_IMPLIED : CUG_OPERAND_DECLARED);

      g_array_append_val (operands, operand);
      if (use->lot->is_found)
        keep_suspected_memory (self, launch, use->lot);
    }

  declared = cug_launch_declare (launch, (CugOperand *) operands->data, operands->len, self->error);
  if (declared == NULL)
    return NULL;

  CUG_FOR_EACH_LOT_USE (use, self->accounts, account)
    if (!move_to_target (self, declared, index++, use))
      return NULL;

  return g_steal_pointer (&declared);
}

static gboolean
move_words (Relocation *self, CugOperation **operation, const CugLotUse *use)
{
  CugOperand operand = sketch_operand (use, CUG_OPERAND_NAMED);
  CugOperation *claimed =
      cug_launch_claim_words (cug_operation_as_launch (*operation), &operand, self->error);

  if (claimed == NULL)
    return FALSE;

  cug_operation_unref (*operation);
  *operation = claimed;
  return move_to_target (self, claimed, claimed->n_operands - 1, use);
}

static gboolean
is_within_lot (const CugVertex *vertex, const CugLotUse *use)
{
  const CugOperand *operand = &vertex->operation->operands[use->operand];

  return use->route == CUG_ROUTE_WORD ||
         (use->route == CUG_ROUTE_OPERAND && operand->address + operand->size <= use->lot->end);
}

/* Other code's node also gets the buffer of a lot that stays, so that the graph names just that lot. */
static gboolean
gets_place (const CugAccounts *accounts, const CugVertex *vertex, const CugLotUse *use)
{
  return use->lane > 0 || !stays_in_place (cug_lot_get_leader (use->lot)) ||
         (vertex->is_imported && !accounts->topology->tied && is_within_lot (vertex, use));
}

static gboolean
gets_any_place (const CugAccounts *accounts,
                const CugVertex *vertex,
                const CugVertexAccount *account)
{
  CUG_FOR_EACH_LOT_USE (use, accounts, account)
    if (gets_place (accounts, vertex, use))
      return TRUE;

  return FALSE;
}

/* For all but the kernels that get a declaration. */
static CugOperation *
move_operands (Relocation *self, const CugVertex *vertex, const CugVertexAccount *account)
{
  g_autoptr (CugOperation) copy = cug_operation_copy (vertex->operation, self->error);

  if (copy == NULL)
    return NULL;

  CUG_FOR_EACH_LOT_USE (use, self->accounts, account)
    {
      if (!gets_place (self->accounts, vertex, use))
        continue;
      if (use->route == CUG_ROUTE_OPERAND ? !move_to_target (self, copy, use->operand, use)
                                          : !move_words (self, &copy, use))
        return NULL;
    }

  return g_steal_pointer (&copy);
}

static gboolean
list_changes (Relocation *self, GArray *changes)
{
  CugTopology *topology = self->accounts->topology;

  for (guint i = self->accounts->first; i < self->accounts->end; i++)
    {
      const CugVertexAccount *account = cug_accounts_get_vertex (self->accounts, i);
      CugVertex *vertex = cug_topology_get (topology, i);
      const CugLaunch *launch = cug_operation_as_launch (vertex->operation);
      CugOperation *operation;

      if (launch != NULL && vertex->is_imported && account->is_declared)
        operation = declare_kernel (self, launch, account);
      else if (gets_any_place (self->accounts, vertex, account))
        operation = move_operands (self, vertex, account);
      else
        continue;

      if (operation == NULL)
        return cug_vertex_blame (vertex, self->error);
      cug_change_take_operation (cug_changes_add (changes, topology, vertex, vertex), operation);
    }

  return TRUE;
}

/* Adds a copy between a lot and its outlet, before or after all other vertices. */
static gboolean
add_port_copy (Relocation *self, CugLot *lot, gboolean is_inward)
{
  CugTopology *topology = self->accounts->topology;
  const CugLot *leader = cug_lot_get_leader (lot);
  g_autoptr (GPtrArray) ends = g_ptr_array_new (), none = g_ptr_array_new ();
  g_autoptr (CugBuffer) inner = cug_buffer_slice (leader->place, lot->start - leader->lowest,
                                                  lot->end - lot->start, self->error);
  CugVertex *vertex;
  CugCopy copy;

  if (inner == NULL || !cug_copy_init_buffers (&copy, is_inward ? inner : lot->outlet,
                                               is_inward ? lot->outlet : inner, -1, self->error))
    return FALSE;

  for (guint i = 0; i < topology->vertices->len; i++)
    {
      vertex = cug_topology_get (topology, i);
      if ((is_inward ? vertex->dependencies : vertex->dependents).length == 0)
        g_ptr_array_add (ends, vertex);
    }

  vertex = cug_topology_add (topology, is_inward ? none : ends,
                             &(CugAddition){ .operation = &copy.operation }, self->error);
  for (guint i = 0; vertex != NULL && is_inward && i < ends->len; i++)
    if (!cug_topology_add_edge (topology, vertex, ends->pdata[i], self->error))
      return FALSE;

  return vertex != NULL;
}

static gboolean
connect_outlet (Relocation *self, CugLot *lot)
{
  const CugLot *leader = cug_lot_get_leader (lot);
  gboolean has_contents = lot->born < 0;

  if (leader->place == NULL || leader->place == lot->outlet)
    return TRUE;
  if (has_contents && !add_port_copy (self, lot, TRUE))
    return FALSE;
  if (has_contents && !leader->is_written && leader->tether != CUG_TETHER_OPAQUE)
    return TRUE;

  /* By the end, the bytes of an input that was freed may be another lot's. */
  if (has_contents && lot->died >= 0 && stays_in_place (leader))
    return TRUE;

  return add_port_copy (self, lot, FALSE);
}

gboolean
cug_accounts_relocate (CugAccounts *self,
                       gboolean make_temporaries,
                       CugWorkArea *work_area,
                       GError **error)
{
  g_autoptr (GArray) scratch_copies = g_array_new (FALSE, FALSE, sizeof (ScratchCopy));
  g_autoptr (GArray) changes = cug_changes_new ();
  Relocation relocation = {
    .accounts = self,
    .device = self->topology->device,
    .work_area = work_area,
    .scratch_copies = scratch_copies,
    .error = error,
  };

  if (!find_places (&relocation, make_temporaries) || !list_changes (&relocation, changes))
    {
      forget_places (&relocation);
      return FALSE;
    }

  for (guint i = 0; i < changes->len; i++)
    {
      CugChange *change = &g_array_index (changes, CugChange, i);

      cug_change_exchange (change);
      change->vertex->edited = TRUE;
    }

  for (guint i = 0; i < self->lots->len; i++)
    {
      CugLot *lot = self->lots->pdata[i];
      const CugLot *leader = cug_lot_get_leader (lot);

      if (lot->outlet != NULL && !connect_outlet (&relocation, lot))
        return FALSE;
      if (lot == leader && stays_in_place (lot) && lot->tether != CUG_TETHER_NONE)
        cug_topology_keep (self->topology, cug_lifetime_hold (lot->place->allocation));
    }

  return TRUE;
}

gboolean
cug_vertex_keep_upload (CugTopology *topology, CugVertex *vertex, GError **error)
{
  const CugOperand *source = &vertex->operation->operands[CUG_SOURCE];
  g_autoptr (CugBuffer) kept =
      cug_device_allocate_scratch (topology->device, CUG_MEMORY_KIND_PINNED, source->size, error);
  g_autoptr (CugOperation) copy = NULL;
  g_auto (CugChange) change = { 0 };
  CugOperand target;

  if (kept == NULL || !cug_buffer_to_operand (kept, CUG_ACCESS_READ, &target, error))
    return FALSE;

  memcpy (cug_address_to_pointer (target.address), cug_address_to_pointer (source->address),
          source->size);
  copy = cug_operation_copy (vertex->operation, error);
  if (copy == NULL || !cug_operation_move_operand (copy, CUG_SOURCE, &target, 0, error))
    return FALSE;

  cug_change_init (&change, topology, vertex, vertex);
  cug_change_take_operation (&change, g_steal_pointer (&copy));
  cug_change_exchange (&change);
  vertex->edited = TRUE;
  return TRUE;
}
