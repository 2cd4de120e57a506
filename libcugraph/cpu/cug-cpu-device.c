/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/cug-cpu-device-private.h"

#include "cpu/cug-cpu-function-private.h"
#include "cpu/memory/cug-cpu-memory-block-private.h"

#define DRIVER_VERSION 13000

#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]

/* What is not listed is 0: the compute capability, clusters and textures, for instance. */
/* clang-format off */
static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
  ATTRIBUTE (MAX_THREADS_PER_BLOCK) = CUG_CPU_MAX_THREADS_PER_BLOCK,
  ATTRIBUTE (MAX_BLOCK_DIM_X) = CUG_CPU_MAX_THREADS_PER_BLOCK,
  ATTRIBUTE (MAX_BLOCK_DIM_Y) = CUG_CPU_MAX_THREADS_PER_BLOCK,
  ATTRIBUTE (MAX_BLOCK_DIM_Z) = CUG_CPU_MAX_BLOCK_DEPTH,
  ATTRIBUTE (MAX_GRID_DIM_X) = CUG_CPU_MAX_GRID_WIDTH,
  ATTRIBUTE (MAX_GRID_DIM_Y) = CUG_CPU_MAX_GRID_HEIGHT,
  ATTRIBUTE (MAX_GRID_DIM_Z) = CUG_CPU_MAX_GRID_HEIGHT,
  ATTRIBUTE (MAX_SHARED_MEMORY_PER_BLOCK) = CUG_CPU_SHARED_MEMORY,
  ATTRIBUTE (MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = CUG_CPU_SHARED_MEMORY_OPT_IN,
  ATTRIBUTE (MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = CUG_CPU_SHARED_MEMORY_OPT_IN,
  ATTRIBUTE (MAX_THREADS_PER_MULTIPROCESSOR) = 2048,
  ATTRIBUTE (MAX_BLOCKS_PER_MULTIPROCESSOR) = 8,
  ATTRIBUTE (MAX_REGISTERS_PER_BLOCK) = 65536,
  ATTRIBUTE (MAX_REGISTERS_PER_MULTIPROCESSOR) = 65536,
  ATTRIBUTE (TOTAL_CONSTANT_MEMORY) = 65536,
  ATTRIBUTE (WARP_SIZE) = CUG_CPU_WARP_SIZE,
  ATTRIBUTE (MAX_PITCH) = CUG_CPU_MAX_PITCH,
  ATTRIBUTE (GPU_OVERLAP) = TRUE,
  ATTRIBUTE (CONCURRENT_KERNELS) = TRUE,
  ATTRIBUTE (ASYNC_ENGINE_COUNT) = 2,
  ATTRIBUTE (STREAM_PRIORITIES_SUPPORTED) = TRUE,
  ATTRIBUTE (COOPERATIVE_LAUNCH) = TRUE,
  ATTRIBUTE (IPC_EVENT_SUPPORTED) = TRUE,
  ATTRIBUTE (UNIFIED_ADDRESSING) = TRUE,
  ATTRIBUTE (CAN_MAP_HOST_MEMORY) = TRUE,
  ATTRIBUTE (MANAGED_MEMORY) = TRUE,
  ATTRIBUTE (CONCURRENT_MANAGED_ACCESS) = TRUE,
  ATTRIBUTE (MEMORY_POOLS_SUPPORTED) = TRUE,
  ATTRIBUTE (HOST_MEMORY_POOLS_SUPPORTED) = TRUE,
  ATTRIBUTE (HOST_NUMA_MEMORY_POOLS_SUPPORTED) = TRUE,
  ATTRIBUTE (MEMPOOL_SUPPORTED_HANDLE_TYPES) = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
  ATTRIBUTE (HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) = TRUE,
  ATTRIBUTE (VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = TRUE,
  ATTRIBUTE (HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = TRUE,
  ATTRIBUTE (HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = TRUE,
  ATTRIBUTE (NUMA_ID) = -1,
  ATTRIBUTE (HOST_NUMA_ID) = 0,
};
/* clang-format on */

static int n_devices = 1;

void
cug_cpu_read_device_settings (void)
{
  const char *text = g_getenv ("CUG_CPU_DEVICES");
  gint64 count;

  if (text == NULL || *text == '\0')
    return;

  if (g_ascii_string_to_signed (text, 10, 1, CUG_CPU_MAX_DEVICES, &count, NULL))
    n_devices = count;
  else
    g_warning ("Ignoring CUG_CPU_DEVICES=%s: give a number from 1 to %d", text,
               CUG_CPU_MAX_DEVICES);
}

CUresult
cug_cpu_device_check (CUdevice device)
{
  return device >= 0 && device < n_devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult
cug_cpu_location_check (CUmemLocation location)
{
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE)
    return cug_cpu_device_check (location.id);

  CUG_CPU_REQUIRE (location.type == CU_MEM_LOCATION_TYPE_HOST ||
                   (location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA && location.id == 0));
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_Init (unsigned int flags)
{
  return flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult
cug_cpu_DriverGetVersion (int *version)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (version != NULL);

  *version = DRIVER_VERSION;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_DeviceGet (CUdevice *device, int ordinal)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (device != NULL);
  CUG_CPU_TRY (cug_cpu_device_check (ordinal));

  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_DeviceGetCount (int *count)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (count != NULL);

  *count = n_devices;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_DeviceGetName (char *name, int length, CUdevice device)
{
  guint n_cores = cug_cpu_get_multiprocessor_count ();

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (name != NULL && length > 0);
  CUG_CPU_TRY (cug_cpu_device_check (device));

  g_snprintf (name, length, "CPU (%u %s)", n_cores, n_cores == 1 ? "core" : "cores");
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_DeviceGetAttribute (int *value, CUdevice_attribute attribute, CUdevice device)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (value != NULL && attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
  CUG_CPU_TRY (cug_cpu_device_check (device));

  if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
    *value = cug_cpu_get_multiprocessor_count ();
  else
    *value = attributes[attribute];
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_DeviceTotalMem (size_t *size, CUdevice device)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (size != NULL);
  CUG_CPU_TRY (cug_cpu_device_check (device));

  *size = cug_cpu_get_total_memory ();
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_DeviceCanAccessPeer (int *can_access, CUdevice device, CUdevice peer)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (can_access != NULL);
  CUG_CPU_TRY (cug_cpu_device_check (device));
  CUG_CPU_TRY (cug_cpu_device_check (peer));

  *can_access = device != peer;
  return CUDA_SUCCESS;
}
