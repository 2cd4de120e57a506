/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-driver-private.h"

#include <gmodule.h>

#define DRIVER_LIBRARY "libcuda.so.1"

typedef struct
{
  const char *name;
  int version;
  gboolean required;
  gsize offset;
} Function;

static const Function functions[] = {
#define REQUIRED(name, version) { "cu" #name, version, TRUE, G_STRUCT_OFFSET (CugDriver, name) },
#define OPTIONAL(name, version) { "cu" #name, version, FALSE, G_STRUCT_OFFSET (CugDriver, name) },
  CUG_DRIVER_FUNCTIONS (REQUIRED, OPTIONAL)
};

static gboolean
resolve_driver_functions (CugDriver *self, GModule *module, GError **error)
{
  PFN_cuDriverGetVersion_v2020 get_version = NULL;
  PFN_cuGetProcAddress_v12000 get_address = NULL;
  int version = 0;

  if (!g_module_symbol (module, "cuDriverGetVersion", (gpointer *) &get_version))
    return cug_fail (error, DRIVER, "%s is not a CUDA driver: reinstall the NVIDIA driver",
                     DRIVER_LIBRARY);

  if (get_version (&version) == CUDA_ERROR_STUB_LIBRARY)
    return cug_fail (error, NO_DEVICE,
                     "%s is the toolkit's stub, not a driver: take the toolkit's “stubs” folder "
                     "out of LD_LIBRARY_PATH",
                     DRIVER_LIBRARY);

  if (version < CUG_MINIMUM_DRIVER_VERSION ||
      !g_module_symbol (module, "cuGetProcAddress_v2", (gpointer *) &get_address))
    return cug_fail (error, NOT_SUPPORTED,
                     "The NVIDIA driver offers CUDA %d.%d: install one with 12.4 or later",
                     version / 1000, version % 1000 / 10);

  for (gsize i = 0; i < G_N_ELEMENTS (functions); i++)
    {
      const Function *function = &functions[i];
      gpointer *slot = G_STRUCT_MEMBER_P (self, function->offset);

      if (get_address (function->name, slot, function->version, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                       NULL) != CUDA_SUCCESS)
        *slot = NULL;
      if (*slot == NULL && function->required)
        return cug_fail (error, DRIVER, "The NVIDIA driver lacks %s: reinstall it", function->name);
    }

  return TRUE;
}

gboolean
cug_driver_load (CugDriver *self, GError **error)
{
  GModule *module = g_module_open (DRIVER_LIBRARY, G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);

  if (module == NULL)
    return cug_fail (
        error, NO_DEVICE,
        "There is no NVIDIA driver (%s): install one, or set CUG_DEVICE=cpu to work without a GPU",
        g_module_error ());

  g_module_make_resident (module);
  if (!resolve_driver_functions (self, module, error))
    return FALSE;

  return cug_driver_check (self, self->Init (0), "start the NVIDIA driver", error);
}

CUresult
cug_driver_read_capture (const CugDriver *self, CUstream stream, CugDriverCapture *capture)
{
  CUstreamCaptureStatus status;
  CUresult result =
      self->StreamGetCaptureInfo (stream, &status, &capture->id, &capture->graph,
                                  &capture->frontier, &capture->edge_data, &capture->frontier_size);

  return result == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_ACTIVE
             ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
             : result;
}

CUresult
cug_driver_list_dependencies (const CugDriver *self,
                              CUgraphNode node,
                              CUgraphNode **nodes,
                              CUgraphEdgeData **data,
                              size_t *count)
{
  CUresult result;

  *count = 0;
  result = self->GraphNodeGetDependencies (node, NULL, NULL, count);
  *nodes = g_new0 (CUgraphNode, *count);
  *data = g_new0 (CUgraphEdgeData, *count);

  return result == CUDA_SUCCESS && *count > 0
             ? self->GraphNodeGetDependencies (node, *nodes, *data, count)
             : result;
}

gboolean
cug_result_is_fatal (CUresult result)
{
  switch (result)
    {
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
      return TRUE;
    default:
      return FALSE;
    }
}

static CugCudaError
classify_result (CUresult result)
{
  if (cug_result_is_fatal (result))
    return CUG_CUDA_ERROR_DEVICE_LOST;
  if (result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
      result <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)
    return CUG_CUDA_ERROR_CAPTURE;

  switch (result)
    {
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE:
    case CUDA_ERROR_STUB_LIBRARY:
      return CUG_CUDA_ERROR_NO_DEVICE;
    case CUDA_ERROR_OUT_OF_MEMORY:
      return CUG_CUDA_ERROR_OUT_OF_MEMORY;
    case CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER:
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
      return CUG_CUDA_ERROR_NOT_SUPPORTED;
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
      return CUG_CUDA_ERROR_INVALID_ARGUMENT;
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return CUG_CUDA_ERROR_COMPILE;
    default:
      return CUG_CUDA_ERROR_DRIVER;
    }
}

/* The driver's own texts say what went wrong, but seldom what to do. */
static const char *
suggest_cure (CUresult result)
{
  switch (result)
    {
    case CUDA_ERROR_OUT_OF_MEMORY:
      return ". Close buffers and graphs that are no longer needed";
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
      return ". Use fewer threads in a block, or less shared memory";
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
      return ". Compile the program for this GPU's architecture";
    case CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return ". Install a newer NVIDIA driver";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return ". Restart the machine, so that its kernel loads the driver that is installed";
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_INVALID_HANDLE:
      return ". Check that each handle from other code is still valid, and is of this device";
    case CUDA_ERROR_NO_DEVICE:
      return ". Check CUDA_VISIBLE_DEVICES, or set CUG_DEVICE=cpu to work without a GPU";
    default:
      return "";
    }
}

void
cug_driver_set_error (const CugDriver *self, CUresult result, const char *action, GError **error)
{
  const char *name = NULL;
  const char *text = NULL;

  self->GetErrorName (result, &name);
  self->GetErrorString (result, &text);
  g_set_error (error, CUG_CUDA_ERROR, classify_result (result), "Cannot %s: %s (%s)%s", action,
               text != NULL ? text : "unknown error", name != NULL ? name : "no name",
               suggest_cure (result));
}
