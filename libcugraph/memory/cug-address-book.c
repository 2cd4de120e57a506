/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-address-book-private.h"

struct _CugAddressWatch
{
  GPtrArray *held;
};

/* Finalizers take this lock, so no driver call is made under it. */
static GMutex lock;
static GTree *book;
static guint64 largest_size;
static GSList *watches;
static guint edition;

static int
compare_allocations (gconstpointer a, gconstpointer b)
{
  const CugAllocation *first = a, *second = b;

  if (first->address != second->address)
    return first->address < second->address ? -1 : 1;
  if (first->serial != second->serial)
    return first->serial < second->serial ? -1 : 1;
  return (cug_pointer_to_address (a) > cug_pointer_to_address (b)) -
         (cug_pointer_to_address (a) < cug_pointer_to_address (b));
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
  g_tree_insert (book, allocation, allocation);
  largest_size = MAX (largest_size, allocation->size);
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
  g_tree_remove (book, allocation);
  if (g_tree_nnodes (book) == 0)
    largest_size = 0;
}

void
cug_address_book_resize (CugAllocation *allocation, guint64 size)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  allocation->size = size;
  largest_size = MAX (largest_size, size);
  g_atomic_int_inc (&edition);
}

static int
compare_sizes (gconstpointer a, gconstpointer b)
{
  const CugAllocation *first = *(CugAllocation *const *) a, *second = *(CugAllocation *const *) b;

  return (first->size > second->size) - (first->size < second->size);
}

void
cug_address_book_find (const CugBackend *backend, guint64 address, GPtrArray *found)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  CugAllocation key = { .address = address, .serial = G_MAXUINT64 };
  GTreeNode *node;

  if (book == NULL)
    return;

  /* Entries may nest, so the nearest one below is not the only candidate. */
  node = g_tree_upper_bound (book, &key);
  for (node = node != NULL ? g_tree_node_previous (node) : g_tree_node_last (book); node != NULL;
       node = g_tree_node_previous (node))
    {
      CugAllocation *allocation = g_tree_node_key (node);

      if (address - allocation->address >= largest_size)
        break;
      if (address - allocation->address < allocation->size &&
          allocation->lifetime.context->backend == backend && cug_lifetime_try_hold (allocation))
        g_ptr_array_add (found, allocation);
    }

  g_ptr_array_sort (found, compare_sizes);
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
