/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/ledger/cug-live-lots-private.h"

#include "cug-macros-private.h"
#include "memory/cug-address-book-private.h"

struct _CugLiveLots
{
  CugAccounts *accounts;
  GTree *live;       /* by address */
  GTree *all;        /* likewise */
  GPtrArray *births; /* the latest first, and only those that are still to come */
  GPtrArray *deaths; /* likewise */

  /* Those that have been born since the last vertex that tethered all so. */
  GPtrArray *loose[CUG_N_TETHERS];
  guint now;

  GHashTable *outsiders; /* words that are no address of the device's; stale ones recur */
};

static int
compare_places (gconstpointer a, gconstpointer b)
{
  const CugLot *first = a, *second = b;

  if (first->start != second->start)
    return first->start < second->start ? -1 : 1;
  return CUG_COMPARE (first->id, second->id);
}

static int
compare_births (gconstpointer a, gconstpointer b)
{
  return (*(CugLot *const *) b)->born - (*(CugLot *const *) a)->born;
}

static int
compare_deaths (gconstpointer a, gconstpointer b)
{
  return (*(CugLot *const *) b)->died - (*(CugLot *const *) a)->died;
}

CugLiveLots *
cug_live_lots_new (CugAccounts *accounts)
{
  CugLiveLots *self = g_new0 (CugLiveLots, 1);

  self->accounts = accounts;
  self->live = g_tree_new (compare_places);
  self->all = g_tree_new (compare_places);
  self->outsiders = g_hash_table_new (NULL, NULL);
  self->births = g_ptr_array_new ();
  self->deaths = g_ptr_array_new ();
  for (guint i = 0; i < CUG_N_TETHERS; i++)
    self->loose[i] = g_ptr_array_new ();

  for (guint i = 0; i < accounts->lots->len; i++)
    {
      CugLot *lot = accounts->lots->pdata[i];

      g_tree_insert (self->all, lot, lot);
      if (lot->died >= 0 && lot->died <= lot->born)
        continue;

      g_ptr_array_add (self->births, lot);
      if (lot->died >= 0)
        g_ptr_array_add (self->deaths, lot);
    }

  g_ptr_array_sort (self->births, compare_births);
  g_ptr_array_sort (self->deaths, compare_deaths);
  return self;
}

void
cug_live_lots_free (CugLiveLots *self)
{
  g_tree_unref (self->live);
  g_tree_unref (self->all);
  g_hash_table_unref (self->outsiders);
  g_ptr_array_unref (self->births);
  g_ptr_array_unref (self->deaths);
  for (guint i = 0; i < CUG_N_TETHERS; i++)
    g_ptr_array_unref (self->loose[i]);
  g_free (self);
}

/* The last one that starts at or below @address. */
static GTreeNode *
find_below (GTree *tree, guint64 address)
{
  GTreeNode *above = g_tree_upper_bound (tree, &(CugLot){ .start = address, .id = G_MAXUINT });

  return above != NULL ? g_tree_node_previous (above) : g_tree_node_last (tree);
}

/* A lot may have others within it, but then they are united. */
static CugLot *
find_live (const CugLiveLots *self, guint64 address)
{
  GTreeNode *node = find_below (self->live, address);
  CugLot *leader = node != NULL ? cug_lot_get_leader (g_tree_node_key (node)) : NULL;

  for (; node != NULL; node = g_tree_node_previous (node))
    {
      CugLot *lot = g_tree_node_key (node);

      if (address < lot->end)
        return lot;
      if (address >= leader->highest || cug_lot_get_leader (lot) != leader)
        break;
    }

  return NULL;
}

static void
bring_to_life (CugLiveLots *self, CugLot *lot)
{
  CugLot *below = find_live (self, lot->start);
  GTreeNode *node = g_tree_insert_node (self->live, lot, lot);

  if (below != NULL)
    cug_lot_unite (below, lot);
  for (node = g_tree_node_next (node); node != NULL; node = g_tree_node_next (node))
    {
      CugLot *above = g_tree_node_key (node);

      if (above->start >= lot->end)
        break;
      cug_lot_unite (above, lot);
    }

  g_ptr_array_add (self->loose[CUG_TETHER_UNDECLARED], lot);
  g_ptr_array_add (self->loose[CUG_TETHER_OPAQUE], lot);
}

static CugLot *
peek_last (const GPtrArray *lots)
{
  return lots->len > 0 ? lots->pdata[lots->len - 1] : NULL;
}

static gboolean
has_died (const CugLiveLots *self, const CugLot *lot)
{
  return lot->died >= 0 && lot->died <= (int) self->now;
}

void
cug_live_lots_advance (CugLiveLots *self, guint vertex)
{
  self->now = vertex;
  while (self->deaths->len > 0 && has_died (self, peek_last (self->deaths)))
    g_tree_remove (self->live, g_ptr_array_steal_index (self->deaths, self->deaths->len - 1));

  while (self->births->len > 0 && peek_last (self->births)->born <= (int) vertex)
    {
      CugLot *lot = g_ptr_array_steal_index (self->births, self->births->len - 1);

      if (!has_died (self, lot))
        bring_to_life (self, lot);
    }
}

/* A buffer of ours may be smaller than the driver's allocation, and may become a port. It is no
 * library's hidden memory: an operator that uses it was given it. */
static gboolean
find_allocation (
    CugContext *context, guint64 address, guint64 *start, guint64 *size, CugBlockFlags *flags)
{
  g_autoptr (GPtrArray) own = NULL;

  if (!cug_address_find_device_range (context, address, start, size))
    return FALSE;

  *flags = CUG_BLOCK_FLAGS_HIDDEN;
  own = g_ptr_array_new_with_free_func (cug_lifetime_unhold);
  cug_address_book_find_own (context->backend, address, own);
  if (own->len > 0)
    {
      const CugAllocation *allocation = own->pdata[0];

      *start = allocation->address;
      *size = allocation->size;
      *flags = allocation->traits & CUG_ALLOCATION_BLANK ? CUG_BLOCK_FLAGS_BLANK : 0;
    }

  return TRUE;
}

/* If the allocation has any lot in it, then the rest of it is free memory of that library's. */
static CugLot *
add_hidden_lot (CugLiveLots *self, guint64 address)
{
  CugContext *context = self->accounts->topology->lifetime.context;
  guint64 start, size;
  CugBlockFlags flags;
  GTreeNode *last;
  CugLot *lot;

  if (g_hash_table_contains (self->outsiders, cug_address_to_pointer (address)))
    return NULL;
  if (!find_allocation (context, address, &start, &size, &flags))
    {
      g_hash_table_add (self->outsiders, cug_address_to_pointer (address));
      return NULL;
    }

  last = find_below (self->all, start + size - 1);
  if (last != NULL && ((CugLot *) g_tree_node_key (last))->start >= start)
    return NULL;

  lot = cug_accounts_add_lot (self->accounts, start, size, -1, -1, flags);
  lot->is_found = TRUE;
  g_tree_insert (self->all, lot, lot);
  bring_to_life (self, lot);
  return lot;
}

CugLot *
cug_live_lots_find (CugLiveLots *self, guint64 address)
{
  CugLot *lot;

  if (!cug_word_may_be_address (address))
    return NULL;

  lot = find_live (self, address);
  return lot != NULL ? lot : add_hidden_lot (self, address);
}

gboolean
cug_live_lots_ever_start_at (const CugLiveLots *self, guint64 address)
{
  GTreeNode *node = find_below (self->all, address);

  return node != NULL && ((CugLot *) g_tree_node_key (node))->start == address;
}

void
cug_live_lots_tether (CugLiveLots *self, CugTether tether)
{
  GPtrArray *loose = self->loose[tether];

  for (guint i = 0; i < loose->len; i++)
    if (!has_died (self, loose->pdata[i]))
      cug_lot_tether (loose->pdata[i], tether);

  g_ptr_array_set_size (loose, 0);
}
