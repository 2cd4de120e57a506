/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-address-book-private.h"

struct _CugAddressWatch
{
  GPtrArray *held;
};

/* The book is sorted by shelf, and then by address. A shelf has the allocations whose sizes need the
 * same number of bits, so a search looks only a short way back on each. Wrappers have shelves of
 * their own, since any number of them may share an address. */
#define N_SIZES 64
#define N_SHELVES (2 * N_SIZES)

/* Finalizers take this lock, so no driver call is made under it. */
static GMutex lock;
static GTree *book;
static guint shelf_lengths[N_SHELVES];
static GSList *watches;
static guint edition;

static guint
get_shelf (const CugAllocation *allocation)
{
  return (allocation->wrapped ? N_SIZES : 0) + g_bit_storage (allocation->size) - 1;
}

static int
compare_allocations (gconstpointer a, gconstpointer b)
{
  const CugAllocation *first = a, *second = b;

  if (get_shelf (first) != get_shelf (second))
    return get_shelf (first) < get_shelf (second) ? -1 : 1;
  if (first->address != second->address)
    return first->address < second->address ? -1 : 1;
  if (first->serial != second->serial)
    return first->serial < second->serial ? -1 : 1;
  return (cug_pointer_to_address (a) > cug_pointer_to_address (b)) -
         (cug_pointer_to_address (a) < cug_pointer_to_address (b));
}

static void
shelve (CugAllocation *allocation)
{
  g_tree_insert (book, allocation, allocation);
  shelf_lengths[get_shelf (allocation)]++;
}

static void
unshelve (CugAllocation *allocation)
{
  g_tree_remove (book, allocation);
  shelf_lengths[get_shelf (allocation)]--;
}

void
cug_address_book_add (CugAllocation *allocation)
{
  g_autoptr (GMutexLocker) locker = NULL;

  if (g_atomic_int_get (&allocation->published) || allocation->address == 0)
    return;

  locker = g_mutex_locker_new (&lock);
  if (book == NULL)
    book = g_tree_new (compare_allocations);
  if (!allocation->published)
    shelve (allocation);
  g_atomic_int_set (&allocation->published, TRUE);
  g_atomic_int_inc (&edition);
}

void
cug_address_book_remove (CugAllocation *allocation)
{
  g_autoptr (GMutexLocker) locker = NULL;

  if (!g_atomic_int_get (&allocation->published))
    return;

  locker = g_mutex_locker_new (&lock);
  unshelve (allocation);
}

void
cug_address_book_resize (CugAllocation *allocation, guint64 size)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (allocation->published)
    unshelve (allocation);
  allocation->size = size;
  if (allocation->published)
    shelve (allocation);
  g_atomic_int_inc (&edition);
}

static int
compare_sizes (gconstpointer a, gconstpointer b)
{
  const CugAllocation *first = *(CugAllocation *const *) a, *second = *(CugAllocation *const *) b;

  return (first->size > second->size) - (first->size < second->size);
}

static void
search_shelf (guint shelf, const CugBackend *backend, guint64 address, GPtrArray *found)
{
  const guint64 largest_size = G_MAXUINT64 >> (N_SIZES - 1 - shelf % N_SIZES);
  CugAllocation key = {
    .address = address, .size = largest_size, .serial = G_MAXUINT64, .wrapped = shelf >= N_SIZES
  };
  GTreeNode *node = g_tree_upper_bound (book, &key);

  /* Entries may nest, so the nearest one below is not the only candidate. */
  for (node = node != NULL ? g_tree_node_previous (node) : g_tree_node_last (book); node != NULL;
       node = g_tree_node_previous (node))
    {
      CugAllocation *allocation = g_tree_node_key (node);

      if (get_shelf (allocation) != shelf || address - allocation->address >= largest_size)
        break;
      if (address - allocation->address < allocation->size &&
          allocation->lifetime.context->backend == backend && cug_lifetime_try_hold (allocation))
        g_ptr_array_add (found, allocation);
    }
}

static void
search_shelves (guint n_shelves, const CugBackend *backend, guint64 address, GPtrArray *found)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  for (guint shelf = 0; shelf < n_shelves; shelf++)
    if (shelf_lengths[shelf] > 0)
      search_shelf (shelf, backend, address, found);

  g_ptr_array_sort (found, compare_sizes);
}

void
cug_address_book_find (const CugBackend *backend, guint64 address, GPtrArray *found)
{
  search_shelves (N_SHELVES, backend, address, found);
}

void
cug_address_book_find_own (const CugBackend *backend, guint64 address, GPtrArray *found)
{
  search_shelves (N_SIZES, backend, address, found);
}

static int
compare_addresses (gconstpointer a, gconstpointer b)
{
  const CugAllocation *first = *(CugAllocation *const *) a, *second = *(CugAllocation *const *) b;

  return (first->address > second->address) - (first->address < second->address);
}

GPtrArray *
cug_address_book_list (const CugBackend *backend)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GPtrArray *listed = g_ptr_array_new_with_free_func (cug_lifetime_unhold);

  for (GTreeNode *node = book != NULL ? g_tree_node_first (book) : NULL; node != NULL;
       node = g_tree_node_next (node))
    {
      CugAllocation *allocation = g_tree_node_key (node);

      if (allocation->lifetime.context->backend == backend && cug_lifetime_try_hold (allocation))
        g_ptr_array_add (listed, allocation);
    }

  g_ptr_array_sort (listed, compare_addresses);
  return listed;
}

guint
cug_address_book_get_edition (void)
{
  return g_atomic_int_get (&edition);
}

CugAddressWatch *
cug_address_watch_begin (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  CugAddressWatch *self = g_new (CugAddressWatch, 1);

  self->held = g_ptr_array_new_with_free_func (cug_lifetime_unhold);
  watches = g_slist_prepend (watches, self);
  return self;
}

void
cug_address_watch_end (CugAddressWatch *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  watches = g_slist_remove (watches, self);
  g_ptr_array_unref (self->held);
  g_free (self);
}

void
cug_address_watch_offer (CugAllocation *allocation)
{
  g_autoptr (GMutexLocker) locker = NULL;

  /* After a fork, a thread that no longer exists may have the lock. */
  if (!g_atomic_int_get (&allocation->published) || !cug_thread_check (NULL))
    return;

  locker = g_mutex_locker_new (&lock);
  for (GSList *link = watches; link != NULL; link = link->next)
    g_ptr_array_add (((CugAddressWatch *) link->data)->held, cug_lifetime_hold (allocation));
}
