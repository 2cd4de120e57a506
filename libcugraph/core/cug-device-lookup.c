/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-device-private.h"

#include "core/cug-object-private.h"
#include "core/cug-releases-private.h"
#include "cpu/cug-cpu-backend-private.h"
#include "cug-enums.h"

/* Finding devices. One for a primary context is made once, and lives as long as the process. */

static const CugBackend *
get_backend (CugDeviceKind kind, GError **error)
{
  if (!cug_thread_check (error))
    return NULL;

  cug_process_watch_forks ();
  return kind == CUG_DEVICE_KIND_CPU ? cug_cpu_backend_get () : cug_cuda_backend_get (error);
}

static CugDevice *
open_primary_device (const CugBackend *backend, guint ordinal, GError **error)
{
  const CugDriver *driver = &backend->driver;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  CUcontext handle = NULL;
  CUdevice device;
  CUresult result;
  int count = 0;

  if (!cug_driver_check (driver, driver->DeviceGetCount (&count), "count the devices", error))
    return NULL;
  if (ordinal >= (guint) count)
    return cug_fail_null (
        error, NO_DEVICE,
        "There is no device %s:%u: the machine has %d of that kind, numbered from 0",
        cug_enum_get_nick (CUG_TYPE_DEVICE_KIND, backend->kind), ordinal, count);

  driver->ThreadExchangeStreamCaptureMode (&mode);
  result = driver->DeviceGet (&device, (int) ordinal);
  if (result == CUDA_SUCCESS)
    result = driver->DevicePrimaryCtxRetain (&handle, device);
  driver->ThreadExchangeStreamCaptureMode (&mode);

  if (!cug_driver_check (driver, result, "open the device", error))
    return NULL;

  return cug_device_new (backend, handle, FALSE, error);
}

/* The shared device for an ordinal's primary context. */
static CugDevice *
get_primary_device (const CugBackend *backend, guint ordinal, GError **error)
{
  static GMutex lock;
  static GSList *devices;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  CugDevice *device;

  for (GSList *link = devices; link != NULL; link = link->next)
    {
      device = link->data;
      if (device->context->backend == backend && (guint) device->context->device == ordinal)
        return device;
    }

  device = open_primary_device (backend, ordinal, error);
  if (device != NULL)
    devices = g_slist_prepend (devices, device);

  return device;
}

static CugDevice *
get_device_of_kind (CugDeviceKind kind, guint ordinal, GError **error)
{
  const CugBackend *backend = get_backend (kind, error);

  return backend != NULL ? get_primary_device (backend, ordinal, error) : NULL;
}

/**
 * cug_device_get:
 * @ordinal: the GPU's number, from 0
 * @error: return location for an error
 *
 * Gets a GPU. This never falls back to the CPU device.
 *
 * Returns: (transfer none): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_device_get (guint ordinal, GError **error)
{
  return get_device_of_kind (CUG_DEVICE_KIND_CUDA, ordinal, error);
}

/**
 * cug_device_get_cpu:
 *
 * Gets the CPU device.
 *
 * Returns: (transfer none): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_device_get_cpu (void)
{
  static CugDevice *unusable;
  CugDevice *device = get_device_of_kind (CUG_DEVICE_KIND_CPU, 0, NULL);

  /* After a fork, or in a callback. Using the result reports that. */
  if (device == NULL && g_once_init_enter (&unusable))
    g_once_init_leave (&unusable, g_object_new (CUG_TYPE_DEVICE, NULL));

  return device != NULL ? device : unusable;
}

/**
 * cug_device_lookup:
 * @name: `cpu`, `cuda`, or either with an ordinal, such as `cuda:1`
 * @error: return location for an error
 *
 * Gets a device by the name that `CUG_DEVICE` would give it. `CUG_CPU_DEVICES` sets how many CPU
 * devices there are.
 *
 * Returns: (transfer none): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_device_lookup (const char *name, GError **error)
{
  g_autoptr (GEnumClass) kinds = g_type_class_ref (CUG_TYPE_DEVICE_KIND);
  g_auto (GStrv) parts = NULL;
  const GEnumValue *kind;
  guint64 ordinal = 0;

  g_return_val_if_fail (name != NULL, NULL);

  parts = g_strsplit (name, ":", 2);
  kind = parts[0] != NULL ? g_enum_get_value_by_nick (kinds, parts[0]) : NULL;
  if (kind == NULL ||
      (parts[1] != NULL && !g_ascii_string_to_unsigned (parts[1], 10, 0, G_MAXINT, &ordinal, NULL)))
    {
      g_autofree char *shown = g_utf8_make_valid (name, -1);

      return cug_fail_null (error, NO_DEVICE, "“%s” names no device: use cpu, cuda or cuda:N",
                            shown);
    }

  return get_device_of_kind (kind->value, ordinal, error);
}

/**
 * cug_device_get_default:
 * @error: return location for an error
 *
 * Gets the device that `CUG_DEVICE` names.
 *
 * If that is not set, this is the first GPU. With no driver or no GPU it is the CPU device, and
 * one message is logged. A driver that is broken or too old is an error.
 *
 * Returns: (transfer none): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_device_get_default (GError **error)
{
  static int announced;
  const char *name = g_getenv ("CUG_DEVICE");
  g_autoptr (GError) failure = NULL;
  CugDevice *device;

  if (name != NULL && *name != '\0')
    {
      device = cug_device_lookup (name, error);
      if (device == NULL)
        g_prefix_error (error, "CUG_DEVICE: ");
      return device;
    }

  device = cug_device_get (0, &failure);
  if (device != NULL)
    return device;

  if (!g_error_matches (failure, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NO_DEVICE))
    {
      g_propagate_error (error, g_steal_pointer (&failure));
      return NULL;
    }

  if (g_atomic_int_compare_and_exchange (&announced, FALSE, TRUE))
    g_message ("Using the CPU device. %s", failure->message);

  return get_device_of_kind (CUG_DEVICE_KIND_CPU, 0, error);
}

/**
 * cug_device_get_count:
 * @error: return location for an error
 *
 * Counts the GPUs.
 *
 * Returns: the count, which is 0 if there is no driver; or -1 if the driver is broken
 *
 * Since: 1.0
 */
int
cug_device_get_count (GError **error)
{
  g_autoptr (GError) failure = NULL;
  const CugBackend *backend = get_backend (CUG_DEVICE_KIND_CUDA, &failure);
  int count = 0;

  if (backend != NULL)
    cug_driver_check (&backend->driver, backend->driver.DeviceGetCount (&count), "count the GPUs",
                      &failure);
  if (failure == NULL || failure->code == CUG_CUDA_ERROR_NO_DEVICE)
    return count;

  g_propagate_error (error, g_steal_pointer (&failure));
  return -1;
}

static CugDevice *
wrap_context (guint64 handle, CugLifetime *taken_owner, GError **error)
{
  g_autoptr (CugHold) owner = taken_owner;
  CugDevice *usual, *self;

  if (handle == 0)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "The context handle is 0: pass a CUcontext, or use Device.get() for a "
                          "GPU's primary context");

  /* A handle does not say whose it is. Only our own tests have contexts of the CPU device. */
  usual = cug_device_get_default (error);
  if (usual == NULL)
    return NULL;

  cug_releases_run ();
  self = cug_device_new (usual->context->backend, cug_address_to_pointer (handle), TRUE, error);
  if (self != NULL)
    cug_lifetime_keep (self->context, g_steal_pointer (&owner));

  return self;
}

/**
 * cug_device_new_for_context:
 * @handle: a `CUcontext`
 * @owner: (nullable): an object that keeps the context alive
 * @error: return location for an error
 *
 * Wraps a context that other code made, such as GStreamer's. @owner is kept until everything made
 * from the device has been released.
 *
 * Returns: (transfer full): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_device_new_for_context (guint64 handle, GObject *owner, GError **error)
{
  return wrap_context (handle, cug_owner_new_for_object (owner), error);
}

/**
 * cug_device_new_for_context_full: (skip)
 * @handle: a `CUcontext`
 * @data: data that keeps it alive
 * @destroy: (nullable): frees @data, on this thread, inside a later call
 * @error: return location for an error
 *
 * Wraps a context as [ctor@Device.new_for_context] does.
 *
 * Returns: (transfer full): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_device_new_for_context_full (guint64 handle,
                                 gpointer data,
                                 GDestroyNotify destroy,
                                 GError **error)
{
  return wrap_context (handle, cug_owner_new (data, destroy), error);
}

/**
 * cug_component_describe:
 * @component: what to look for
 * @error: return location for an error
 *
 * Looks for a piece of software, as its first use would.
 *
 * Returns: (transfer full): its name and version, or %NULL with the reason why it is missing
 *
 * Since: 1.0
 */
char *
cug_component_describe (CugComponent component, GError **error)
{
  const CugBackend *backend;
  int version = 0;
  CUresult result;

  if (!cug_enum_check (CUG_TYPE_COMPONENT, component, error))
    return NULL;
  if (component == CUG_COMPONENT_NVRTC)
    return cug_nvrtc_compiler.describe (error);
  if (component == CUG_COMPONENT_CUBLAS)
    return cug_cublas_library.describe (error);
  if (component == CUG_COMPONENT_HOST_COMPILER)
    return cug_cpu_compiler.describe (error);

  backend = get_backend (CUG_DEVICE_KIND_CUDA, error);
  if (backend == NULL)
    return NULL;

  result = backend->driver.DriverGetVersion (&version);
  if (!cug_driver_check (&backend->driver, result, "read the driver's version", error))
    return NULL;

  return g_strdup_printf ("NVIDIA driver for CUDA %d.%d", version / 1000, version % 1000 / 10);
}
