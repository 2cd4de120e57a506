/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/ledger/cug-accounts-private.h"

static void
free_lot (gpointer data)
{
  CugLot *self = data;

  g_clear_object (&self->outlet);
  g_clear_object (&self->place);
  g_free (self);
}

CugAccounts *
cug_accounts_new (CugTopology *topology)
{
  CugAccounts *self = g_new (CugAccounts, 1);

  *self = (CugAccounts){
    .topology = cug_lifetime_hold (topology),
    .first = topology->vertices->len,
    .end = topology->vertices->len,
    .lots = g_ptr_array_new_with_free_func (free_lot),
    .operators = g_array_new (FALSE, FALSE, sizeof (CugOperatorRecord)),
    .mentions = g_array_new (FALSE, FALSE, sizeof (CugMention)),
    .uses = g_array_sized_new (FALSE, FALSE, sizeof (CugLotUse), 1),
    .n_lanes = 1,
  };
  return self;
}

void
cug_accounts_free (CugAccounts *self)
{
  g_ptr_array_unref (self->lots);
  g_array_unref (self->operators);
  g_array_unref (self->mentions);
  g_array_unref (self->uses);
  g_free (self->vertices);
  cug_lifetime_unhold (self->topology);
  g_free (self);
}

CugLot *
cug_accounts_add_lot (
    CugAccounts *self, guint64 address, guint64 size, int born, int died, CugBlockFlags flags)
{
  gboolean is_port = (flags & CUG_BLOCK_FLAGS_PORT) != 0;
  CugLot *lot = g_new (CugLot, 1);

  *lot = (CugLot){
    .start = address,
    .end = address + size,
    .born = born,
    .died = died,
    .id = self->lots->len,
    .flags = flags,
    .leader = lot,
    .lowest = address,
    .highest = address + size,
    .traits = flags & CUG_BLOCK_FLAGS_BLANK ? CUG_ALLOCATION_BLANK : 0,
    .outlasts = !is_port && (born < 0 || died < 0),
    .port = is_port ? lot : NULL,
  };
  g_ptr_array_add (self->lots, lot);
  return lot;
}

CugLot *
cug_lot_get_leader (CugLot *self)
{
  while (self->leader != self)
    self = self->leader = self->leader->leader;

  return self;
}

void
cug_lot_unite (CugLot *self, CugLot *other)
{
  self = cug_lot_get_leader (self);
  other = cug_lot_get_leader (other);
  if (self == other)
    return;

  other->leader = self;
  self->lowest = MIN (self->lowest, other->lowest);
  self->highest = MAX (self->highest, other->highest);
  self->traits |= other->traits;
  self->is_used |= other->is_used;
  self->is_written |= other->is_written;
  self->is_held |= other->is_held;
  self->outlasts |= other->outlasts || (self->port != NULL && other->port != NULL);
  self->port = self->port != NULL ? self->port : other->port;
  cug_lot_tether (self, other->tether);
}

void
cug_lot_tether (CugLot *self, CugTether tether)
{
  self = cug_lot_get_leader (self);

  /* The first reason stands, unless the new one says that a node may write the lot unseen. */
  if (tether == CUG_TETHER_OPAQUE)
    self->tether = tether;
  else if (self->tether <= CUG_TETHER_UNDECLARED)
    self->tether = MAX (self->tether, tether);
}

static guint
count_undeclared_vertices (const CugAccounts *self)
{
  guint count = 0;

  for (guint i = self->first; i < self->end; i++)
    count += !cug_accounts_get_vertex (self, i)->is_declared;

  return count;
}

char *
cug_accounts_explain (const CugAccounts *self)
{
  static const char *const reasons[CUG_N_TETHERS] = {
    [CUG_TETHER_UNDECLARED] = "a node that is not declared runs while they are allocated",
    [CUG_TETHER_OPAQUE] = "a node that cannot be changed may use them",
    [CUG_TETHER_INDIRECT] =
        "a kernel may find them by other means than an address in its arguments",
    [CUG_TETHER_DOUBTFUL] = "a word that points into them may also be a number",
    [CUG_TETHER_UNWRITTEN] = "no node writes them",
  };
  guint n_temporaries = 0, n_copied = 0, n_tethered[CUG_N_TETHERS] = { 0 };
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < self->lots->len; i++)
    {
      CugLot *lot = self->lots->pdata[i], *leader = cug_lot_get_leader (lot);

      n_temporaries += leader->fate == CUG_BLOCK_FATE_TEMPORARY;
      n_copied += lot->outlet != NULL && lot->outlet != leader->place && leader->is_used;
      if (leader->fate == CUG_BLOCK_FATE_IN_PLACE && !leader->outlasts)
        n_tethered[leader->tether]++;
    }

  g_string_append_printf (text,
                          "Ledger: %u of %u nodes stay undeclared; blocks that became temporaries: "
                          "%u; ports that need a copy: %u; lanes of scratch memory: %u.\n",
                          count_undeclared_vertices (self), self->end - self->first, n_temporaries,
                          n_copied, self->n_lanes);
  for (CugTether i = CUG_TETHER_UNDECLARED; i < CUG_N_TETHERS; i++)
    if (n_tethered[i] > 0)
      g_string_append_printf (text, "  Blocks that stay in place, since %s: %u.\n", reasons[i],
                              n_tethered[i]);

  return g_string_free (text, FALSE);
}
