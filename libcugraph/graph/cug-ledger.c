/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-ledger.h"

#include "core/cug-object-private.h"
#include "core/cug-releases-private.h"
#include "core/cug-stream-private.h"
#include "graph/cug-graph-builder-private.h"
#include "graph/cug-workspace-private.h"
#include "graph/ledger/cug-lanes-private.h"
#include "graph/ledger/cug-relocation-private.h"
#include "graph/ledger/cug-survey-private.h"
#include "memory/cug-copy-private.h"

/**
 * CugLedger:
 *
 * An account of what a framework does during a capture: its operators, and the blocks that its allocator
 * hands out. From that, the framework's nodes get labels and declared access, and its blocks become
 * temporaries and ports.
 *
 * Python's `from_torch()` is built on it. Use it to do the same for another framework.
 *
 * Time is counted in nodes, which [method@Ledger.mark] tells. Here a copy stands for an operator that
 * reads one block and writes another:
 *
 * ```c
 * g_autoptr (CugGraphBuilder) builder = cug_graph_builder_new (device, &error);
 * g_autoptr (CugLedger) ledger = NULL;
 * g_autoptr (CugGraph) model = NULL;
 * guint64 read = cug_buffer_get_address (x), written = cug_buffer_get_address (y);
 * int input;
 *
 * cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error);
 * ledger = cug_ledger_new (builder, NULL, &error);
 * input = cug_ledger_add_block (ledger, read, 16, -1, -1, CUG_BLOCK_FLAGS_PORT, &error);
 *
 * cug_buffer_copy_to (x, y, CUG_STREAM (builder), &error);
 * cug_ledger_add_operator (ledger, "copy", CUG_OPERATOR_FLAGS_NONE, &read, 1, &written, 1, &error);
 *
 * model = cug_graph_builder_end (builder, &error);
 * cug_ledger_relocate (ledger, NULL, &error);
 * cug_graph_add_input (model, "x", CUG_ARG (cug_ledger_get_port_memory (ledger, input)), &error);
 * ```
 *
 * A block moves only where that can be shown to be right. Otherwise it stays in place, and the
 * framework must keep it for as long as the graph runs. One thread at a time may use a ledger.
 *
 * See [A framework's ledger](capture.html#a-frameworks-ledger).
 *
 * Since: 1.1
 */
struct _CugLedger
{
  GObject parent_instance;

  CugCapture *capture;   /* held; NULL once it is closed */
  CugTimeline *timeline; /* the builder's; only ever looked up */
  gboolean has_twin;
  CugAccounts *accounts;
  gboolean is_settled;
};

G_DEFINE_FINAL_TYPE (CugLedger, cug_ledger, G_TYPE_OBJECT)

static void
cug_ledger_finalize (GObject *object)
{
  CugLedger *self = CUG_LEDGER (object);

  g_clear_pointer (&self->accounts, cug_accounts_free);
  g_clear_pointer (&self->capture, cug_lifetime_unhold);

  G_OBJECT_CLASS (cug_ledger_parent_class)->finalize (object);
}

static void
cug_ledger_class_init (CugLedgerClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_ledger_finalize;
}

static void
cug_ledger_init (CugLedger *self)
{
}

/**
 * cug_ledger_new:
 * @builder: a builder that is capturing
 * @stream: (nullable): the stream that the framework works on, unless that is the builder
 * @error: return location for an error
 *
 * Opens an account of what @builder records from now on.
 *
 * @stream is for a framework that remembers its streams, and so must not be given one that is destroyed
 * later. Until the ledger is settled or closed, work on it and on @builder is recorded in one order. It
 * stays in the capture until that ends.
 *
 * Returns: (transfer full): the ledger
 *
 * Since: 1.1
 */
CugLedger *
cug_ledger_new (CugGraphBuilder *builder, CugStream *stream, GError **error)
{
  g_autoptr (CugCapture) capture = NULL;
  g_autoptr (GMutexLocker) locker = NULL;
  CugTimeline *timeline, *twin;
  CugLedger *self;

  g_return_val_if_fail (stream == NULL || CUG_IS_STREAM (stream), NULL);

  capture = cug_graph_builder_get_capture (builder, error);
  if (capture == NULL)
    return NULL;

  twin = stream != NULL ? cug_stream_get_timeline (stream, error) : NULL;
  if (stream != NULL && twin == NULL)
    return NULL;

  timeline = ((CugStream *) builder)->timeline;
  locker = g_mutex_locker_new (&capture->lock);
  if (!cug_capture_catch_up (capture, timeline, error))
    return NULL;
  if (twin != NULL && twin != timeline && !cug_capture_pair (capture, timeline, twin, error))
    return NULL;

  self = g_object_new (CUG_TYPE_LEDGER, NULL);
  self->capture = cug_lifetime_hold (capture);
  self->timeline = timeline;
  self->has_twin = twin != NULL && twin != timeline;
  self->accounts = cug_accounts_new (capture->topology);
  return self;
}

typedef CugCapture CaptureLock;

static void
unlock_capture (CaptureLock *capture)
{
  g_mutex_unlock (&capture->lock);
  cug_releases_resume ();
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CaptureLock, unlock_capture)

/* Takes the capture's lock, if entries can still be made. */
static CaptureLock *
enter_ledger (CugLedger *self, GError **error)
{
  g_return_val_if_fail (CUG_IS_LEDGER (self), NULL);

  if (!cug_thread_check (error))
    return NULL;
  if (self->capture == NULL)
    return cug_fail_null (error, CLOSED, "The ledger was closed: get one from Ledger.new()");
  if (self->is_settled)
    return cug_fail_null (error, CLOSED,
                          "The ledger is settled: declare() or relocate() comes once, and last");

  cug_releases_suspend ();
  g_mutex_lock (&self->capture->lock);
  return self->capture;
}

static gboolean
catch_up (CugLedger *self, GError **error)
{
  if (!cug_capture_catch_up (self->capture, self->timeline, error))
    return FALSE;

  self->accounts->end = self->accounts->topology->vertices->len;
  return TRUE;
}

/**
 * cug_ledger_mark:
 * @self: a ledger
 * @error: return location for an error
 *
 * Tells the time, as before an operator begins. Nodes that were recorded since the last operator
 * belong to none, and stay undeclared.
 *
 * Returns: how many nodes the capture has, on all of its streams; -1 on failure
 *
 * Since: 1.1
 */
int
cug_ledger_mark (CugLedger *self, GError **error)
{
  g_autoptr (CaptureLock) locker = enter_ledger (self, error);

  return locker != NULL && catch_up (self, error) ? (int) self->accounts->end : -1;
}

/* An operator that calls no library works on one stream. If that is ours, no other needs searching. */
static gboolean
catch_up_with_operator (CugLedger *self, CugOperatorFlags flags, GError **error)
{
  CugAccounts *accounts = self->accounts;

  if (!(flags & CUG_OPERATOR_FLAGS_SELF_CONTAINED) || (flags & CUG_OPERATOR_FLAGS_OPAQUE))
    return catch_up (self, error);
  if (!cug_capture_read_stream (self->capture, self->timeline, error))
    return FALSE;
  if (accounts->topology->vertices->len == accounts->end)
    return catch_up (self, error);

  accounts->end = accounts->topology->vertices->len;
  return TRUE;
}

static void
add_mentions (CugAccounts *accounts, const guint64 *addresses, gsize count, CugAccess access)
{
  for (gsize i = 0; i < count; i++)
    g_array_append_vals (accounts->mentions,
                         (&(CugMention){ .address = addresses[i], .access = access }), 1);
}

static void
extend_label (CugVertex *vertex, const char *text)
{
  g_autofree char *path =
      vertex->label != NULL ? g_strconcat (vertex->label, "/", text, NULL) : NULL;

  cug_vertex_end_loans (vertex);
  g_clear_pointer (&vertex->label, g_ref_string_release);
  vertex->label = cug_name_new (path != NULL ? path : text);
}

/* Whether it copies host memory that the operator was not given, and so will reuse. */
static gboolean
uploads_staged_memory (const CugVertex *vertex, const CugMention *mentions, guint n_mentions)
{
  const CugOperand *source = &vertex->operation->operands[CUG_SOURCE];

  if (!vertex->is_imported || vertex->operation->klass != &cug_copy_class)
    return FALSE;

  for (guint i = 0; i < n_mentions; i++)
    if (mentions[i].address - source->address < source->size)
      return FALSE;

  return cug_operand_get_allocation (source)->kind == CUG_MEMORY_KIND_PINNED ||
         cug_operand_get_allocation (source)->kind == CUG_MEMORY_KIND_HOST;
}

/**
 * cug_ledger_add_operator:
 * @self: a ledger
 * @label: (nullable): what is added to the label of its nodes
 * @flags: what is known of it
 * @reads: (array length=n_reads) (nullable): the address of each array that it only reads
 * @n_reads: the length of @reads
 * @writes: (array length=n_writes) (nullable): the address of each array that it may write
 * @n_writes: the length of @writes
 * @error: return location for an error
 *
 * Says that the nodes since the last mark are one operator's, and marks the time. The blocks that are
 * born within it need not be listed.
 *
 * If it is %CUG_OPERATOR_FLAGS_EXHAUSTIVE and uploads host memory that is not listed, the graph takes a
 * copy of that memory.
 *
 * Returns: how many nodes the capture has now; -1 on failure
 *
 * Since: 1.1
 */
int
cug_ledger_add_operator (CugLedger *self,
                         const char *label,
                         CugOperatorFlags flags,
                         const guint64 *reads,
                         gsize n_reads,
                         const guint64 *writes,
                         gsize n_writes,
                         GError **error)
{
  g_autoptr (CaptureLock) locker = enter_ledger (self, error);
  CugOperatorRecord record = { .flags = flags, .n_mentions = n_reads + n_writes };
  CugAccounts *accounts;

  g_return_val_if_fail (reads != NULL || n_reads == 0, -1);
  g_return_val_if_fail (writes != NULL || n_writes == 0, -1);

  if (locker == NULL)
    return -1;

  accounts = self->accounts;
  record.first = accounts->end;
  if (!catch_up_with_operator (self, flags, error))
    return -1;

  record.end = accounts->end;
  if (record.end == record.first)
    return (int) record.end;

  record.first_mention = accounts->mentions->len;
  add_mentions (accounts, reads, n_reads, CUG_ACCESS_READ);
  add_mentions (accounts, writes, n_writes, CUG_ACCESS_READ_WRITE);
  g_array_append_val (accounts->operators, record);

  for (guint i = record.first; i < record.end; i++)
    {
      const CugMention *mentions = (CugMention *) accounts->mentions->data + record.first_mention;
      CugVertex *vertex = cug_topology_get (accounts->topology, i);

      if (label != NULL)
        extend_label (vertex, label);
      if ((flags & CUG_OPERATOR_FLAGS_EXHAUSTIVE) &&
          uploads_staged_memory (vertex, mentions, record.n_mentions) &&
          !cug_vertex_keep_upload (accounts->topology, vertex, error))
        return -1;
    }

  return (int) record.end;
}

static gboolean
check_block (guint64 address, guint64 size, int born, int died, GError **error)
{
  if (size == 0 || size > G_MAXINT64 || address > G_MAXINT64 - size)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A block cannot have %" G_GUINT64_FORMAT " bytes at 0x%" G_GINT64_MODIFIER
                     "x: check the address and the size",
                     size, address);
  if (born < -1 || died < -1 || (died >= 0 && died < born))
    return cug_fail (error, INVALID_ARGUMENT,
                     "A block cannot be born at node %d and die at node %d: pass times that mark() "
                     "gave, or -1 for before and after the capture",
                     born, died);

  return TRUE;
}

/**
 * cug_ledger_add_block:
 * @self: a ledger
 * @address: where it starts
 * @size: its size in bytes
 * @born: the time of the last mark before it was allocated, or -1 if it has contents from before
 * @died: the time of the first mark after it was freed, or -1 if it has not been
 * @flags: what it is for
 * @error: return location for an error
 *
 * Enters one allocation of the framework's, in any order and at any time. An address has as many
 * blocks as it was handed out times.
 *
 * Enter all that are allocated, since the framework's other memory is taken to be free.
 *
 * Returns: a number for the block; -1 on failure
 *
 * Since: 1.1
 */
int
cug_ledger_add_block (CugLedger *self,
                      guint64 address,
                      guint64 size,
                      int born,
                      int died,
                      CugBlockFlags flags,
                      GError **error)
{
  g_autoptr (CaptureLock) locker = enter_ledger (self, error);

  if (locker == NULL || !check_block (address, size, born, died, error))
    return -1;

  return (int) cug_accounts_add_lot (self->accounts, address, size, born, died, flags)->id;
}

static void
part_from_twin (CugLedger *self)
{
  if (self->has_twin && self->capture->open)
    cug_capture_part (self->capture, self->timeline);
  self->has_twin = FALSE;
}

/* The graph may have been edited since its capture ended. */
static gboolean
check_vertices (const CugAccounts *accounts, GError **error)
{
  const CugTopology *topology = accounts->topology;

  if (topology->closed)
    return cug_fail (error, CLOSED, "The graph was closed, or its capture has failed");
  if (topology->count != topology->vertices->len || topology->vertices->len < accounts->end ||
      topology->tie != NULL)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The graph has changed since its capture: settle the ledger first");

  return TRUE;
}

static gboolean
has_port_block (const CugAccounts *accounts)
{
  for (guint i = 0; i < accounts->lots->len; i++)
    if (((CugLot *) accounts->lots->pdata[i])->port != NULL)
      return TRUE;

  return FALSE;
}

static gboolean
settle_accounts (CugLedger *self, gboolean relocates, CugWorkArea *work_area, GError **error)
{
  CugAccounts *accounts = self->accounts;
  g_auto (CugScope) scope = { 0 };

  if (!check_vertices (accounts, error) ||
      !cug_scope_enter (&scope, accounts->topology->lifetime.context, error))
    return FALSE;

  self->is_settled = TRUE;
  cug_accounts_survey (accounts);
  if (work_area != NULL && !accounts->topology->tied)
    cug_accounts_assign_lanes (accounts);

  return cug_accounts_relocate (accounts, relocates && !accounts->topology->tied, work_area, error);
}

/**
 * cug_ledger_declare:
 * @self: a ledger
 * @error: return location for an error
 *
 * Settles the ledger by declaring the access of each operator's nodes, and moves nothing. The capture
 * may go on.
 *
 * Returns: whether it did
 *
 * Since: 1.1
 */
gboolean
cug_ledger_declare (CugLedger *self, GError **error)
{
  g_autoptr (CaptureLock) locker = enter_ledger (self, error);

  if (locker == NULL)
    return FALSE;
  if (has_port_block (self->accounts))
    return cug_fail (error, INVALID_ARGUMENT,
                     "The ledger has a block for a port, which may have to move: call relocate()");
  if (self->capture->open && !catch_up (self, error))
    return FALSE;

  part_from_twin (self);
  return settle_accounts (self, FALSE, NULL, error);
}

/**
 * cug_ledger_relocate:
 * @self: a ledger
 * @workspace: (nullable): the one that the graph will be instantiated with
 * @error: return location for an error
 *
 * Settles the ledger after the capture has ended. Beside what [method@Ledger.declare] does, each block
 * that is born and dies within the graph becomes a temporary, and those for ports get memory that
 * nothing else in the graph has. If such a block cannot move, a node copies it.
 *
 * With @workspace, operators get copies of the framework's scratch memory where that lets them run side
 * by side under %CUG_INSTANTIATE_FLAGS_PARALLEL. The workspace keeps those, beside its size.
 *
 * Returns: whether it did
 *
 * Since: 1.1
 */
gboolean
cug_ledger_relocate (CugLedger *self, CugWorkspace *workspace, GError **error)
{
  g_autoptr (CugWorkArea) work_area = NULL;
  g_autoptr (CaptureLock) locker = NULL;

  g_return_val_if_fail (workspace == NULL || CUG_IS_WORKSPACE (workspace), FALSE);

  work_area = workspace != NULL ? cug_workspace_hold (workspace, error) : NULL;
  if (workspace != NULL && work_area == NULL)
    return FALSE;

  locker = enter_ledger (self, error);
  if (locker == NULL || !cug_topology_check_editable (self->accounts->topology, error))
    return FALSE;
  if (work_area != NULL &&
      work_area->lifetime.context != self->accounts->topology->lifetime.context)
    return cug_fail (error, INVALID_ARGUMENT, "The workspace belongs to another device");

  self->accounts->end = MAX (self->accounts->end, self->accounts->topology->vertices->len);
  return settle_accounts (self, TRUE, work_area, error);
}

static CugLot *
find_settled_lot (CugLedger *self, int block)
{
  g_return_val_if_fail (CUG_IS_LEDGER (self), NULL);

  if (self->accounts == NULL || !self->is_settled || (guint) block >= self->accounts->lots->len)
    return NULL;

  return self->accounts->lots->pdata[block];
}

/**
 * cug_ledger_get_fate:
 * @self: a ledger
 * @block: what [method@Ledger.add_block] returned
 *
 * Tells what has become of a block.
 *
 * Returns: its fate; %CUG_BLOCK_FATE_UNUSED if there is no such block, or the ledger is not settled
 *
 * Since: 1.1
 */
CugBlockFate
cug_ledger_get_fate (CugLedger *self, int block)
{
  CugLot *lot = find_settled_lot (self, block);

  return lot != NULL ? cug_lot_get_leader (lot)->fate : CUG_BLOCK_FATE_UNUSED;
}

/**
 * cug_ledger_get_port_memory:
 * @self: a ledger
 * @block: what [method@Ledger.add_block] returned
 *
 * Gets the memory that stands for a block with %CUG_BLOCK_FLAGS_PORT after [method@Ledger.relocate], to
 * add the port with. It may be the block itself, which the graph does not keep: instantiate before the
 * framework frees that, and set the port before each launch from then on.
 *
 * Returns: (transfer none) (nullable): the buffer
 *
 * Since: 1.1
 */
CugBuffer *
cug_ledger_get_port_memory (CugLedger *self, int block)
{
  CugLot *lot = find_settled_lot (self, block);

  return lot != NULL ? lot->outlet : NULL;
}

/**
 * cug_ledger_explain:
 * @self: a ledger
 *
 * Says how many nodes and blocks were left alone, and why. The text is for people, and may change.
 *
 * Returns: (transfer full): a few lines; none unless the ledger is settled
 *
 * Since: 1.1
 */
char *
cug_ledger_explain (CugLedger *self)
{
  g_return_val_if_fail (CUG_IS_LEDGER (self), NULL);

  return self->accounts != NULL && self->is_settled ? cug_accounts_explain (self->accounts)
                                                    : g_strdup ("");
}

/**
 * cug_ledger_close:
 * @self: a ledger
 *
 * Lets go of the graph and of the framework's stream. Later entries fail with %CUG_CUDA_ERROR_CLOSED.
 *
 * Since: 1.1
 */
void
cug_ledger_close (CugLedger *self)
{
  g_return_if_fail (CUG_IS_LEDGER (self));

  if (self->capture == NULL || !cug_thread_check (NULL))
    return;

  g_mutex_lock (&self->capture->lock);
  part_from_twin (self);
  g_mutex_unlock (&self->capture->lock);

  g_clear_pointer (&self->accounts, cug_accounts_free);
  g_clear_pointer (&self->capture, cug_lifetime_unhold);
  cug_releases_run ();
}
