/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-memory-resource-private.h"

#include "core/cug-device-private.h"
#include "core/cug-releases-private.h"
#include "core/cug-stream-private.h"
#include "memory/cug-buffer-private.h"

typedef struct
{
  CugSetup setup;
  const CugBuiltinResource *builtin;
  CugHome *home;
  gboolean thread_safe;
  int closed;
} CugMemoryResourcePrivate;

/* The allocation that stands for a subclass's memory block, so that its uses are tracked apart from
 * those of its neighbours. */
typedef struct
{
  CugAllocation allocation;
  CugMemoryResource *resource;
  CugBuffer *block;
} Loan;

static void initable_iface_init (GInitableIface *iface);

/**
 * CugMemoryResource:
 *
 * Where each [class@Buffer] comes from. Most programs need only their device's default resource.
 *
 * ```c
 * g_autoptr (CugMemoryResource) resource = cug_device_get_memory_resource (device);
 * g_autoptr (CugBuffer) buffer = cug_memory_resource_allocate (resource, 4096, NULL, &error);
 * ```
 *
 * The kinds of memory are those of [class@DeviceMemoryResource], [class@PinnedMemoryResource],
 * [class@UnifiedMemoryResource] and [class@VirtualMemoryResource]. A [class@TrackingMemoryResource]
 * counts what another allocates.
 *
 * Derive from it, in any language, to manage memory your own way. A subclass has exactly five
 * members, and one that lacks any is refused with its name. Its `allocate` returns a memory block:
 * a buffer or a slice from another resource, or wrapped memory. Its `deallocate` gets that block
 * back once, after the last use on every stream and in every graph. That happens inside a later
 * call of the library on the thread that made the resource, or on any thread if the resource is
 * [property@MemoryResource:thread-safe] or that thread has ended.
 *
 * See [Resources](memory.html#resources) and [Writing a resource](memory.html#writing-a-resource).
 *
 * Since: 1.0
 */
G_DEFINE_ABSTRACT_TYPE_WITH_CODE (CugMemoryResource,
                                  cug_memory_resource,
                                  G_TYPE_OBJECT,
                                  G_ADD_PRIVATE (CugMemoryResource)
                                      G_IMPLEMENT_INTERFACE (G_TYPE_INITABLE, initable_iface_init))

static gboolean
set_up_resource (gpointer object, GError **error)
{
  CugMemoryResourcePrivate *priv = cug_memory_resource_get_instance_private (object);
  const CugMemoryResourceClass *klass = CUG_MEMORY_RESOURCE_GET_CLASS (object);
  const struct
  {
    const char *name;
    gboolean present;
  } members[] = {
    { "allocate", klass->allocate != NULL },
    { "deallocate", klass->deallocate != NULL },
    { "get_device_id", klass->get_device_id != NULL },
    { "is_device_accessible", klass->is_device_accessible != NULL },
    { "is_host_accessible", klass->is_host_accessible != NULL },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (members); i++)
    if (!members[i].present)
      return cug_fail (
          error, NOT_SUPPORTED,
          "%s is not a complete memory resource: define the virtual method %s() that it lacks",
          G_OBJECT_TYPE_NAME (object), members[i].name);

  return priv->builtin == NULL || priv->builtin->set_up (object, error);
}

static gboolean
initable_init (GInitable *initable, GCancellable *cancellable, GError **error)
{
  return cug_memory_resource_check_open (initable, error);
}

static void
initable_iface_init (GInitableIface *iface)
{
  iface->init = initable_init;
}

static void
cug_memory_resource_finalize (GObject *object)
{
  CugMemoryResourcePrivate *priv =
      cug_memory_resource_get_instance_private (CUG_MEMORY_RESOURCE (object));

  cug_setup_clear (&priv->setup);
  cug_home_unref (priv->home);

  G_OBJECT_CLASS (cug_memory_resource_parent_class)->finalize (object);
}

static void
cug_memory_resource_class_init (CugMemoryResourceClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_memory_resource_finalize;

  /**
   * CugMemoryResource:thread-safe:
   *
   * Whether a subclass's `deallocate` may run on any thread.
   *
   * Since: 1.0
   */
  cug_class_add_field (klass,
                       g_param_spec_boolean ("thread-safe", NULL, NULL, FALSE, CUG_FIELD_FLAGS),
                       G_PRIVATE_OFFSET (CugMemoryResource, thread_safe));

  /**
   * CugMemoryResource:device-id:
   *
   * The ordinal of the memory's device, or -1 if it has none.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "device-id", G_TYPE_INT,
                        G_CALLBACK (cug_memory_resource_get_device_id));

  /**
   * CugMemoryResource:device-accessible: (getter is_device_accessible)
   *
   * Whether kernels can use the memory.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "device-accessible", G_TYPE_BOOLEAN,
                        G_CALLBACK (cug_memory_resource_is_device_accessible));

  /**
   * CugMemoryResource:host-accessible: (getter is_host_accessible)
   *
   * Whether the host can use the memory.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "host-accessible", G_TYPE_BOOLEAN,
                        G_CALLBACK (cug_memory_resource_is_host_accessible));
}

static void
cug_memory_resource_init (CugMemoryResource *self)
{
  CugMemoryResourcePrivate *priv = cug_memory_resource_get_instance_private (self);

  priv->home = cug_home_ref (cug_home_get ());
}

void
cug_memory_resource_set_builtin (CugMemoryResource *self, const CugBuiltinResource *builtin)
{
  CugMemoryResourcePrivate *priv = cug_memory_resource_get_instance_private (self);

  priv->builtin = builtin;
}

gboolean
cug_memory_resource_check_open (gpointer resource, GError **error)
{
  CugMemoryResourcePrivate *priv = cug_memory_resource_get_instance_private (resource);

  if (!cug_setup_ensure (&priv->setup, set_up_resource, resource, error))
    return FALSE;
  if (g_atomic_int_get (&priv->closed))
    return cug_fail (error, CLOSED, CUG_RESOURCE_CLOSED_MESSAGE);

  return TRUE;
}

static gboolean
close_buffer (CugMemoryResource *self, CugBuffer *buffer, CugStream *stream, GError **error)
{
  cug_buffer_close (buffer);
  return TRUE;
}

static gboolean
answer_device_accessible (CugMemoryResource *self)
{
  return TRUE;
}

static gboolean
answer_not_host_accessible (CugMemoryResource *self)
{
  return FALSE;
}

static int
get_id_of_device_property (CugMemoryResource *self)
{
  g_autoptr (CugDevice) device = NULL;

  cug_memory_resource_check_open (self, NULL);
  g_object_get (self, "device", &device, NULL);
  return device != NULL ? cug_device_get_id (device) : -1;
}

void
cug_memory_resource_class_set_device_memory (CugMemoryResourceClass *klass)
{
  klass->deallocate = close_buffer;
  klass->get_device_id = get_id_of_device_property;
  klass->is_device_accessible = answer_device_accessible;
  klass->is_host_accessible = answer_not_host_accessible;
}

static void
give_block_back (CugMemoryResource *self, CugBuffer *block)
{
  g_autoptr (GError) error = NULL;

  CUG_MEMORY_RESOURCE_GET_CLASS (self)->deallocate (self, block, NULL, &error);
  if (error != NULL)
    g_warning ("%s could not deallocate a block: %s", G_OBJECT_TYPE_NAME (self), error->message);
}

static void
end_loan (CugAllocation *allocation)
{
  Loan *self = (Loan *) allocation;

  give_block_back (self->resource, self->block);
  g_object_unref (self->block);
  g_object_unref (self->resource);
}

/* Closing graph memory records its free node, also through a resource that passes it on whole. */
static void
close_loan (CugAllocation *allocation)
{
  const CugAllocationClass *klass = (const CugAllocationClass *) allocation->base->lifetime.klass;

  if (klass->closed != NULL && allocation->size == allocation->base->size)
    klass->closed (allocation->base);
}

static CugBuffer *
lend_block (CugMemoryResource *self, CugBuffer *block, guint64 size, GError **error)
{
  static const CugAllocationClass loan_class =
      CUG_ALLOCATION_CLASS (.free = end_loan, .closed = close_loan);
  CugMemoryResourcePrivate *priv = cug_memory_resource_get_instance_private (self);
  CugAllocation *lent;
  Loan *loan;

  if (!CUG_IS_BUFFER (block) || !cug_buffer_check_open (block, NULL))
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "%s's allocate() returned no open buffer: it must return one, or report an error",
        G_OBJECT_TYPE_NAME (self));

  lent = block->allocation;
  if (cug_buffer_get_size (block) < size || !cug_lifetime_try_hold (lent))
    {
      give_block_back (self, block);
      return cug_fail_null (error, INVALID_ARGUMENT,
                            "%s's allocate() returned %" G_GUINT64_FORMAT
                            " bytes, but %" G_GUINT64_FORMAT
                            " were asked for: it must return at least as many",
                            G_OBJECT_TYPE_NAME (self), cug_buffer_get_size (block), size);
    }

  loan = cug_allocation_new (&loan_class, sizeof *loan, lent->lifetime.context, lent->kind,
                             block->address, size);
  loan->allocation.pooled = lent->pooled;
  loan->allocation.read_only = lent->read_only;
  loan->allocation.reach = lent->reach;
  loan->allocation.base = lent->base;
  loan->resource = g_object_ref (self);
  loan->block = g_object_ref (block);
  if (!priv->thread_safe && priv->builtin == NULL)
    loan->allocation.lifetime.home = cug_home_ref (priv->home);
  cug_lifetime_keep (loan, lent);

  return cug_buffer_new (block->device, loan);
}

static CugBuffer *
allocate_once (CugMemoryResource *self, guint64 size, CugStream *stream, GError **error)
{
  CugMemoryResourcePrivate *priv = cug_memory_resource_get_instance_private (self);
  g_autoptr (CugBuffer) block =
      CUG_MEMORY_RESOURCE_GET_CLASS (self)->allocate (self, size, stream, error);

  /* A binding turns an exception of its own language into NULL with no error. */
  if (block == NULL && *error == NULL)
    return cug_fail_null (error, OUT_OF_MEMORY,
                          "%s's allocate() returned no buffer for %" G_GUINT64_FORMAT
                          " bytes, and no error: look for an exception that it raised",
                          G_OBJECT_TYPE_NAME (self), size);
  if (*error != NULL)
    return NULL;

  if (priv->builtin != NULL && priv->builtin->direct)
    return g_steal_pointer (&block);

  return lend_block (self, block, size, error);
}

static gboolean
check_allocating_stream (CugStream *stream, gboolean *capturing, GError **error)
{
  CugTimeline *timeline = cug_stream_get_timeline (stream, error);

  if (timeline == NULL)
    return FALSE;

  *capturing = cug_timeline_may_be_capturing (timeline) && cug_stream_is_capturing (stream);
  if (!*capturing && CUG_STREAM_GET_CLASS (stream)->only_records)
    return cug_fail_not_capturing (error);

  return TRUE;
}

/**
 * cug_memory_resource_allocate: (virtual allocate)
 * @self: a resource
 * @size: the size in bytes, which may be 0
 * @stream: (nullable): the stream or builder that it is for, if any
 * @error: return location for an error
 *
 * Allocates memory, with undefined contents. It can be used on any stream at once.
 *
 * On a builder the memory is allocated now, and the graph keeps it. Before it fails for lack of
 * memory, this waits for dropped buffers that are still in use.
 *
 * Returns: (transfer full): the buffer
 *
 * Since: 1.0
 */
CugBuffer *
cug_memory_resource_allocate (CugMemoryResource *self,
                              guint64 size,
                              CugStream *stream,
                              GError **error)
{
  g_autoptr (CugBuffer) buffer = NULL;
  gboolean capturing = FALSE;
  GError *failure = NULL;

  g_return_val_if_fail (CUG_IS_MEMORY_RESOURCE (self), NULL);
  g_return_val_if_fail (stream == NULL || CUG_IS_STREAM (stream), NULL);

  if (!cug_thread_check (error) || !cug_memory_resource_check_open (self, error) ||
      (stream != NULL && !check_allocating_stream (stream, &capturing, error)))
    return NULL;
  if (size > G_MAXINT64 / 2)
    return cug_fail_null (error, OUT_OF_MEMORY,
                          "No device has %" G_GUINT64_FORMAT
                          " bytes of memory: check the size, which may be a negative number",
                          size);

  cug_releases_run ();
  buffer = allocate_once (self, size, stream, &failure);
  if (buffer == NULL && g_error_matches (failure, CUG_CUDA_ERROR, CUG_CUDA_ERROR_OUT_OF_MEMORY))
    {
      g_clear_error (&failure);
      if (cug_releases_await_memory (&failure))
        buffer = allocate_once (self, size, stream, &failure);
    }

  if (buffer == NULL)
    {
      g_propagate_error (error, failure);
      return NULL;
    }

  g_set_object (&buffer->resource, self);

  /* The graph keeps it for other code's nodes, which cannot have a temporary. */
  if (capturing && !buffer->allocation->base->temporary &&
      !cug_allocation_mark_used (buffer->allocation, stream->timeline, FALSE, error))
    return NULL;

  return g_steal_pointer (&buffer);
}

/**
 * cug_memory_resource_deallocate: (virtual deallocate)
 * @self: a resource
 * @buffer: a buffer that this resource allocated
 * @stream: (nullable): a stream on which other code may still be using it
 * @error: return location for an error
 *
 * Closes @buffer, as [method@Buffer.close] does, after checking that it is this resource's.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_memory_resource_deallocate (CugMemoryResource *self,
                                CugBuffer *buffer,
                                CugStream *stream,
                                GError **error)
{
  g_return_val_if_fail (CUG_IS_MEMORY_RESOURCE (self), FALSE);
  g_return_val_if_fail (CUG_IS_BUFFER (buffer), FALSE);
  g_return_val_if_fail (stream == NULL || CUG_IS_STREAM (stream), FALSE);

  if (!cug_buffer_check_open (buffer, error))
    return FALSE;
  if (buffer->resource != self && buffer->root != NULL)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A slice cannot be deallocated: pass the whole buffer");
  if (buffer->resource != self)
    return cug_fail (error, INVALID_ARGUMENT, CUG_OTHER_RESOURCE_MESSAGE);
  if (stream != NULL && !buffer->allocation->base->temporary &&
      !cug_buffer_mark_used (buffer, stream, error))
    return FALSE;

  cug_buffer_close (buffer);
  return TRUE;
}

/**
 * cug_memory_resource_get_device_id: (virtual get_device_id)
 * @self: a resource
 *
 * Gets the device that the memory belongs to.
 *
 * Returns: its ordinal, or -1 if the memory belongs to none, as pinned memory does
 *
 * Since: 1.0
 */
int
cug_memory_resource_get_device_id (CugMemoryResource *self)
{
  const CugMemoryResourceClass *klass;

  g_return_val_if_fail (CUG_IS_MEMORY_RESOURCE (self), -1);

  klass = CUG_MEMORY_RESOURCE_GET_CLASS (self);
  return klass->get_device_id != NULL ? klass->get_device_id (self) : -1;
}

/**
 * cug_memory_resource_is_device_accessible: (virtual is_device_accessible) (get-property device-accessible)
 * @self: a resource
 *
 * Checks whether kernels can use the memory.
 *
 * Returns: whether they can
 *
 * Since: 1.0
 */
gboolean
cug_memory_resource_is_device_accessible (CugMemoryResource *self)
{
  const CugMemoryResourceClass *klass;

  g_return_val_if_fail (CUG_IS_MEMORY_RESOURCE (self), FALSE);

  klass = CUG_MEMORY_RESOURCE_GET_CLASS (self);
  return klass->is_device_accessible != NULL && klass->is_device_accessible (self);
}

/**
 * cug_memory_resource_is_host_accessible: (virtual is_host_accessible) (get-property host-accessible)
 * @self: a resource
 *
 * Checks whether the host can use the memory.
 *
 * Returns: whether it can
 *
 * Since: 1.0
 */
gboolean
cug_memory_resource_is_host_accessible (CugMemoryResource *self)
{
  const CugMemoryResourceClass *klass;

  g_return_val_if_fail (CUG_IS_MEMORY_RESOURCE (self), FALSE);

  klass = CUG_MEMORY_RESOURCE_GET_CLASS (self);
  return klass->is_host_accessible != NULL && klass->is_host_accessible (self);
}

/**
 * cug_memory_resource_close:
 * @self: a resource
 *
 * Makes later allocations fail with %CUG_CUDA_ERROR_CLOSED. Buffers that exist stay valid, and
 * what the resource keeps is released with the last of them.
 *
 * Since: 1.0
 */
void
cug_memory_resource_close (CugMemoryResource *self)
{
  CugMemoryResourcePrivate *priv;

  g_return_if_fail (CUG_IS_MEMORY_RESOURCE (self));

  priv = cug_memory_resource_get_instance_private (self);
  if (cug_memory_resource_check_open (self, NULL) &&
      g_atomic_int_compare_and_exchange (&priv->closed, FALSE, TRUE) && priv->builtin != NULL &&
      priv->builtin->close != NULL)
    priv->builtin->close (self);
  cug_releases_run ();
}
