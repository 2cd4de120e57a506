/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-context-private.h"

#include "core/cug-fence-private.h"
#include "core/cug-timeline-private.h"

G_LOCK_DEFINE_STATIC (wrapped_contexts);
static GSList *wrapped_contexts;

static void
release_context (CugLifetime *lifetime)
{
  CugContext *self = (CugContext *) lifetime;
  g_auto (CugScope) scope = { 0 };

  G_LOCK (wrapped_contexts);
  wrapped_contexts = g_slist_remove (wrapped_contexts, self);
  G_UNLOCK (wrapped_contexts);

  cug_scope_enter_anyway (&scope, self);
  cug_fences_destroy_spares (self);
  for (guint i = 0; i < CUG_N_BUILTINS; i++)
    if (self->builtin_modules[i] != NULL)
      self->driver->ModuleUnload (self->builtin_modules[i]);
  if (self->sink != 0)
    self->driver->MemFree (self->sink);
  if (self->service != NULL)
    self->driver->StreamDestroy (self->service);

  g_ptr_array_unref (self->caches);
  g_clear_error (&self->loss);
  g_mutex_clear (&self->lock);
}

/* Loading code waits for running kernels, so it is done now, before we have launched any. A failure
 * is kept for the operation that needs the kernel. */
static void
load_builtins (CugContext *self)
{
  const CugBuiltinKernel *kernels = self->backend->builtins;
  CUmodule module = NULL;

  for (guint i = 0; i < CUG_N_BUILTINS; i++)
    {
      CUresult result = CUDA_SUCCESS;

      if (module == NULL || kernels[i].image != kernels[i - 1].image)
        {
          result = self->driver->ModuleLoadDataEx (&module, kernels[i].image, 0, NULL, NULL);
          if (result != CUDA_SUCCESS)
            module = NULL;
          self->builtin_modules[i] = module;
        }
      if (result == CUDA_SUCCESS)
        result = self->driver->ModuleGetFunction (&self->builtins[i], module, kernels[i].name);
      if (result == CUDA_SUCCESS)
        result = self->driver->FuncLoad (self->builtins[i]);

      self->builtin_results[i] = result;
    }
}

static gboolean
are_all_concurrent (const CugDriver *driver)
{
  int count = 0, concurrent = TRUE;

  driver->DeviceGetCount (&count);
  for (int i = 0; i < count && concurrent; i++)
    driver->DeviceGetAttribute (&concurrent, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, i);

  return concurrent;
}

CugContext *
cug_context_new (const CugBackend *backend, CUcontext handle, gboolean wrapped, GError **error)
{
  static const CugLifetimeClass context_class = { .release = release_context };
  g_autoptr (CugHold) hold = cug_lifetime_new (&context_class, sizeof (CugContext), NULL);
  CugContext *self = (CugContext *) hold;
  g_auto (CugScope) scope = { 0 };
  CUresult result;

  self->backend = backend;
  self->driver = &backend->driver;
  self->handle = handle;
  self->caches = g_ptr_array_new ();
  g_mutex_init (&self->lock);

  if (!cug_scope_enter (&scope, self, error))
    return NULL;

  result = self->driver->CtxGetDevice (&self->device);
  if (!cug_context_check (self, result, "find the context's device", error))
    return NULL;

  result = self->driver->StreamCreateWithPriority (&self->service, CU_STREAM_NON_BLOCKING, 0);
  if (!cug_context_check (self, result, "create a stream", error))
    return NULL;

  result = self->driver->MemAlloc (&self->sink, sizeof (guint32));
  if (!cug_context_check (self, result, "allocate memory", error))
    return NULL;

  self->all_concurrent = are_all_concurrent (self->driver);
  load_builtins (self);
  if (wrapped)
    {
      G_LOCK (wrapped_contexts);
      wrapped_contexts = g_slist_prepend (wrapped_contexts, self);
      G_UNLOCK (wrapped_contexts);
    }

  return (CugContext *) g_steal_pointer (&hold);
}

void
cug_context_foreach_wrapped (GFunc func, gpointer data)
{
  GSList *held = NULL;

  G_LOCK (wrapped_contexts);
  for (GSList *link = wrapped_contexts; link != NULL; link = link->next)
    if (cug_lifetime_try_hold (link->data))
      held = g_slist_prepend (held, link->data);
  G_UNLOCK (wrapped_contexts);

  g_slist_foreach (held, func, data);
  g_slist_free_full (held, cug_lifetime_unhold);
}

int
cug_context_get_attribute (CugContext *self, CUdevice_attribute attribute)
{
  int value = 0;

  /* An older driver does not know the newer attributes, and so lacks what they stand for. */
  if (self->driver->DeviceGetAttribute (&value, attribute, self->device) != CUDA_SUCCESS)
    return 0;

  return value;
}

/* Before CUDA 13, a pool on the host must name a NUMA node. */
CUmemLocation
cug_context_get_pinned_location (CugContext *self)
{
  int nearest_node = cug_context_get_attribute (self, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID);

  if (cug_context_get_attribute (self, CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED) != 0)
    return (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_HOST };

  return (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_HOST_NUMA, .id = MAX (nearest_node, 0) };
}

CUfunction
cug_context_get_builtin (CugContext *self, CugBuiltin builtin, GError **error)
{
  if (!cug_context_check (self, self->builtin_results[builtin], "load a built-in kernel", error))
    return NULL;

  return self->builtins[builtin];
}

void
cug_context_add_timeline (CugContext *self, CugTimeline *timeline)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  timeline->context_link.data = timeline;
  g_queue_push_tail_link (&self->timelines, &timeline->context_link);
}

void
cug_context_remove_timeline (CugContext *self, CugTimeline *timeline)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_queue_unlink (&self->timelines, &timeline->context_link);
}

void
cug_context_add_cache (CugContext *self, gpointer lifetime)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_ptr_array_add (self->caches, lifetime);
}

void
cug_context_remove_cache (CugContext *self, gpointer lifetime)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_ptr_array_remove_fast (self->caches, lifetime);
}

void
cug_context_shed_caches (CugContext *self, gboolean out_of_memory)
{
  g_autoptr (GPtrArray) held = g_ptr_array_new_with_free_func (cug_lifetime_unhold);

  g_mutex_lock (&self->lock);
  for (guint i = 0; i < self->caches->len; i++)
    if (cug_lifetime_try_hold (self->caches->pdata[i]))
      g_ptr_array_add (held, self->caches->pdata[i]);
  g_mutex_unlock (&self->lock);

  for (guint i = 0; i < held->len; i++)
    {
      CugLifetime *cache = held->pdata[i];

      cache->klass->shed (cache, out_of_memory);
    }
}

GPtrArray *
cug_context_list_timelines (CugContext *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  GPtrArray *list = g_ptr_array_new_full (self->timelines.length, cug_lifetime_unref);

  for (GList *link = self->timelines.head; link != NULL; link = link->next)
    g_ptr_array_add (list, cug_lifetime_ref (link->data));

  return list;
}

gboolean
cug_context_is_idle (CugContext *self)
{
  g_autoptr (GPtrArray) timelines = cug_context_list_timelines (self);

  for (guint i = 0; i < timelines->len; i++)
    if (!cug_timeline_poll (timelines->pdata[i]))
      return FALSE;

  return TRUE;
}

gboolean
cug_context_wait (CugContext *self, GError **error)
{
  g_autoptr (GPtrArray) timelines = cug_context_list_timelines (self);

  for (guint i = 0; i < timelines->len; i++)
    if (!cug_timeline_wait (cug_timeline_get_last_use (timelines->pdata[i]), error))
      return FALSE;

  return TRUE;
}

gboolean
cug_context_fail (CugContext *self, CUresult result, const char *action, GError **error)
{
  GError *loss = NULL;

  if (!cug_result_is_fatal (result))
    {
      cug_driver_set_error (self->driver, result, action, error);
      return FALSE;
    }

  cug_driver_set_error (self->driver, result,
                        "use this device again in this process, since a kernel faulted", &loss);
  if (!g_atomic_pointer_compare_and_exchange (&self->loss, NULL, loss))
    g_error_free (loss);

  g_propagate_error (error, g_error_copy (g_atomic_pointer_get (&self->loss)));
  return FALSE;
}

static CUresult
relax_capture_mode (CugScope *self)
{
  CUresult result;

  self->mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  result = self->driver->ThreadExchangeStreamCaptureMode (&self->mode);
  self->relaxed = result == CUDA_SUCCESS;
  return result;
}

gboolean
cug_scope_enter (CugScope *self, CugContext *context, GError **error)
{
  return cug_scope_enter_quickly (self, context, error) &&
         cug_context_check (context, relax_capture_mode (self), "relax the thread's capture mode",
                            error);
}

void
cug_scope_enter_anyway (CugScope *self, CugContext *context)
{
  cug_scope_make_current (self, context);
  relax_capture_mode (self);
}
