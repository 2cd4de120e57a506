/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* No call of the driver returns a module's binary, but CUPTI shows each as it is loaded. It does not
 * say whose it is: that is known only of a binary that appears during a call about one module or
 * one kernel. */

#include "driver/cug-module-watch-private.h"

#include "cug-error-private.h"
#include "driver/cug-cupti-private.h"
#include "driver/cug-kept-code-private.h"

/* The binaries that have appeared on this thread since it entered its latest call. */
static _Thread_local guint n_appeared;
static _Thread_local guint64 last_appeared;

G_LOCK_DEFINE_STATIC (subscribing);

static void
note_resource (guint32 id, const CugCuptiResource *resource)
{
  const CugCuptiModule *module = resource->resourceDescriptor;

  if (id == CUG_CUPTI_CBID_RESOURCE_MODULE_LOADED)
    {
      last_appeared = cug_kept_code_add (resource->context, module->moduleId, module->pCubin,
                                         module->cubinSize);
      n_appeared++;
    }
  else if (id == CUG_CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
    {
      cug_kept_code_remove (resource->context, module->moduleId);
    }
}

#define DESCRIBE(call, member, offset) { CUG_CUPTI_DRIVER_TRACE_CBID_##call, offset },

static const struct
{
  guint32 id;
  gsize kernel_offset;
} kernel_calls[] = { CUG_CUPTI_KERNEL_CALLS (DESCRIBE) };

/* Returns FALSE for a call about a module. */
static gboolean
note_kernel_call (guint32 id, gconstpointer parameters)
{
  for (gsize i = 0; i < G_N_ELEMENTS (kernel_calls); i++)
    {
      if (kernel_calls[i].id != id)
        continue;

      if (n_appeared == 1)
        cug_kept_code_tie_to_kernel (
            last_appeared, G_STRUCT_MEMBER (gpointer, parameters, kernel_calls[i].kernel_offset));
      return TRUE;
    }

  return FALSE;
}

static void
note_call (guint32 id, const CugCuptiCall *call)
{
  CUmodule module;

  if (call->callbackSite == CUG_CUPTI_API_ENTER)
    {
      n_appeared = 0;
      if (id == CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleUnload)
        cug_kept_code_forget_module (*(const CUmodule *) call->functionParams);
      return;
    }

  if (id == CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleUnload ||
      *(const CUresult *) call->functionReturnValue != CUDA_SUCCESS)
    return;

  if (note_kernel_call (id, call->functionParams))
    return;

  if (id == CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction)
    {
      module = ((const CugCuptiGetFunction *) call->functionParams)->hmod;
    }
  else
    {
      /* A module can also go with its context or its library, and leave its handle to this one. */
      module = **(CUmodule *const *) call->functionParams;
      cug_kept_code_forget_module (module);
    }

  if (n_appeared == 1)
    cug_kept_code_tie (last_appeared, module);
}

void
cug_module_watch_callback (void *data, int domain, guint32 id, const void *details)
{
  if (domain == CUG_CUPTI_CB_DOMAIN_RESOURCE)
    note_resource (id, details);
  else if (domain == CUG_CUPTI_CB_DOMAIN_DRIVER_API)
    note_call (id, details);
}

static int
enable_callbacks (const CugCuptiCallbackFunctions *cupti, gpointer subscriber)
{
  static const struct
  {
    int domain;
    guint32 id;
  } wanted[] = {
    { CUG_CUPTI_CB_DOMAIN_DRIVER_API, CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleLoad },
    { CUG_CUPTI_CB_DOMAIN_DRIVER_API, CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData },
    { CUG_CUPTI_CB_DOMAIN_DRIVER_API, CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx },
    { CUG_CUPTI_CB_DOMAIN_DRIVER_API, CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary },
    { CUG_CUPTI_CB_DOMAIN_DRIVER_API, CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleUnload },
    { CUG_CUPTI_CB_DOMAIN_DRIVER_API, CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction },
    { CUG_CUPTI_CB_DOMAIN_RESOURCE, CUG_CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING },
    { CUG_CUPTI_CB_DOMAIN_RESOURCE, CUG_CUPTI_CBID_RESOURCE_MODULE_LOADED },
  };
  int result = CUG_CUPTI_SUCCESS;

  for (gsize i = 0; i < G_N_ELEMENTS (kernel_calls) && result == CUG_CUPTI_SUCCESS; i++)
    result = cupti->EnableCallback (TRUE, subscriber, CUG_CUPTI_CB_DOMAIN_DRIVER_API,
                                    kernel_calls[i].id);
  for (gsize i = 0; i < G_N_ELEMENTS (wanted) && result == CUG_CUPTI_SUCCESS; i++)
    result = cupti->EnableCallback (TRUE, subscriber, wanted[i].domain, wanted[i].id);

  return result;
}

static gboolean
subscribe_to_cupti (GError **error)
{
  CugCuptiCallbackFunctions cupti;
  gpointer subscriber;
  int result;

  if (!cug_cupti_resolve ("cuptiSubscribe", (gpointer *) &cupti.Subscribe, error) ||
      !cug_cupti_resolve ("cuptiUnsubscribe", (gpointer *) &cupti.Unsubscribe, error) ||
      !cug_cupti_resolve ("cuptiEnableCallback", (gpointer *) &cupti.EnableCallback, error))
    return FALSE;

  result = cupti.Subscribe (&subscriber, cug_module_watch_callback, NULL);
  if (result == CUG_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    return cug_fail (
        error, NOT_SUPPORTED,
        "Cannot keep other libraries' code, since another tool has taken CUPTI: run "
        "the program without Nsight or Compute Sanitizer, and start no profiler in it");

  if (result == CUG_CUPTI_SUCCESS)
    {
      result = enable_callbacks (&cupti, subscriber);
      if (result != CUG_CUPTI_SUCCESS)
        cupti.Unsubscribe (subscriber);
    }

  if (result != CUG_CUPTI_SUCCESS)
    return cug_fail (error, NOT_SUPPORTED,
                     "Cannot keep other libraries' code, since CUPTI answers %s: set CUG_CUPTI to "
                     "the file of a CUPTI that suits the driver",
                     cug_cupti_describe_result (result));

  return TRUE;
}

gboolean
cug_module_watch_start (GError **error)
{
  static gboolean is_subscribed;
  gboolean result;

  G_LOCK (subscribing);
  if (!is_subscribed)
    is_subscribed = subscribe_to_cupti (error);
  result = is_subscribed;
  G_UNLOCK (subscribing);

  return result;
}
