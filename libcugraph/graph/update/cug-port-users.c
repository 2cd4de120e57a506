/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-port-users-private.h"

#include "graph/model/cug-edit-private.h"
#include "graph/model/cug-port-binding-private.h"
#include "graph/update/cug-bindings-private.h"
#include "graph/update/cug-patch-private.h"
#include "kernel/cug-launch-words-private.h"

#define MOST_PORTS_BLAMED 8

/* An operand that has been exchanged in its operation, with no copy of that. */
typedef struct
{
  const CugPortRecord *port;
  CugPortUser user;
  CugOperand operand;
} Edit;

static gboolean
index_port_users (CugTopology *topology, CugVertex *vertex, gpointer users_by_id)
{
  for (guint i = 0; i < vertex->operation->n_operands; i++)
    {
      guint32 id = vertex->operation->operands[i].port;
      CugPortUser user = { .topology = topology, .vertex = vertex, .operand = i };
      GArray *users = id != 0 ? g_hash_table_lookup (users_by_id, GUINT_TO_POINTER (id)) : NULL;

      if (users != NULL)
        g_array_append_val (users, user);
    }

  return TRUE;
}

const GArray *
cug_executable_get_port_users (CugExecutable *self, guint port)
{
  g_autoptr (GHashTable) users_by_id = NULL;

  if (G_LIKELY (self->port_users != NULL))
    return self->port_users->pdata[port];

  users_by_id = g_hash_table_new (NULL, NULL);
  self->port_users = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref);
  for (guint i = 0; i < cug_ports_count (self->root->ports); i++)
    {
      GArray *users = g_array_new (FALSE, FALSE, sizeof (CugPortUser));

      g_ptr_array_add (self->port_users, users);
      g_hash_table_insert (users_by_id, GUINT_TO_POINTER (cug_ports_get (self->root->ports, i)->id),
                           users);
    }

  cug_topology_walk (self->root, index_port_users, users_by_id);
  return self->port_users->pdata[port];
}

/* Exchanges a port's pending value, or the lack of one, with that of a setting. */
static void
exchange_pending (CugExecutable *self, CugPortSetting *setting)
{
  CugPortRecord *port = cug_ports_get (self->root->ports, setting->port);
  CugPortValue value = port->pending;
  gboolean was_pending = port->is_pending;

  g_mutex_lock (&port->lock);
  port->pending = setting->former;
  port->is_pending = setting->was_pending;
  g_mutex_unlock (&port->lock);

  setting->former = value;
  setting->was_pending = was_pending;
  if (port->is_pending && !was_pending)
    g_array_append_val (self->pending_ports, setting->port);

  /* Settings are taken back in reverse order. */
  if (!port->is_pending)
    g_array_set_size (self->pending_ports, self->pending_ports->len - 1);
}

static gboolean
stage_setting (CugExecutable *self, CugPortSetting *setting, GError **error)
{
  const CugPortRecord *port = cug_ports_get (self->root->ports, setting->port);
  CugPortValue value;

  if (!cug_port_record_read (port, self->lifetime.context, setting->given, &value, error))
    return FALSE;

  setting->former = value;
  setting->was_pending = TRUE;
  exchange_pending (self, setting);
  return TRUE;
}

/* An operation is changed in place, and so must be the vertex's alone. */
static gboolean
take_operation_over (CugExecutable *self, const CugPortUser *user, GError **error)
{
  CugVertex *vertex = user->vertex;

  cug_vertex_end_loans (vertex);
  cug_bindings_remember (self->lineage, user->topology, vertex, vertex->operation);
  cug_topology_touch (user->topology, vertex);
  return cug_operation_unshare (&vertex->operation, error);
}

static void
exchange_edit (Edit *edit)
{
  cug_operation_exchange_operand (edit->user.vertex->operation, edit->user.operand, &edit->operand);
}

static gboolean
blame_edit (const Edit *edit, GError **error)
{
  cug_vertex_blame (edit->user.vertex, error);
  return cug_port_record_blame (edit->port, error);
}

static gboolean
edit_users (CugExecutable *self, guint index, GError **error)
{
  const CugPortRecord *port = cug_ports_get (self->root->ports, index);
  const GArray *users = cug_executable_get_port_users (self, index);

  for (guint i = 0; i < users->len; i++)
    {
      Edit edit = { .port = port, .user = g_array_index (users, CugPortUser, i) };

      if (!take_operation_over (self, &edit.user, error) ||
          !cug_port_move_operand (port, edit.user.vertex->operation, edit.user.operand,
                                  &port->pending, &edit.operand, error))
        return blame_edit (&edit, error);

      exchange_edit (&edit);
      g_array_append_val (self->edits, edit);
    }

  return TRUE;
}

static gboolean
overlaps_other_operand (const CugOperation *operation, const CugOperand *operand)
{
  CUG_FOR_EACH_OPERAND (other, operation)
    if (other != operand && cug_operand_is_memory (other) && cug_operand_is_memory (operand) &&
        cug_ranges_overlap (other->address, other->size, operand->address, operand->size))
      return TRUE;

  return FALSE;
}

static void
exchange_edits_beside (CugExecutable *self, const Edit *edit)
{
  for (guint i = 0; i < self->edits->len; i++)
    {
      Edit *other = &g_array_index (self->edits, Edit, i);

      if (other->user.vertex == edit->user.vertex && other->port != edit->port)
        exchange_edit (other);
    }
}

/* Several ports may have changed the operation that failed its check. This finds an edit of the one
 * that gives the same @failure by itself, or else gives @first. */
static const Edit *
find_guilty_edit (CugExecutable *self, const Edit *first, const GError *failure)
{
  const Edit *end = &g_array_index (self->edits, Edit, self->edits->len);

  for (const Edit *edit = first; edit < end; edit++)
    {
      g_autoptr (GError) alone = NULL;

      if (edit->user.vertex != first->user.vertex)
        continue;

      exchange_edits_beside (self, edit);
      (void) cug_topology_check_operation (edit->user.topology, edit->user.vertex->operation,
                                           &alone);
      exchange_edits_beside (self, edit);
      if (alone != NULL && g_str_equal (alone->message, failure->message))
        return edit;
    }

  return first;
}

/* All the later kernels of a framework's operator count as using its input, but few are given it. */
static gboolean
changes_node (const Edit *edit)
{
  const CugOperation *operation = edit->user.vertex->operation;

  return operation->operands[edit->user.operand].tag != CUG_OPERAND_IMPLIED ||
         cug_launch_has_word_of (cug_operation_as_launch (operation), edit->user.operand);
}

/* Checks each edited operation once, and lists its step. REFUSED means that it failed with operands
 * that overlap, which the next setting may mend. */
static CugVerdict
list_edited_steps (CugExecutable *self, GError **reason)
{
  guint mark = ++self->n_port_flushes;
  g_autoptr (GError) overlap = NULL;

  g_array_set_size (self->patches, 0);
  for (guint i = 0; i < self->edits->len; i++)
    {
      const Edit *edit = &g_array_index (self->edits, Edit, i);
      CugVertex *vertex = edit->user.vertex;
      CugBlock *block = cug_plan_find_block (self->plan, edit->user.topology);
      CugStep *step = block != NULL ? &block->vertex_steps[vertex->index] : NULL;

      if (step != NULL && changes_node (edit))
        step->last_edit_of_node = mark;
      if (step != NULL && step->last_edit == mark)
        continue;

      if (!cug_topology_check_operation (edit->user.topology, vertex->operation, reason))
        {
          edit = find_guilty_edit (self, edit, *reason);
          blame_edit (edit, reason);
          if (!overlaps_other_operand (vertex->operation,
                                       &vertex->operation->operands[edit->user.operand]))
            return CUG_VERDICT_FAILED;

          g_clear_error (&overlap);
          overlap = g_steal_pointer (reason);
        }

      if (step == NULL && edit->user.topology->frozen)
        {
          (void) cug_fail_tied (reason, "A child that other code captured cannot be changed");
          blame_edit (edit, reason);
          return CUG_VERDICT_FAILED;
        }

      if (step != NULL)
        {
          step->last_edit = mark;
          g_array_append_vals (self->patches, (&(CugPatch){ .step = step, .is_new = TRUE }), 1);
        }
    }

  for (guint i = 0; i < self->patches->len; i++)
    {
      CugPatch *patch = &g_array_index (self->patches, CugPatch, i);

      patch->keeps_node = patch->step->last_edit_of_node != mark;
    }

  *reason = g_steal_pointer (&overlap);
  return *reason != NULL ? CUG_VERDICT_REFUSED : CUG_VERDICT_HOLDS;
}

typedef enum
{
  FLUSH_DONE,
  FLUSH_DEFERRED,
  FLUSH_FAILED,
} Flush;

typedef enum
{
  PURPOSE_LAUNCH,
  PURPOSE_SET,
  PURPOSE_CHECK, /* other ports are waiting for the launch, and a new value joins them */
} Purpose;

static void
blame_pending_ports (CugExecutable *self, GError **error)
{
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < MIN (self->pending_ports->len, MOST_PORTS_BLAMED); i++)
    g_string_append_printf (
        names, i > 0 ? ", “%s”" : "“%s”",
        cug_ports_get (self->root->ports, g_array_index (self->pending_ports, guint, i))->name);

  g_prefix_error (error, "For port%s %s%s: ", self->pending_ports->len > 1 ? "s" : "", names->str,
                  self->pending_ports->len > MOST_PORTS_BLAMED ? " and others" : "");
}

/* A port takes memory of any class, so what only the driver refuses needs no flag. */
static Flush
patch_edited_steps (CugExecutable *self, CugAttempt *attempt, Purpose purpose, GError **error)
{
  gboolean for_launch = purpose == PURPOSE_LAUNCH;
  g_autoptr (GError) reason = NULL;
  CugVerdict verdict = list_edited_steps (self, &reason);

  if (verdict == CUG_VERDICT_REFUSED && !for_launch)
    return FLUSH_DEFERRED;

  if (verdict != CUG_VERDICT_HOLDS)
    {
      g_propagate_error (error, g_steal_pointer (&reason));
      return FLUSH_FAILED;
    }

  if (purpose == PURPOSE_CHECK)
    return FLUSH_DEFERRED;

  verdict = cug_executable_patch (self, attempt, &reason);
  if (G_LIKELY (verdict == CUG_VERDICT_HOLDS))
    return FLUSH_DONE;
  if (verdict != CUG_VERDICT_FAILED && !for_launch && !self->root->tied)
    return FLUSH_DEFERRED;

  if (verdict == CUG_VERDICT_REFUSED && attempt->passes_followed)
    verdict = CUG_VERDICT_REBUILD;
  if (cug_executable_rebuild_for (self, verdict, reason, error))
    return FLUSH_DONE;

  blame_pending_ports (self, error);
  return FLUSH_FAILED;
}

static void
commit_pending_ports (CugExecutable *self)
{
  for (guint i = 0; i < self->edits->len; i++)
    {
      CugLifetime *replaced = g_array_index (self->edits, Edit, i).operand.lifetime;

      if (replaced != NULL)
        cug_lifetime_inherit_uses (replaced, &self->lifetime);
    }

  for (guint i = 0; i < self->pending_ports->len; i++)
    {
      CugPortRecord *port =
          cug_ports_get (self->root->ports, g_array_index (self->pending_ports, guint, i));
      g_auto (CugPortValue) replaced = port->value;

      g_mutex_lock (&port->lock);
      port->value = port->pending;
      port->pending = (CugPortValue){ 0 };
      port->is_pending = FALSE;
      g_mutex_unlock (&port->lock);
    }

  g_array_set_size (self->pending_ports, 0);
}

static Flush
flush_pending_ports (
    CugExecutable *self, const guint *ports, guint n_ports, Purpose purpose, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  CugAttempt attempt = { 0 };
  Flush flush = FLUSH_DONE;

  if (!cug_scope_enter (&scope, self->lifetime.context, error) ||
      !cug_executable_follow_workspace (self, error))
    return FLUSH_FAILED;

  if (G_UNLIKELY (self->edits == NULL))
    self->edits = g_array_new (FALSE, FALSE, sizeof (Edit));
  for (guint i = 0; i < n_ports && flush == FLUSH_DONE; i++)
    if (!edit_users (self, ports[i], error))
      flush = FLUSH_FAILED;

  if (flush == FLUSH_DONE)
    flush = patch_edited_steps (self, &attempt, purpose, error);

  if (flush == FLUSH_DONE)
    commit_pending_ports (self);
  else
    {
      for (guint i = 0; i < self->edits->len; i++)
        exchange_edit (&g_array_index (self->edits, Edit, i));
      cug_executable_unpatch (self, &attempt);
    }

  for (guint i = 0; i < self->edits->len; i++)
    cug_operand_clear (&g_array_index (self->edits, Edit, i).operand);
  g_array_set_size (self->edits, 0);
  return flush;
}

gboolean
cug_executable_set_ports (
    CugExecutable *self, CugPortSetting *settings, gsize count, gboolean for_launch, GError **error)
{
  gboolean only_checks =
      !for_launch && count == 1 && self->pending_ports->len > 0 && !self->root->tied;
  const GArray *pending = self->pending_ports;
  Flush flush = FLUSH_DONE;
  gsize n_staged = 0;
  gboolean is_set;

  while (n_staged < count && stage_setting (self, &settings[n_staged], error))
    n_staged++;

  if (n_staged == count && only_checks)
    flush = flush_pending_ports (self, &settings->port, 1, PURPOSE_CHECK, error);
  else if (n_staged == count && pending->len > 0)
    flush = flush_pending_ports (self, (const guint *) pending->data, pending->len,
                                 for_launch ? PURPOSE_LAUNCH : PURPOSE_SET, error);

  is_set = n_staged == count && flush != FLUSH_FAILED;
  while (n_staged-- > 0)
    {
      if (!is_set)
        exchange_pending (self, &settings[n_staged]);
      cug_port_value_clear (&settings[n_staged].former);
    }

  return is_set;
}
