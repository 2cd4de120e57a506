/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-vertex-private.h"

#include "core/cug-releases-private.h"

/* What a thread may have borrowed from a vertex. */
typedef struct
{
  CugOperation *operation;
  char *name;
  char *label;
} Loan;

CugVertex *
cug_vertex_new (CugOperation *operation)
{
  CugVertex *self = g_new0 (CugVertex, 1);

  self->operation = operation;
  self->references = 1;
  self->enabled = TRUE;
  return self;
}

CugVertex *
cug_vertex_ref (CugVertex *self)
{
  g_atomic_int_inc (&self->references);
  return self;
}

static void
clear_edges (CugEdges *self)
{
  g_free (self->items);
  *self = (CugEdges){ 0 };
}

void
cug_vertex_clear (CugVertex *self)
{
  cug_vertex_end_loans (self);
  for (guint i = 0; i < self->n_bodies; i++)
    cug_lifetime_unhold (self->bodies[i]);
  self->n_bodies = 0;
  g_clear_pointer (&self->bodies, g_free);
  g_clear_pointer (&self->operation, cug_operation_unref);
  clear_edges (&self->dependencies);
  clear_edges (&self->dependents);
}

void
cug_vertex_unref (CugVertex *self)
{
  if (!g_atomic_int_dec_and_test (&self->references))
    return;

  cug_vertex_clear (self);
  g_clear_pointer (&self->name, g_ref_string_release);
  g_clear_pointer (&self->label, g_ref_string_release);
  if (self->has_had_node)
    g_weak_ref_clear (&self->node);
  g_free (self);
}

static void
append_edge (CugEdges *self, CugEdge edge)
{
  if ((self->length & (self->length - 1)) == 0)
    self->items = g_renew (CugEdge, self->items, MAX (2 * self->length, 1));

  self->items[self->length++] = edge;
}

/* Fills the gap with the last edge, and tells that one's other end. */
static void
remove_edge (CugEdges *self, guint index, gboolean is_dependency)
{
  CugEdge *gap = &self->items[index];
  CugEdges *other_end;

  if (index == --self->length)
    return;

  *gap = self->items[self->length];
  other_end = is_dependency ? &gap->vertex->dependents : &gap->vertex->dependencies;
  other_end->items[gap->mirror].mirror = index;
}

/* Returns the edge's index among @after's dependencies, or -1. It searches the shorter side. */
static gssize
find_edge (const CugVertex *before, const CugVertex *after)
{
  gboolean backwards = after->dependencies.length <= before->dependents.length;
  const CugEdges *shorter = backwards ? &after->dependencies : &before->dependents;

  for (guint i = shorter->length; i-- > 0;)
    if (shorter->items[i].vertex == (backwards ? before : after))
      return backwards ? i : shorter->items[i].mirror;

  return -1;
}

void
cug_vertex_connect (CugVertex *before, CugVertex *after, CUgraphEdgeData data)
{
  append_edge (&after->dependencies,
               (CugEdge){ .vertex = before, .data = data, .mirror = before->dependents.length });
  append_edge (&before->dependents,
               (CugEdge){ .vertex = after, .mirror = after->dependencies.length - 1 });
}

void
cug_vertex_disconnect (CugVertex *before, CugVertex *after)
{
  guint index = find_edge (before, after);

  remove_edge (&before->dependents, after->dependencies.items[index].mirror, FALSE);
  remove_edge (&after->dependencies, index, TRUE);
}

gboolean
cug_vertex_depends_on (const CugVertex *self, const CugVertex *other)
{
  return find_edge (other, self) >= 0;
}

void
cug_vertex_lend (CugVertex *self)
{
  CugHome *home = cug_home_get ();
  GSList *link = self->borrowers;

  if (g_slist_find (link, home) != NULL)
    return;

  /* The place of a thread that has ended is taken over, so that the list stays short. */
  while (link != NULL && !cug_home_has_ended (link->data))
    link = link->next;

  if (link == NULL)
    link = self->borrowers = g_slist_prepend (self->borrowers, NULL);
  g_clear_pointer (&link->data, cug_home_unref);
  link->data = cug_home_ref (home);
}

static void
free_loan (gpointer data)
{
  Loan *loan = data;

  g_clear_pointer (&loan->operation, cug_operation_unref);
  g_clear_pointer (&loan->name, g_ref_string_release);
  g_clear_pointer (&loan->label, g_ref_string_release);
  g_free (loan);
}

static void
send_loan_home (const CugVertex *self, CugHome *home)
{
  Loan *loan = g_new (Loan, 1);
  g_autoptr (CugHold) keepsake = cug_keepsake_new (loan, free_loan);

  loan->operation = self->operation != NULL ? cug_operation_ref (self->operation) : NULL;
  loan->name = cug_name_acquire (self->name);
  loan->label = cug_name_acquire (self->label);
  keepsake->home = cug_home_ref (home);
}

void
cug_vertex_end_loans (CugVertex *self)
{
  if (G_LIKELY (self->borrowers == NULL))
    return;

  for (GSList *link = self->borrowers; link != NULL; link = link->next)
    if (link->data != cug_home_get ())
      send_loan_home (self, link->data);

  g_clear_slist (&self->borrowers, (GDestroyNotify) cug_home_unref);
}

char *
cug_vertex_describe (const CugVertex *self)
{
  const char *kind = self->operation != NULL ? self->operation->klass->name : "closed";
  GString *text = g_string_new (NULL);

  g_string_printf (text, "%s node %u", kind, self->index);
  if (self->name != NULL)
    g_string_append_printf (text, " “%s”", self->name);
  if (self->label != NULL)
    g_string_append_printf (text, " in “%s”", self->label);

  return g_string_free (text, FALSE);
}

gboolean
cug_vertex_blame (const CugVertex *self, GError **error)
{
  g_autofree char *description = cug_vertex_describe (self);

  g_prefix_error (error, "In %s: ", description);
  return FALSE;
}

char *
cug_name_new (const char *text)
{
  g_autofree char *valid = text != NULL ? g_utf8_make_valid (text, -1) : NULL;

  return valid != NULL ? g_ref_string_new (valid) : NULL;
}
