/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-staging-private.h"

#include "core/cug-device-private.h"

#define STAGING_KEY g_quark_from_static_string ("cug-staging")

/* One thread cannot copy as fast as the bus does. Eight, each filling one chunk while the other is
 * in flight, can. */
#define MAX_LANES 8
#define CHUNK_SIZE ((gsize) 4 << 20)

typedef struct _Transfer Transfer;

typedef struct
{
  CUstream stream;
  guint8 *chunks;
  CUevent copied[2];
  Transfer *transfer;
  CUresult result;
} Lane;

typedef struct
{
  CugLifetime lifetime;
  GMutex lock;
  Lane lanes[MAX_LANES];
} Staging;

struct _Transfer
{
  CugContext *context;
  guint64 address;
  guint8 *data;
  gsize size;
  gboolean upload;
  gsize next_offset; /* atomic */
};

typedef struct
{
  gsize offset;
  gsize size;
} Piece;

static void
release_staging (CugLifetime *lifetime)
{
  Staging *self = (Staging *) lifetime;
  g_auto (CugScope) scope = { 0 };

  cug_scope_enter_anyway (&scope, lifetime->context);
  for (Lane *lane = self->lanes; lane < self->lanes + MAX_LANES; lane++)
    {
      g_clear_pointer (&lane->chunks, scope.driver->MemFreeHost);
      g_clear_pointer (&lane->copied[0], scope.driver->EventDestroy);
      g_clear_pointer (&lane->copied[1], scope.driver->EventDestroy);
      g_clear_pointer (&lane->stream, scope.driver->StreamDestroy);
    }
  g_mutex_clear (&self->lock);
}

static gpointer
new_staging (CugDevice *device, gconstpointer unused, GError **error)
{
  static const CugLifetimeClass staging_class = { .release = release_staging, .blocks = TRUE };
  Staging *self = cug_lifetime_new (&staging_class, sizeof *self, device->context);

  g_mutex_init (&self->lock);
  return self;
}

static CUresult
equip (Lane *lane, const CugDriver *driver)
{
  CUresult result = CUDA_SUCCESS;

  if (lane->stream == NULL)
    result = driver->StreamCreateWithPriority (&lane->stream, CU_STREAM_NON_BLOCKING, 0);
  for (guint i = 0; i < 2; i++)
    if (result == CUDA_SUCCESS && lane->copied[i] == NULL)
      result = driver->EventCreate (&lane->copied[i], CU_EVENT_DISABLE_TIMING);
  if (result == CUDA_SUCCESS && lane->chunks == NULL)
    result = driver->MemHostAlloc ((void **) &lane->chunks, 2 * CHUNK_SIZE, 0);

  return result;
}

static Piece
take_piece (Transfer *transfer)
{
  gsize offset = __atomic_fetch_add (&transfer->next_offset, CHUNK_SIZE, __ATOMIC_RELAXED);

  return (Piece){ offset, offset < transfer->size ? MIN (CHUNK_SIZE, transfer->size - offset) : 0 };
}

static CUresult
start_piece (Lane *lane, guint slot, Piece piece)
{
  const Transfer *transfer = lane->transfer;
  const CugDriver *driver = transfer->context->driver;
  guint8 *chunk = lane->chunks + slot * CHUNK_SIZE;
  guint64 near = cug_pointer_to_address (chunk), far = transfer->address + piece.offset;
  CUresult result;

  if (transfer->upload)
    memcpy (chunk, transfer->data + piece.offset, piece.size);

  result = driver->MemcpyAsync (transfer->upload ? far : near, transfer->upload ? near : far,
                                piece.size, lane->stream);
  return result == CUDA_SUCCESS ? driver->EventRecord (lane->copied[slot], lane->stream) : result;
}

static CUresult
finish_piece (Lane *lane, guint slot, Piece piece)
{
  const Transfer *transfer = lane->transfer;
  CUresult result = transfer->context->driver->EventSynchronize (lane->copied[slot]);

  if (result == CUDA_SUCCESS && !transfer->upload)
    memcpy (transfer->data + piece.offset, lane->chunks + slot * CHUNK_SIZE, piece.size);

  return result;
}

static gpointer
run_lane (gpointer data)
{
  Lane *lane = data;
  g_auto (CugScope) scope = { 0 };
  Piece pieces[2] = { 0 };
  guint slot = 0;

  cug_scope_enter_anyway (&scope, lane->transfer->context);
  lane->result = equip (lane, scope.driver);

  while (lane->result == CUDA_SUCCESS)
    {
      pieces[slot] = take_piece (lane->transfer);
      if (pieces[slot].size > 0)
        lane->result = start_piece (lane, slot, pieces[slot]);
      if (pieces[!slot].size > 0 && lane->result == CUDA_SUCCESS)
        lane->result = finish_piece (lane, !slot, pieces[!slot]);
      if (pieces[slot].size == 0)
        break;
      slot = !slot;
    }

  if (lane->result != CUDA_SUCCESS && lane->stream != NULL)
    scope.driver->StreamSynchronize (lane->stream); /* Nothing may still be in flight. */

  return NULL;
}

gboolean
cug_staging_transfer (
    CugDevice *device, guint64 address, gpointer data, gsize size, gboolean upload, GError **error)
{
  Staging *self = cug_device_get_shared (device, STAGING_KEY, new_staging, NULL, error);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  Transfer transfer = { device->context, address, data, size, upload };
  guint n_lanes = CLAMP (size / CHUNK_SIZE, 1, MIN (MAX_LANES, g_get_num_processors ()));
  GThread *threads[MAX_LANES] = { NULL };
  CUresult result = CUDA_SUCCESS;

  /* The lanes take pieces as they go, so one whose thread does not start is not missed. */
  for (guint i = n_lanes; i-- > 0;)
    {
      self->lanes[i].transfer = &transfer;
      self->lanes[i].result = CUDA_SUCCESS;
      if (i > 0)
        threads[i] = g_thread_try_new ("cug-staging", run_lane, &self->lanes[i], NULL);
      else
        run_lane (&self->lanes[i]);
    }

  for (guint i = 0; i < n_lanes; i++)
    {
      g_clear_pointer (&threads[i], g_thread_join);
      if (result == CUDA_SUCCESS)
        result = self->lanes[i].result;
    }

  return cug_context_check (device->context, result,
                            upload ? "write to the buffer" : "read the buffer", error);
}
