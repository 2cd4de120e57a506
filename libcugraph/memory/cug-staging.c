/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-staging-private.h"

#include "core/cug-device-private.h"

#define STAGING_KEY g_quark_from_static_string ("cug-staging")

/* One thread cannot copy as fast as the bus does. Eight, each filling one chunk while the other is
 * in flight, can. */
#define MAX_COURIERS 8
#define CHUNK_SIZE ((gsize) 4 << 20)

typedef struct _Transfer Transfer;

/* What one thread moves its pieces with. */
typedef struct
{
  CUstream stream;
  guint8 *chunks;
  CUevent copied[2];
  Transfer *transfer;
  CUresult result;
} Courier;

typedef struct
{
  CugLifetime lifetime;
  GMutex lock;
  Courier couriers[MAX_COURIERS];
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
  for (Courier *courier = self->couriers; courier < self->couriers + MAX_COURIERS; courier++)
    {
      g_clear_pointer (&courier->chunks, scope.driver->MemFreeHost);
      g_clear_pointer (&courier->copied[0], scope.driver->EventDestroy);
      g_clear_pointer (&courier->copied[1], scope.driver->EventDestroy);
      g_clear_pointer (&courier->stream, scope.driver->StreamDestroy);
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
equip_courier (Courier *courier, const CugDriver *driver)
{
  CUresult result = CUDA_SUCCESS;

  if (courier->stream == NULL)
    result = driver->StreamCreateWithPriority (&courier->stream, CU_STREAM_NON_BLOCKING, 0);
  for (guint i = 0; i < 2; i++)
    if (result == CUDA_SUCCESS && courier->copied[i] == NULL)
      result = driver->EventCreate (&courier->copied[i], CU_EVENT_DISABLE_TIMING);
  if (result == CUDA_SUCCESS && courier->chunks == NULL)
    result = driver->MemHostAlloc ((void **) &courier->chunks, 2 * CHUNK_SIZE, 0);

  return result;
}

static Piece
take_piece (Transfer *transfer)
{
  gsize offset = __atomic_fetch_add (&transfer->next_offset, CHUNK_SIZE, __ATOMIC_RELAXED);

  return (Piece){
    .offset = offset,
    .size = offset < transfer->size ? MIN (CHUNK_SIZE, transfer->size - offset) : 0,
  };
}

static CUresult
start_piece (Courier *courier, guint slot, Piece piece)
{
  const Transfer *transfer = courier->transfer;
  const CugDriver *driver = transfer->context->driver;
  guint8 *chunk = courier->chunks + slot * CHUNK_SIZE;
  guint64 near = cug_pointer_to_address (chunk), far = transfer->address + piece.offset;
  CUresult result;

  if (transfer->upload)
    memcpy (chunk, transfer->data + piece.offset, piece.size);

  result = driver->MemcpyAsync (transfer->upload ? far : near, transfer->upload ? near : far,
                                piece.size, courier->stream);
  return result == CUDA_SUCCESS ? driver->EventRecord (courier->copied[slot], courier->stream)
                                : result;
}

static CUresult
finish_piece (Courier *courier, guint slot, Piece piece)
{
  const Transfer *transfer = courier->transfer;
  CUresult result = transfer->context->driver->EventSynchronize (courier->copied[slot]);

  if (result == CUDA_SUCCESS && !transfer->upload)
    memcpy (transfer->data + piece.offset, courier->chunks + slot * CHUNK_SIZE, piece.size);

  return result;
}

static gpointer
run_courier (gpointer data)
{
  Courier *courier = data;
  g_auto (CugScope) scope = { 0 };
  Piece pieces[2] = { 0 };
  guint slot = 0;

  cug_scope_enter_anyway (&scope, courier->transfer->context);
  courier->result = equip_courier (courier, scope.driver);

  while (courier->result == CUDA_SUCCESS)
    {
      pieces[slot] = take_piece (courier->transfer);
      if (pieces[slot].size > 0)
        courier->result = start_piece (courier, slot, pieces[slot]);
      if (pieces[!slot].size > 0 && courier->result == CUDA_SUCCESS)
        courier->result = finish_piece (courier, !slot, pieces[!slot]);
      if (pieces[slot].size == 0)
        break;
      slot = !slot;
    }

  if (courier->result != CUDA_SUCCESS && courier->stream != NULL)
    scope.driver->StreamSynchronize (courier->stream); /* Nothing may still be in flight. */

  return NULL;
}

gboolean
cug_staging_transfer (
    CugDevice *device, guint64 address, gpointer data, gsize size, gboolean upload, GError **error)
{
  Staging *self = cug_device_get_shared (device, STAGING_KEY, new_staging, NULL, error);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  Transfer transfer = {
    .context = device->context,
    .address = address,
    .data = data,
    .size = size,
    .upload = upload,
  };
  guint n_couriers = CLAMP (size / CHUNK_SIZE, 1, MIN (MAX_COURIERS, g_get_num_processors ()));
  GThread *threads[MAX_COURIERS] = { NULL };
  CUresult result = CUDA_SUCCESS;

  /* The couriers take pieces as they go, so one whose thread does not start is not missed. */
  for (guint i = n_couriers; i-- > 0;)
    {
      self->couriers[i].transfer = &transfer;
      self->couriers[i].result = CUDA_SUCCESS;
      if (i > 0)
        threads[i] = g_thread_try_new ("cug-staging", run_courier, &self->couriers[i], NULL);
      else
        run_courier (&self->couriers[i]);
    }

  for (guint i = 0; i < n_couriers; i++)
    {
      g_clear_pointer (&threads[i], g_thread_join);
      if (result == CUDA_SUCCESS)
        result = self->couriers[i].result;
    }

  return cug_context_check (device->context, result,
                            upload ? "write to the buffer" : "read the buffer", error);
}
