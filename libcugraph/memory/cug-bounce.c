/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-bounce-private.h"

#include "core/cug-fence-private.h"
#include "core/cug-spoiling-private.h"
#include "core/cug-submit-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-heap-private.h"

/* The stream writes a flag after the copy. Watching that shows the end half a microsecond sooner than the
 * driver's wait does, which takes over if the copy is slow to come or a kernel has faulted. */
#define SPIN_TIME 50
#define FLAG_SIZE 256

typedef struct
{
  CugLifetime lifetime;
  CugHeap *heap; /* kept; unpooled, since a stream writes no flag into a pool's host memory */
  GMutex lock;
  GSList *idle; /* holds on pinned allocations */
} Bounces;

/* A copy to or from the host, and then a write to the flag. */
typedef struct
{
  CugOperation operation;
  CugOperand operands[2];
  CugTimeline *timeline;
  guint64 size;
  int *flag;
  guint64 *stamp; /* gets the stamp that the flag closes, if the stream is to write the flag */
} Hop;

static void
shed_bounces (CugLifetime *lifetime, gboolean out_of_memory)
{
  Bounces *self = (Bounces *) lifetime;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_clear_slist (&self->idle, cug_lifetime_unhold);
}

static void
release_bounces (CugLifetime *lifetime)
{
  cug_context_remove_cache (lifetime->context, lifetime);
  shed_bounces (lifetime, FALSE);
  g_mutex_clear (&((Bounces *) lifetime)->lock);
}

static gpointer
new_bounces (CugDevice *device, gconstpointer unused, GError **error)
{
  static const CugLifetimeClass bounces_class = { .release = release_bounces,
                                                  .shed = shed_bounces };
  const CugPoolOptions options = { .kind = CUG_MEMORY_KIND_PINNED, .release_threshold = -1 };
  Bounces *self = cug_lifetime_new (&bounces_class, sizeof *self, device->context);

  self->heap = cug_heap_new (cug_pool_get (device, &options), 0);
  cug_lifetime_keep (self, self->heap);
  g_mutex_init (&self->lock);
  cug_context_add_cache (device->context, self);
  return self;
}

/* Returns a link whose data is a hold. */
static GSList *
take_bounce (Bounces *self, CugDevice *device, GError **error)
{
  g_autoptr (CugBuffer) buffer = NULL;
  GSList *link;

  g_mutex_lock (&self->lock);
  link = self->idle;
  self->idle = g_slist_remove_link (self->idle, link);
  g_mutex_unlock (&self->lock);

  if (link != NULL)
    return link;

  buffer = cug_heap_allocate (self->heap, device, FLAG_SIZE + CUG_LARGEST_BOUNCE, error);
  if (buffer == NULL)
    return NULL;

  return g_slist_prepend (NULL, cug_lifetime_hold (buffer->allocation));
}

static gboolean
enqueue_hop (const CugOperation *operation, const CugSite *site, GError **error)
{
  const Hop *self = (const Hop *) operation;
  CUresult result;

  if (!cug_operation_check_resident (operation, error))
    return FALSE;

  result = site->driver->MemcpyAsync (self->operands[CUG_DESTINATION].address,
                                      self->operands[CUG_SOURCE].address, self->size, site->stream);
  if (!cug_context_check (site->context, result, "copy", error))
    return FALSE;

  /* Other code that has the stream must find it done afterwards, which only the driver's wait ensures. */
  if (!self->timeline->exposed && site->driver->StreamWriteValue32 != NULL &&
      site->driver->StreamWriteValue32 (site->stream, cug_pointer_to_address (self->flag), TRUE,
                                        0) == CUDA_SUCCESS)
    *self->stamp = cug_timeline_close_stamp (self->timeline);

  return TRUE;
}

static gboolean
spin_for_flag (const int *flag)
{
  gint64 deadline = g_get_monotonic_time () + SPIN_TIME;

  for (guint i = 1; !g_atomic_int_get (flag); i++)
    if (i % 256 == 0 && g_get_monotonic_time () > deadline)
      return FALSE;

  return TRUE;
}

static gboolean
run_hop (CugTimeline *timeline,
         const CugCopy *copy,
         CugAllocation *bounce,
         gboolean upload,
         GError **error)
{
  static const CugOperationClass hop_class = { .name = "transfer that waits",
                                               .enqueue = enqueue_hop };
  int earlier_reports = cug_spoiling_count_reports ();
  guint host = upload ? CUG_SOURCE : CUG_DESTINATION;
  gpointer theirs = cug_address_to_pointer (copy->operands[host].address);
  gpointer ours = cug_address_to_pointer (bounce->address + FLAG_SIZE);
  guint64 stamp = 0;
  Hop self = {
    .operands = { copy->operands[0], copy->operands[1] },
    .timeline = timeline,
    .size = copy->size,
    .flag = cug_address_to_pointer (bounce->address),
    .stamp = &stamp,
  };
  gboolean bounced = cug_bounce_is_quicker (copy->size, upload);

  CUG_OPERATION_INIT (&self, &hop_class);
  self.operands[host] = (CugOperand){
    .lifetime = &bounce->lifetime,
    .address = cug_pointer_to_address (bounced ? ours : theirs),
  };
  *self.flag = FALSE;
  if (bounced && upload)
    memcpy (ours, theirs, copy->size);
  if (!cug_timeline_submit (timeline, &self.operation, FALSE, error))
    return FALSE;

  if (stamp != 0 && spin_for_flag (self.flag))
    cug_fences_advance (timeline, stamp);
  else if (bounced ? !cug_timeline_synchronize (timeline, error)
                   : !cug_timeline_synchronize_unchecked (timeline, error))
    return FALSE;

  if (!cug_timeline_check_unspoiled (timeline, earlier_reports, error))
    return FALSE;
  if (bounced && !upload)
    memcpy (theirs, ours, copy->size);
  return TRUE;
}

gboolean
cug_bounce_transfer (
    CugDevice *device, CugTimeline *timeline, const CugCopy *copy, gboolean upload, GError **error)
{
  static gsize key;
  Bounces *self;
  GSList *link;

  if (g_once_init_enter (&key))
    g_once_init_leave (&key, g_quark_from_static_string ("cug-bounces"));

  self = cug_device_get_shared (device, key, new_bounces, NULL, NULL);
  if (!cug_operation_check (&copy->operation, device->context, error))
    return FALSE;

  link = take_bounce (self, device, error);
  if (link == NULL)
    return FALSE;

  /* After a failure the copy may still be in flight, so the memory goes the way of any in use. */
  if (!run_hop (timeline, copy, link->data, upload, error))
    {
      g_slist_free_full (link, cug_lifetime_unhold);
      return FALSE;
    }

  g_mutex_lock (&self->lock);
  self->idle = g_slist_concat (link, self->idle);
  g_mutex_unlock (&self->lock);
  return TRUE;
}
