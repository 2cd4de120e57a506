/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-staging-private.h"

#include "core/cug-device-private.h"

#define STAGING_KEY g_quark_from_static_string ("cug-staging")

/* One thread cannot copy as fast as the bus does, so several couriers share out the chunks. One with two
 * chunks fills one while the other is in flight. A long transfer gains more from twice the threads. */
#define N_CHUNKS 16
#define CHUNK_SIZE CUG_STAGING_CHUNK_SIZE
#define LONG_TRANSFER ((gsize) 128 << 20)

typedef struct
{
  guint8 *memory;
  CUstream stream;
} Chunk;

typedef struct
{
  CugLifetime lifetime;
  GMutex lock;
  Chunk chunks[N_CHUNKS];
} Staging;

typedef struct
{
  CugContext *context;
  guint64 address;
  guint8 *data;
  gsize size;
  gboolean upload;
  CugStageFunc stage;
  gpointer stage_data;
  gsize next_offset; /* atomic */
} Transfer;

/* One thread's part in a transfer. */
typedef struct
{
  Transfer *transfer;
  Chunk *chunks;
  guint n_chunks; /* 1 or 2 */
  GThread *thread;
  CUresult result;
} Courier;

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
  for (Chunk *chunk = self->chunks; chunk < self->chunks + N_CHUNKS; chunk++)
    {
      g_clear_pointer (&chunk->memory, scope.driver->MemFreeHost);
      g_clear_pointer (&chunk->stream, scope.driver->StreamDestroy);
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
equip_chunk (Chunk *chunk, const CugDriver *driver)
{
  CUresult result = CUDA_SUCCESS;

  if (chunk->stream == NULL)
    result = driver->StreamCreateWithPriority (&chunk->stream, CU_STREAM_NON_BLOCKING, 0);
  if (result == CUDA_SUCCESS && chunk->memory == NULL)
    result = driver->MemHostAlloc ((void **) &chunk->memory, CHUNK_SIZE, 0);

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
start_piece (const Transfer *transfer, Chunk *chunk, Piece piece)
{
  const CugDriver *driver = transfer->context->driver;
  CUresult result = equip_chunk (chunk, driver);
  guint64 near = cug_pointer_to_address (chunk->memory), far = transfer->address + piece.offset;

  if (result != CUDA_SUCCESS)
    return result;
  if (!transfer->upload)
    return driver->MemcpyAsync (near, far, piece.size, chunk->stream);

  transfer->stage (chunk->memory, transfer->data + piece.offset, piece.size, transfer->stage_data);
  return driver->MemcpyAsync (far, near, piece.size, chunk->stream);
}

static CUresult
finish_piece (const Transfer *transfer, const Chunk *chunk, Piece piece)
{
  CUresult result = transfer->context->driver->StreamSynchronize (chunk->stream);

  if (result == CUDA_SUCCESS && !transfer->upload)
    memcpy (transfer->data + piece.offset, chunk->memory, piece.size);

  return result;
}

static gpointer
run_courier (gpointer data)
{
  Courier *self = data;
  g_auto (CugScope) scope = { 0 };
  Piece pieces[2] = { 0 }; /* in flight, by chunk */
  guint i = 0;

  cug_scope_enter_anyway (&scope, self->transfer->context);
  do
    {
      if (pieces[i].size > 0)
        self->result = finish_piece (self->transfer, &self->chunks[i], pieces[i]);

      pieces[i] = take_piece (self->transfer);
      if (pieces[i].size > 0 && self->result == CUDA_SUCCESS)
        self->result = start_piece (self->transfer, &self->chunks[i], pieces[i]);
      i = (i + 1) % self->n_chunks;
    }
  while (self->result == CUDA_SUCCESS && pieces[0].size + pieces[1].size > 0);

  /* After a failure too, nothing may still be in flight. */
  for (i = 0; self->result != CUDA_SUCCESS && i < self->n_chunks; i++)
    if (self->chunks[i].stream != NULL)
      scope.driver->StreamSynchronize (self->chunks[i].stream);

  return NULL;
}

static guint
count_couriers (gsize size)
{
  guint most = size < LONG_TRANSFER ? N_CHUNKS / 2 : N_CHUNKS;

  return CLAMP (size / CHUNK_SIZE, 1, MIN (most, g_get_num_processors ()));
}

static gboolean
run_transfer (CugDevice *device, Transfer *transfer, GError **error)
{
  Staging *self = cug_device_get_shared (device, STAGING_KEY, new_staging, NULL, error);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  guint n_couriers = count_couriers (transfer->size), n_each = MIN (N_CHUNKS / n_couriers, 2);
  Courier couriers[N_CHUNKS];
  CUresult result = CUDA_SUCCESS;

  /* The couriers take pieces as they go, so one whose thread does not start is not missed. */
  for (guint i = n_couriers; i-- > 0;)
    {
      couriers[i] = (Courier){
        .transfer = transfer,
        .chunks = self->chunks + i * n_each,
        .n_chunks = n_each,
      };
      if (i > 0)
        couriers[i].thread = g_thread_try_new ("cug-staging", run_courier, &couriers[i], NULL);
      else
        run_courier (&couriers[i]);
    }

  for (guint i = 0; i < n_couriers; i++)
    {
      g_clear_pointer (&couriers[i].thread, g_thread_join);
      if (result == CUDA_SUCCESS)
        result = couriers[i].result;
    }

  return cug_context_check (device->context, result,
                            transfer->upload ? "write to the buffer" : "read the buffer", error);
}

static void
stage_by_copying (guint8 *chunk, const guint8 *source, gsize size, gpointer unused)
{
  memcpy (chunk, source, size);
}

gboolean
cug_staging_transfer (
    CugDevice *device, guint64 address, gpointer data, gsize size, gboolean upload, GError **error)
{
  Transfer transfer = {
    .context = device->context,
    .address = address,
    .data = data,
    .size = size,
    .upload = upload,
    .stage = stage_by_copying,
  };

  return run_transfer (device, &transfer, error);
}

gboolean
cug_staging_upload_with (CugDevice *device,
                         guint64 address,
                         gconstpointer source,
                         gsize size,
                         CugStageFunc stage,
                         gpointer stage_data,
                         GError **error)
{
  Transfer transfer = {
    .context = device->context,
    .address = address,
    .data = (guint8 *) source,
    .size = size,
    .upload = TRUE,
    .stage = stage,
    .stage_data = stage_data,
  };

  return run_transfer (device, &transfer, error);
}
