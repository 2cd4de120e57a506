/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Machines other than the usual one: a second device, and a driver for CUDA 12. */

#include "core/fixture.h"
#include "test-backend.h"

#define SOURCE                                                                                     \
  "__device__ int variable;\n"                                                                     \
  "__global__ void store (int *to, int value) { *to = value; }\n"

static gboolean
is_on_gpu (void)
{
  return g_str_has_prefix (g_getenv ("CUG_DEVICE"), "cuda");
}

/* Returns the second device in the test's own process, and NULL elsewhere. */
static CugDevice *
enter_with_second_device (void)
{
  gboolean on_gpu = is_on_gpu ();

  if (on_gpu && cug_device_get_count (NULL) < 2)
    {
      g_test_skip ("The host lacks a second GPU");
      return NULL;
    }
  if (!enter_subprocess ())
    return NULL;

  g_setenv ("CUG_CPU_DEVICES", "2", TRUE);
  g_setenv ("CUG_DEVICE", on_gpu ? "cuda:0" : "cpu:0", TRUE);
  return checked (cug_device_lookup (on_gpu ? "cuda:1" : "cpu:1", &error));
}

static gboolean
store_sevens (CugDevice *device, CugBuffer *buffer, GError **error)
{
  g_autoptr (CugProgram) program = cug_program_new (device, SOURCE, NULL);
  g_autoptr (CugKernel) kernel = cug_program_get_kernel (program, "store", NULL);
  g_autoptr (CugLaunchConfig) config = cug_launch_config_new (1, 1);
  g_autoptr (CugStream) stream = cug_stream_new (device, NULL);

  return cug_kernel_launch (kernel, stream, config, CUG_ARGS (buffer, 0x07070707), error) &&
         cug_stream_synchronize (stream, error);
}

static void
test_wrapped_memory_keeps_its_device (void)
{
  CugDevice *second = enter_with_second_device ();
  g_autoptr (CugBuffer) for_first = NULL;
  g_autoptr (CugBuffer) for_second = NULL;
  CUdeviceptr address;

  if (second == NULL)
    return;

  assert_ok (cug_device_push_current (second, &error));
  call_driver (MemAlloc (&address, 4));
  assert_ok (cug_device_pop_current (second, &error));
  assert_ok (for_first =
                 cug_buffer_new_from_address (test_get_device (), address, 4, NULL, &error));
  assert_ok (for_second = cug_buffer_new_from_address (second, address, 4, NULL, &error));

  assert_fails (store_sevens (test_get_device (), for_first, &error), INVALID_ARGUMENT,
                "*device 1*device 0*");
  assert_fails (store_sevens (test_get_device (), for_second, &error), INVALID_ARGUMENT,
                "*device 1*device 0*");
  assert_ok (store_sevens (second, for_first, &error));
  test_assert_bytes (for_first, 0, 4, 7);

  if (!cug_device_can_access_peer (test_get_device (), second))
    return;

  push_context ();
  call_driver (CtxEnablePeerAccess (second->context->handle, 0));
  pop_context ();
  assert_ok (store_sevens (test_get_device (), for_first, &error));
}

static void
test_variable_keeps_its_device (void)
{
  CugDevice *second = enter_with_second_device ();
  g_autoptr (CugProgram) program = NULL;
  g_autoptr (CugBuffer) variable = NULL;
  g_autoptr (CugBuffer) wrapper = NULL;

  if (second == NULL)
    return;

  assert_ok (program = cug_program_new (second, SOURCE, &error));
  assert_ok (variable = cug_program_get_global (program, "variable", &error));
  assert_ok (wrapper = cug_buffer_new_from_address (
                 test_get_device (), cug_buffer_get_address (variable), 4, NULL, &error));

  assert_fails (store_sevens (test_get_device (), variable, &error), INVALID_ARGUMENT,
                "*device 1*device 0*");
  assert_fails (store_sevens (test_get_device (), wrapper, &error), INVALID_ARGUMENT,
                "*device 1*device 0*");
  assert_ok (store_sevens (second, variable, &error));
  test_assert_bytes (variable, 0, 4, 7);
}

static void
test_pinned_pool_serves_each_device (void)
{
  CugDevice *second = enter_with_second_device ();
  g_autoptr (CugPoolMemoryResource) resource = NULL;
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (CugBuffer) buffer = NULL;

  if (second == NULL)
    return;

  resource = new_resource (PINNED);
  buffer = allocate_from (resource, 4);
  g_assert_true (cug_pool_memory_resource_has_peer_access (resource, second));
  assert_ok (store_sevens (second, buffer, &error));
  test_assert_bytes (buffer, 0, 4, 7);

  assert_ok (stream = cug_stream_new (second, &error));
  assert_ok (cug_buffer_write_data (buffer, "1234", 4, stream, &error));
  assert_contents (buffer, "1234", 4);
}

static CugDriver real_driver;
static int pretended_version;

static CUresult
get_old_version (int *version)
{
  *version = pretended_version;
  return CUDA_SUCCESS;
}

static CUresult
get_old_attribute (int *value, CUdevice_attribute attribute, CUdevice device)
{
  CUdevice_attribute first_unknown =
      pretended_version < 12090 ? CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
                                : CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED;

  return attribute < first_unknown ? real_driver.DeviceGetAttribute (value, attribute, device)
                                   : CUDA_ERROR_INVALID_VALUE;
}

static CUresult
create_old_pool (CUmemoryPool *pool, const CUmemPoolProps *properties)
{
  return properties->location.type != CU_MEM_LOCATION_TYPE_HOST
             ? real_driver.MemPoolCreate (pool, properties)
             : CUDA_ERROR_INVALID_VALUE;
}

static void
assert_pooled_and_usable (gpointer taken_resource)
{
  g_autoptr (CugPoolMemoryResource) resource = taken_resource;
  g_autoptr (CugBuffer) buffer = allocate_from (resource, 4);

  g_assert_true (cug_pool_memory_resource_get_pooled (resource));
  write_now (buffer, "1234", 4);
  assert_contents (buffer, "1234", 4);
}

static void
test_pinned_pools_of_cuda_12 (gconstpointer version)
{
  CugDriver *driver;

  if (!g_test_subprocess ())
    {
      require_feature (PINNED_POOLS);
      require_feature (IPC_MEMORY);
    }
  if (!enter_subprocess ())
    return;

  driver = &test_get_backend ()->driver;
  real_driver = *driver;
  pretended_version = GPOINTER_TO_INT (version);
  driver->DriverGetVersion = get_old_version;
  driver->DeviceGetAttribute = get_old_attribute;
  driver->MemPoolCreate = create_old_pool;

  assert_pooled_and_usable (new_resource (PINNED));
  assert_pooled_and_usable (new_resource (PINNED, "numa-node", 0));
  assert_pooled_and_usable (new_resource (PINNED, "ipc", TRUE));
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/second-device/wrapped-memory", test_wrapped_memory_keeps_its_device);
  g_test_add_func ("/second-device/variable", test_variable_keeps_its_device);
  g_test_add_func ("/second-device/pinned-pool", test_pinned_pool_serves_each_device);
  g_test_add_data_func ("/old-driver/12.4/pinned-pools", GINT_TO_POINTER (12040),
                        test_pinned_pools_of_cuda_12);
  g_test_add_data_func ("/old-driver/12.9/pinned-pools", GINT_TO_POINTER (12090),
                        test_pinned_pools_of_cuda_12);
  return g_test_run ();
}
