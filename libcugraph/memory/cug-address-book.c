/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-address-book-private.h"

#include "cug-macros-private.h"

struct _CugAddressWatch
{
  GPtrArray *held;
};

/* The book is sorted by shelf, address and size. A shelf has the allocations whose sizes need the
 * same number of bits, so a search looks only a short way back on each. Wrappers have shelves of
 * their own, since any number of them may share an address. */
#define N_SIZES 64
#define N_SHELVES (2 * N_SIZES)

#define LOG_LENGTH 1024

/* Finalizers take this lock, so no driver call is made under it. */
static GMutex lock;
static GTree *book;
static guint shelf_lengths[N_SHELVES];
static GSList *watches;
static CugExtent log_entries[LOG_LENGTH];           /* a ring */
static guint64 current_edition;                     /* atomic */
static CugExtent bounds = { .start = G_MAXUINT64 }; /* of all that were ever listed; atomic */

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
  if (first->size != second->size)
    return first->size < second->size ? -1 : 1;
  if (first->serial != second->serial)
    return first->serial < second->serial ? -1 : 1;
  return (cug_pointer_to_address (a) > cug_pointer_to_address (b)) -
         (cug_pointer_to_address (a) < cug_pointer_to_address (b));
}

static void
shelve_allocation (CugAllocation *allocation)
{
  g_tree_insert (book, allocation, allocation);
  shelf_lengths[get_shelf (allocation)]++;

  __atomic_store_n (&bounds.start, MIN (bounds.start, allocation->address), __ATOMIC_RELAXED);
  __atomic_store_n (&bounds.end, MAX (bounds.end, allocation->address + allocation->size),
                    __ATOMIC_RELAXED);
  log_entries[current_edition % LOG_LENGTH] =
      (CugExtent){ .start = allocation->address, .end = allocation->address + allocation->size };
  __atomic_store_n (&current_edition, current_edition + 1, __ATOMIC_RELEASE);
}

static void
unshelve_allocation (CugAllocation *allocation)
{
  g_tree_remove (book, allocation);
  shelf_lengths[get_shelf (allocation)]--;
}

void
cug_address_book_list_only (CugAllocation *allocation)
{
  g_autoptr (GMutexLocker) locker = NULL;

  if (g_atomic_int_get (&allocation->published) || allocation->address == 0)
    return;

  locker = g_mutex_locker_new (&lock);
  if (book == NULL)
    book = g_tree_new (compare_allocations);
  if (!allocation->published)
    shelve_allocation (allocation);
  g_atomic_int_set (&allocation->published, TRUE);
}

void
cug_address_book_remove (CugAllocation *allocation)
{
  g_autoptr (GMutexLocker) locker = NULL;

  if (!g_atomic_int_get (&allocation->published))
    return;

  locker = g_mutex_locker_new (&lock);
  unshelve_allocation (allocation);
}

void
cug_address_book_resize (CugAllocation *allocation, guint64 size)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (allocation->published)
    unshelve_allocation (allocation);
  allocation->size = size;
  if (allocation->published)
    shelve_allocation (allocation);
}

static int
compare_sizes (gconstpointer a, gconstpointer b)
{
  const CugAllocation *first = *(CugAllocation *const *) a, *second = *(CugAllocation *const *) b;

  return CUG_COMPARE (first->size, second->size);
}

static guint64
get_largest_size (guint shelf)
{
  return G_MAXUINT64 >> (N_SIZES - 1 - shelf % N_SIZES);
}

/* The shelf's last entry that starts at or below @address; of several at one address, the largest. If
 * the shelf has none, the result is on an earlier shelf, or is NULL. */
static GTreeNode *
find_last_entry (guint shelf, guint64 address)
{
  CugAllocation key = {
    .address = address,
    .size = get_largest_size (shelf),
    .serial = G_MAXUINT64,
    .wrapped = shelf >= N_SIZES,
  };
  GTreeNode *node = g_tree_upper_bound (book, &key);

  return node != NULL ? g_tree_node_previous (node) : g_tree_node_last (book);
}

static void
search_shelf (guint shelf, const CugBackend *backend, guint64 address, GPtrArray *found)
{
  const guint64 largest_size = get_largest_size (shelf);

  /* Entries may nest, so the nearest one below is not the only candidate. */
  for (GTreeNode *node = find_last_entry (shelf, address); node != NULL;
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

gboolean
cug_address_book_may_have (guint64 address)
{
  return address >= __atomic_load_n (&bounds.start, __ATOMIC_RELAXED) &&
         address < __atomic_load_n (&bounds.end, __ATOMIC_RELAXED);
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

static gboolean
shelf_overlaps (guint shelf, const CugBackend *backend, CugExtent extent)
{
  GTreeNode *node = find_last_entry (shelf, extent.end - 1);

  while (node != NULL && get_shelf (g_tree_node_key (node)) == shelf)
    {
      const CugAllocation *allocation = g_tree_node_key (node);
      guint64 distance = extent.start - MIN (extent.start, allocation->address);

      if (distance >= get_largest_size (shelf))
        return FALSE;

      /* The other entries at one address are no larger, so they are skipped. */
      if (distance >= allocation->size)
        node = find_last_entry (shelf, allocation->address - 1);
      else if (allocation->lifetime.context->backend != backend)
        node = g_tree_node_previous (node);
      else
        return TRUE;
    }

  return FALSE;
}

gboolean
cug_address_book_overlaps (const CugBackend *backend, CugExtent extent)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  for (guint shelf = 0; shelf < N_SHELVES; shelf++)
    if (shelf_lengths[shelf] > 0 && shelf_overlaps (shelf, backend, extent))
      return TRUE;

  return FALSE;
}

static int
compare_addresses (gconstpointer a, gconstpointer b)
{
  const CugAllocation *first = *(CugAllocation *const *) a, *second = *(CugAllocation *const *) b;

  return CUG_COMPARE (first->address, second->address);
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

guint64
cug_address_book_get_edition (void)
{
  return __atomic_load_n (&current_edition, __ATOMIC_ACQUIRE);
}

gboolean
cug_address_book_read_log (guint64 *edition, GArray *extents)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  gboolean remembers = current_edition - *edition <= LOG_LENGTH;

  for (guint64 i = *edition; remembers && i < current_edition; i++)
    g_array_append_val (extents, log_entries[i % LOG_LENGTH]);

  *edition = current_edition;
  return remembers;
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

void
cug_address_book_add (CugAllocation *allocation)
{
  g_atomic_int_set (&allocation->base->handed_out, TRUE);
  cug_address_book_list_only (allocation);
}

gboolean
cug_address_starts_memory (CugContext *context, guint64 address)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new_with_free_func (cug_lifetime_unhold);

  cug_address_book_find (context->backend, address, found);
  for (guint i = 0; i < found->len; i++)
    if (((CugAllocation *) found->pdata[i])->address == address)
      return TRUE;

  return FALSE;
}
