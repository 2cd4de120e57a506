/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "collective/cug-communicator-private.h"

#include "core/cug-async-private.h"
#include "core/cug-device-private.h"
#include "core/cug-object-private.h"
#include "core/cug-releases-private.h"
#include "core/cug-worker-task-private.h"

#include <xxhash.h>

/**
 * CugCommunicator:
 *
 * One device's place in a group of devices that compute together, in any processes and on any machines.
 *
 * Use it when work is split over several GPUs, to sum gradients or to pass on the edges of a grid. One
 * process makes an id and hands it to the others, and each joins with a rank of its own. This group has
 * only rank 0:
 *
 * ```c
 * const gint64 count = 4;
 * g_autoptr (CugStridedView) sums = cug_strided_view_new (y, CUG_DATA_TYPE_FLOAT32, &count, 1, &error);
 * g_autoptr (GBytes) id = cug_communicator_generate_id (device, &error);
 * g_autoptr (CugCommunicator) group = cug_communicator_new (device, id, 0, 1, NULL, &error);
 *
 * cug_communicator_all_reduce (group, sums, sums, CUG_REDUCTION_SUM, stream, &error);
 * cug_stream_synchronize (stream, &error);
 * ```
 *
 * Every rank makes the same calls in the same order. On a [class@GraphBuilder], each call becomes a
 * [class@CollectiveNode]. After a peer has died, [method@Communicator.abort] ends the waits for it.
 *
 * NCCL does the work. On the CPU device the ranks are devices of one process, which is only for tests.
 *
 * See [Collectives](collectives.html).
 *
 * Since: 1.1
 */
struct _CugCommunicator
{
  GObject parent_instance;

  CugDevice *device;
  CugMembership *membership; /* owned, see cug_lifetime_disown() */
};

/* NCCL would wait for ever at the address that a damaged id names. */
typedef struct
{
  CugNcclId nccl;
  guint64 checksum; /* which also tells the kinds of device apart */
} Id;

G_DEFINE_FINAL_TYPE (CugCommunicator, cug_communicator, G_TYPE_OBJECT)

static void
cug_communicator_finalize (GObject *object)
{
  CugCommunicator *self = CUG_COMMUNICATOR (object);

  cug_lifetime_disown (self->membership);
  g_clear_object (&self->device);

  G_OBJECT_CLASS (cug_communicator_parent_class)->finalize (object);
}

static void
cug_communicator_class_init (CugCommunicatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_communicator_finalize;

  /**
   * CugCommunicator:device:
   *
   * This rank's device.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "device", CUG_TYPE_DEVICE, G_CALLBACK (cug_communicator_get_device));

  /**
   * CugCommunicator:rank:
   *
   * This device's number in the group, from 0.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "rank", G_TYPE_INT, G_CALLBACK (cug_communicator_get_rank));

  /**
   * CugCommunicator:size:
   *
   * How many ranks the group has.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "size", G_TYPE_INT, G_CALLBACK (cug_communicator_get_size));
}

static void
cug_communicator_init (CugCommunicator *self)
{
}

/* Takes over the hold on @membership, which may be NULL. */
static CugCommunicator *
wrap_membership (CugDevice *device, CugMembership *membership)
{
  CugCommunicator *self;

  if (membership == NULL)
    return NULL;

  self = g_object_new (CUG_TYPE_COMMUNICATOR, NULL);
  self->device = g_object_ref (device);
  self->membership = cug_lifetime_ref (membership);
  return self;
}

CugMembership *
cug_communicator_get_membership (CugCommunicator *self, GError **error)
{
  if (G_UNLIKELY (self->membership == NULL))
    return cug_fail_null (error, CLOSED,
                          "This communicator is empty: get one from Communicator.new()");
  if (G_UNLIKELY (cug_lifetime_is_closed (self->membership)))
    return cug_fail_null (error, CLOSED, "The communicator was closed: make a new one");

  return self->membership;
}

static guint64
compute_checksum (const Id *id, const CugDevice *device)
{
  return XXH64 (&id->nccl, sizeof id->nccl, device->context->backend->kind);
}

/**
 * cug_communicator_generate_id:
 * @device: a device of the kind that the ranks will have
 * @error: return location for an error
 *
 * Makes the id of a new group. One process calls this and hands the bytes to all ranks, by any means. It
 * must live until they have joined. An id serves once.
 *
 * Returns: (transfer full): the id
 *
 * Since: 1.1
 */
GBytes *
cug_communicator_generate_id (CugDevice *device, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  const CugNccl *nccl;
  Id id = { 0 };

  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  if (cug_device_resolve (&device, error) == NULL ||
      !cug_scope_enter (&scope, device->context, error))
    return NULL;

  nccl = device->context->backend->load_nccl (error);
  if (nccl == NULL || !cug_nccl_check (nccl, nccl->GetUniqueId (&id.nccl), "make an id", error))
    return NULL;

  id.checksum = compute_checksum (&id, device);
  return g_bytes_new (&id, sizeof id);
}

static gboolean
read_id (GBytes *bytes, const CugDevice *device, Id *id, GError **error)
{
  if (g_bytes_get_size (bytes) != sizeof *id)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The id has %zu bytes, and not %zu: pass all that generate_id() gave",
                     g_bytes_get_size (bytes), sizeof *id);

  memcpy (id, g_bytes_get_data (bytes, NULL), sizeof *id);
  if (id->checksum != compute_checksum (id, device))
    return cug_fail (error, INVALID_ARGUMENT,
                     "The id is damaged, or is for another kind of device: pass what generate_id() "
                     "gave, unchanged");

  return TRUE;
}

/**
 * cug_communicator_new:
 * @device: this rank's device
 * @id: what [func@Communicator.generate_id] gave, the same for all ranks
 * @rank: this device's number, from 0 to @size − 1
 * @size: how many ranks there are
 * @cancellable: (nullable): ends the wait for the others
 * @error: return location for an error
 *
 * Joins a group, and waits until all of its ranks have. On a GPU it opens NCCL, and fails with
 * %CUG_CUDA_ERROR_NOT_SUPPORTED if that is missing.
 *
 * Returns: (transfer full): the communicator
 *
 * Since: 1.1
 */
CugCommunicator *
cug_communicator_new (
    CugDevice *device, GBytes *id, int rank, int size, GCancellable *cancellable, GError **error)
{
  Id contents;

  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);
  g_return_val_if_fail (id != NULL, NULL);

  if (!cug_thread_check (error) || cug_device_resolve (&device, error) == NULL ||
      !read_id (id, device, &contents, error))
    return NULL;
  if (rank < 0 || rank >= size)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "There is no rank %d among %d: ranks count from 0 to one below the size",
                          rank, size);

  return wrap_membership (device, cug_membership_join (device->context, &contents.nccl, rank, size,
                                                       cancellable, error));
}

typedef struct
{
  CugDevice *device;
  GBytes *id;
  int rank;
  int size;
} Joining;

static void
free_joining (gpointer data)
{
  Joining *self = data;

  g_object_unref (self->device);
  g_bytes_unref (self->id);
  g_free (self);
}

static gpointer
join_in_thread (gpointer data)
{
  g_autoptr (GTask) task = data;
  const Joining *joining = g_task_get_task_data (task);
  GError *error = NULL;
  CugCommunicator *self =
      cug_communicator_new (joining->device, joining->id, joining->rank, joining->size,
                            g_task_get_cancellable (task), &error);

  if (self != NULL)
    g_task_return_pointer (task, self, g_object_unref);
  else
    g_task_return_error (task, error);
  return NULL;
}

/**
 * cug_communicator_new_async:
 * @device: this rank's device
 * @id: what [func@Communicator.generate_id] gave, the same for all ranks
 * @rank: this device's number, from 0 to @size − 1
 * @size: how many ranks there are
 * @cancellable: (nullable): ends the wait for the others
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Is [ctor@Communicator.new] without blocking, so that one thread can make several ranks.
 *
 * Since: 1.1
 */
void
cug_communicator_new_async (CugDevice *device,
                            GBytes *id,
                            int rank,
                            int size,
                            GCancellable *cancellable,
                            GAsyncReadyCallback callback,
                            gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  GError *error = NULL;
  Joining *joining;

  g_return_if_fail (CUG_IS_DEVICE (device));
  g_return_if_fail (id != NULL);

  task = cug_task_new (NULL, cancellable, callback, user_data, cug_communicator_new_async);
  if (!cug_thread_check (&error))
    {
      g_task_return_error (task, error);
      return;
    }

  joining = g_new (Joining, 1);
  *joining = (Joining){
    .device = g_object_ref (device),
    .id = g_bytes_new (g_bytes_get_data (id, NULL), g_bytes_get_size (id)),
    .rank = rank,
    .size = size,
  };
  g_task_set_task_data (task, joining, free_joining);

  /* Ranks wait for each other, which GTask's pool of threads does not allow. */
  g_thread_unref (g_thread_new ("cug-joining", join_in_thread, g_steal_pointer (&task)));
}

/**
 * cug_communicator_new_finish:
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [func@Communicator.new_async].
 *
 * Returns: (transfer full): the communicator
 *
 * Since: 1.1
 */
CugCommunicator *
cug_communicator_new_finish (GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (NULL, result, cug_communicator_new_async, error);
}

/**
 * cug_communicator_new_from_handle:
 * @device: the device that it was made on
 * @handle: an `ncclComm_t` that other code has made, with the process's one copy of NCCL
 * @owner: (nullable): what keeps that alive; it is kept as long as work or graphs use the handle
 * @error: return location for an error
 *
 * Wraps another library's communicator, and never destroys it.
 *
 * Returns: (transfer full): the communicator
 *
 * Since: 1.1
 */
CugCommunicator *
cug_communicator_new_from_handle (CugDevice *device, guint64 handle, GObject *owner, GError **error)
{
  CugMembership *membership;

  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);
  g_return_val_if_fail (owner == NULL || G_IS_OBJECT (owner), NULL);

  if (!cug_thread_check (error) || cug_device_resolve (&device, error) == NULL)
    return NULL;
  if (handle == 0)
    return cug_fail_null (error, INVALID_ARGUMENT, "The handle is 0: pass an ncclComm_t");

  membership = cug_membership_adopt (device->context, cug_address_to_pointer (handle), error);
  if (membership != NULL && owner != NULL)
    cug_lifetime_keep (membership, cug_owner_new_for_object (owner));
  return wrap_membership (device, membership);
}

/**
 * cug_communicator_get_device:
 * @self: a communicator
 *
 * Gets this rank's device.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.1
 */
CugDevice *
cug_communicator_get_device (CugCommunicator *self)
{
  g_return_val_if_fail (CUG_IS_COMMUNICATOR (self), NULL);

  return self->device;
}

/**
 * cug_communicator_get_rank:
 * @self: a communicator
 *
 * Gets this device's number in the group.
 *
 * Returns: the rank, from 0
 *
 * Since: 1.1
 */
int
cug_communicator_get_rank (CugCommunicator *self)
{
  g_return_val_if_fail (CUG_IS_COMMUNICATOR (self), 0);

  return self->membership != NULL ? self->membership->rank : 0;
}

/**
 * cug_communicator_get_size:
 * @self: a communicator
 *
 * Gets how many ranks the group has.
 *
 * Returns: the count
 *
 * Since: 1.1
 */
int
cug_communicator_get_size (CugCommunicator *self)
{
  g_return_val_if_fail (CUG_IS_COMMUNICATOR (self), 0);

  return self->membership != NULL ? self->membership->size : 0;
}

/**
 * cug_communicator_get_handle:
 * @self: a communicator
 *
 * Gets its `ncclComm_t`, for other code. That lasts while the communicator is open.
 *
 * Returns: the handle; 0 if it is closed or aborted
 *
 * Since: 1.1
 */
guint64
cug_communicator_get_handle (CugCommunicator *self)
{
  const CugMembership *membership;

  g_return_val_if_fail (CUG_IS_COMMUNICATOR (self), 0);

  membership = cug_communicator_get_membership (self, NULL);
  if (membership == NULL || !cug_membership_check_unaborted (membership, NULL))
    return 0;

  return cug_pointer_to_address (membership->handle);
}

/**
 * cug_communicator_abort:
 * @self: a communicator
 *
 * Ends this rank's unfinished collectives, as after a peer has died. Any thread may call it, and it does
 * not wait.
 *
 * The next wait for each stream that had such work fails with %CUG_CUDA_ERROR_CLOSED, as do later
 * collectives and launches of graphs with them. The device and the streams stay usable. Other code must
 * not use or destroy the handle afterwards.
 *
 * Since: 1.1
 */
void
cug_communicator_abort (CugCommunicator *self)
{
  g_return_if_fail (CUG_IS_COMMUNICATOR (self));

  if (self->membership != NULL && cug_thread_check (NULL))
    cug_membership_abort (self->membership);
}

/**
 * cug_communicator_close:
 * @self: a communicator
 *
 * Makes later collectives fail with %CUG_CUDA_ERROR_CLOSED. Those that are enqueued or recorded still
 * run, and the group is left after the last of them. It never waits.
 *
 * Since: 1.1
 */
void
cug_communicator_close (CugCommunicator *self)
{
  g_return_if_fail (CUG_IS_COMMUNICATOR (self));

  cug_lifetime_close (self->membership);
  cug_releases_run ();
}
