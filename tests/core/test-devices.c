/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-device-private.h"
#include "fixture.h"

static void
test_figures (void)
{
  CugDevice *device = test_get_device ();
  g_autofree char *name = NULL;
  guint x, y, z, warp_size;
  guint64 total;

  g_object_get (device, "name", &name, "warp-size", &warp_size, "total-memory", &total, NULL);
  g_assert_cmpstr (name, ==, cug_device_get_name (device));
  g_assert_cmpstr (name, !=, "");
  g_assert_cmpuint (warp_size, ==, 32);
  g_assert_cmpuint (result_of (cug_device_get_free_memory (device, &error)), >, 0);
  g_assert_cmpuint (result_of (cug_device_get_free_memory (device, &error)), <=, total);
  g_assert_cmpuint (cug_device_get_multiprocessor_count (device), >, 0);
  g_assert_cmpuint (cug_device_get_max_threads_per_block (device), ==, 1024);
  g_assert_cmpuint (cug_device_get_max_shared_memory (device), >=, 48 * KIB);
  g_assert_cmpint (cug_device_get_compute_capability (device) == 0, ==,
                   cug_device_get_kind (device) == CUG_DEVICE_KIND_CPU);

  cug_device_get_max_block_size (device, &x, NULL, &z);
  g_assert_cmpuint (x, ==, 1024);
  g_assert_cmpuint (z, ==, 64);
  cug_device_get_max_grid_size (device, NULL, &y, NULL);
  g_assert_cmpuint (y, ==, 65535);
  g_assert_false (cug_device_can_access_peer (device, device));
  g_assert_false (cug_device_has_feature (device, 1000));
}

static void
test_names (void)
{
  static const char *const nonsense[] = {
    "", "gpu", "CPU", "cuda:", "cuda:-1", "cuda:one", "cpu:0:0", ":0", "cuda:99999999999", "\xff"
  };

  g_assert_true (checked (cug_device_lookup ("cpu", &error)) == cug_device_get_cpu ());
  g_assert_true (checked (cug_device_lookup ("cpu:0", &error)) == cug_device_get_cpu ());
  g_assert_cmpint (cug_device_get_kind (cug_device_get_cpu ()), ==, CUG_DEVICE_KIND_CPU);
  assert_fails (cug_device_lookup ("cpu:99", &error), NO_DEVICE, "*no device cpu:99*");
  for (gsize i = 0; i < G_N_ELEMENTS (nonsense); i++)
    assert_fails (cug_device_lookup (nonsense[i], &error), NO_DEVICE, "*names no device*");
}

static void
test_ordinals_never_fall_back (void)
{
  int count = result_of (cug_device_get_count (&error));

  assert_fails (cug_device_get (count, &error), NO_DEVICE, "?*");
  if (count == 0)
    {
      assert_fails (cug_device_lookup ("cuda", &error), NO_DEVICE, "?*");
      return;
    }

  g_assert_cmpint (cug_device_get_kind (cug_device_get (0, NULL)), ==, CUG_DEVICE_KIND_CUDA);
  g_assert_true (checked (cug_device_lookup ("cuda", &error)) == cug_device_get (0, NULL));
  g_assert_true (checked (cug_device_lookup ("cuda:0", &error)) == cug_device_get (0, NULL));
}

static void
test_default_follows_environment (void)
{
  if (!enter_subprocess ())
    return;

  g_setenv ("CUDA_VISIBLE_DEVICES", "", TRUE);
  g_setenv ("CUG_CPU_DEVICES", "2", TRUE);
  g_setenv ("CUG_DEVICE", "tpu", TRUE);
  assert_fails (cug_device_get_default (&error), NO_DEVICE, "CUG_DEVICE: *tpu*");
  g_setenv ("CUG_DEVICE", "cuda", TRUE);
  assert_fails (cug_device_get_default (&error), NO_DEVICE, "CUG_DEVICE: *");
  g_setenv ("CUG_DEVICE", "cpu:1", TRUE);
  g_assert_cmpint (cug_device_get_id (test_get_device ()), ==, 1);

  /* The fallback is announced once: a second message would be output. */
  g_unsetenv ("CUG_DEVICE");
  g_test_expect_message ("Cug", G_LOG_LEVEL_MESSAGE, "Using the CPU device*");
  g_assert_true (test_get_device () == cug_device_get_cpu ());
  g_test_assert_expected_messages ();
  g_assert_true (test_get_device () == cug_device_get_cpu ());
}

static void
test_components (void)
{
  gboolean on_gpu = cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA;
  g_autofree char *found = checked (
      cug_component_describe (on_gpu ? CUG_COMPONENT_DRIVER : CUG_COMPONENT_HOST_COMPILER, &error));

  assert_matches (found, on_gpu ? "NVIDIA driver for CUDA *.*" : "?*");
  assert_fails (cug_component_describe (99, &error), INVALID_ARGUMENT, "99 is not a value*");
}

static void
test_synchronize_covers_every_stream (void)
{
  g_autoptr (CugStream) first = test_new_stream ();
  g_autoptr (CugStream) second = test_new_stream ();
  g_autoptr (CugBuffer) buffer = test_allocate (32 * MIB);
  int calls = 0;

  assert_ok (cug_buffer_fill (buffer, 1, 1, first, &error));
  assert_ok (cug_stream_wait_stream (second, first, &error));
  assert_ok (
      cug_stream_add_callback (second, CUG_CALLBACK_MODE_INLINE, count_call, &calls, NULL, &error));
  cug_stream_close (second);

  assert_ok (cug_device_synchronize (test_get_device (), &error));
  g_assert_cmpint (g_atomic_int_get (&calls), ==, 1);
  test_assert_bytes (buffer, 32 * MIB - 64, 64, 1);
}

/* Touches each kind of object once. */
static gpointer
use_device (gpointer device)
{
  CUcontext before = get_current_context ();
  g_autoptr (CugMemoryResource) resource = cug_device_get_memory_resource (device);
  g_autoptr (CugStream) stream = checked (cug_stream_new (device, &error));
  g_autoptr (CugBuffer) buffer = allocate_from (resource, 8);
  g_autoptr (CugEvent) event = NULL;
  gint64 found = 0;

  assert_ok (cug_buffer_fill (buffer, -5, 8, stream, &error));
  assert_ok (event = cug_stream_record (stream, &error));
  assert_ok (cug_event_synchronize (event, &error));
  assert_ok (cug_buffer_read_data (buffer, &found, sizeof found, stream, &error));
  g_assert_cmpint (found, ==, -5);
  assert_fails (cug_buffer_fill (buffer, 0, 3, stream, &error), INVALID_ARGUMENT, "*width*");

  cug_event_close (event);
  cug_buffer_close (buffer);
  cug_stream_close (stream);
  assert_ok (cug_device_collect (device, TRUE, &error));
  g_assert_true (get_current_context () == before);
  return NULL;
}

static void
test_new_thread (void)
{
  run_on_thread (use_device, test_get_device ());
}

static void
test_foreign_context_stays_current (void)
{
  CUcontext foreign;

  call_driver (CtxCreate (&foreign, 0, cug_device_get_id (test_get_device ())));
  use_device (test_get_device ());
  g_assert_true (get_current_context () == foreign);
  pop_context ();
  call_driver (CtxDestroy (foreign));
}

static void
test_wrapped_context (void)
{
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugDevice) device = NULL;
  g_autoptr (CugBuffer) buffer = NULL;
  CUcontext foreign;
  CUstream stream;
  int destroyed = 0;

  call_driver (CtxCreate (&foreign, 0, cug_device_get_id (test_get_device ())));
  call_driver (StreamCreateWithPriority (&stream, CU_STREAM_NON_BLOCKING, 0));
  assert_fails (cug_stream_new_from_handle (test_get_device (), (guintptr) stream, NULL, &error),
                INVALID_ARGUMENT, "*another device or context*");
  call_driver (StreamDestroy (stream));
  pop_context ();

  assert_ok (device = cug_device_new_for_context_full ((guintptr) foreign, &destroyed, count_call,
                                                       &error));
  g_assert_cmpuint (cug_device_get_context_handle (device), ==, (guintptr) foreign);
  g_assert_cmpstr (cug_device_get_name (device), ==, cug_device_get_name (test_get_device ()));
  use_device (device);

  /* The owner outlasts everything that was made from the device. */
  assert_ok (resource = cug_device_memory_resource_new (device, &error));
  buffer = allocate_from (resource, 64);
  g_clear_object (&resource);
  g_clear_object (&device);
  test_collect ();
  g_assert_cmpint (destroyed, ==, 0);
  g_clear_object (&buffer);
  test_collect ();
  g_assert_cmpint (destroyed, ==, 1);
  call_driver (CtxDestroy (foreign));
}

static void
test_context_owner_object (void)
{
  guint64 handle = cug_device_get_context_handle (test_get_device ());
  GObject *owner = g_object_new (G_TYPE_OBJECT, NULL);
  CugDevice *device = checked (cug_device_new_for_context (handle, owner, &error));

  g_assert_cmpuint (owner->ref_count, ==, 2);
  assert_fails (cug_device_new_for_context (0, owner, &error), INVALID_ARGUMENT, "*handle is 0*");
  g_assert_finalize_object (device);
  test_collect ();
  g_assert_finalize_object (owner);
}

static guint64
get_current (CugDevice *device)
{
  CUcontext current;

  g_assert_cmpint (device->context->driver->CtxGetCurrent (&current), ==, CUDA_SUCCESS);
  return cug_pointer_to_address (current);
}

static gpointer
pop_elsewhere (gpointer device)
{
  assert_fails (cug_device_pop_current (device, &error), INVALID_ARGUMENT, "*push_current()*");
  return NULL;
}

static void
test_push_current (void)
{
  CugDevice *device = test_get_device ();
  guint64 before = get_current (device);

  pop_elsewhere (device);
  for (int i = 0; i < 2; i++)
    assert_ok (cug_device_push_current (device, &error));

  g_object_unref (test_allocate_filled (64, 1));
  g_thread_join (g_thread_new (NULL, pop_elsewhere, device));
  for (int i = 0; i < 2; i++)
    {
      g_assert_cmphex (get_current (device), ==, cug_device_get_context_handle (device));
      assert_ok (cug_device_pop_current (device, &error));
    }

  g_assert_cmphex (get_current (device), ==, before);
  pop_elsewhere (device);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/device/figures", test_figures);
  g_test_add_func ("/device/push-current", test_push_current);
  g_test_add_func ("/device/names", test_names);
  g_test_add_func ("/device/ordinals-never-fall-back", test_ordinals_never_fall_back);
  g_test_add_func ("/device/default-follows-environment", test_default_follows_environment);
  g_test_add_func ("/device/components", test_components);
  g_test_add_func ("/device/synchronize-covers-every-stream", test_synchronize_covers_every_stream);
  g_test_add_func ("/device/new-thread", test_new_thread);
  g_test_add_func ("/device/foreign-context-stays-current", test_foreign_context_stays_current);
  g_test_add_func ("/device/wrapped-context", test_wrapped_context);
  g_test_add_func ("/device/context-owner-object", test_context_owner_object);

  return g_test_run ();
}
