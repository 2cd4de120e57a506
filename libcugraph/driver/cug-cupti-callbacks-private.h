/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cuda.h>
#include <glib.h>

/* What we use of CUPTI's callback interface. tests/archive/test-cupti.c compares it with NVIDIA's
 * headers. */

enum
{
  CUG_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39,

  CUG_CUPTI_CB_DOMAIN_DRIVER_API = 1,
  CUG_CUPTI_CB_DOMAIN_RESOURCE = 3,

  CUG_CUPTI_CBID_RESOURCE_MODULE_LOADED = 6,
  CUG_CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING = 7,

  CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleLoad = 18,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData = 19,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx = 20,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary = 21,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleUnload = 22,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction = 23,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel = 307,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz = 442,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx = 652,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz = 653,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction = 683,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuKernelGetAttribute = 686,
  CUG_CUPTI_DRIVER_TRACE_CBID_cuKernelSetAttribute = 687,

  CUG_CUPTI_API_ENTER = 0,
};

/* How CUpti_CallbackData starts. */
typedef struct
{
  int callbackSite;
  const char *functionName;
  const void *functionParams;
  void *functionReturnValue;
} CugCuptiCall;

/* CUpti_ModuleResourceData */
typedef struct
{
  guint32 moduleId;
  size_t cubinSize;
  const char *pCubin;
} CugCuptiModule;

/* CUpti_ResourceData */
typedef struct
{
  CUcontext context;
  CUstream resourceHandle;
  void *resourceDescriptor;
} CugCuptiResource;

/* The parameters of cuModuleGetFunction. Those of each cuModuleLoad* start with a CUmodule *, and
 * those of cuModuleUnload with a CUmodule. */
typedef struct
{
  CUfunction *hfunc;
  CUmodule hmod;
  const char *name;
} CugCuptiGetFunction;

/* The calls about one kernel that may load its library's module, each with the name and the offset of
 * the kernel among its parameters. */
#define CUG_CUPTI_KERNEL_CALLS(CALL)                                                               \
  CALL (cuLaunchKernel, f, 0)                                                                      \
  CALL (cuLaunchKernel_ptsz, f, 0)                                                                 \
  CALL (cuLaunchKernelEx, f, 8)                                                                    \
  CALL (cuLaunchKernelEx_ptsz, f, 8)                                                               \
  CALL (cuKernelGetFunction, kernel, 8)                                                            \
  CALL (cuKernelGetAttribute, kernel, 16)                                                          \
  CALL (cuKernelSetAttribute, kernel, 8)

typedef void (*CugCuptiCallback) (void *data, int domain, guint32 id, const void *details);

typedef struct
{
  int (*Subscribe) (gpointer *subscriber, CugCuptiCallback callback, void *data);
  int (*Unsubscribe) (gpointer subscriber);
  int (*EnableCallback) (guint32 enable, gpointer subscriber, int domain, guint32 id);
} CugCuptiCallbackFunctions;
