/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/cug-cpu-context-private.h"

#include "cpu/memory/cug-cpu-memory-private.h"
#include "cpu/memory/cug-cpu-pool-private.h"
#include "cpu/streams/cug-cpu-capture-private.h"
#include "cpu/streams/cug-cpu-event-private.h"

static CUcontext primary_contexts[CUG_CPU_MAX_DEVICES];
static GSList *destroyed_contexts;

/* A thread has a stack of contexts. The top is its current one, which hides the others. */
static _Thread_local CUcontext current;
static GPrivate hidden = G_PRIVATE_INIT ((GDestroyNotify) g_slist_free);

static CUcontext
context_new (CUdevice device)
{
  CUcontext self = g_new0 (struct CUctx_st, 1);

  self->device = device;
  self->freed = CUG_CPU_SIGNAL_INIT;
  cug_cpu_handle_add (CUG_CPU_HANDLE_CONTEXT, self);
  return self;
}

static void
push_context (CUcontext context)
{
  if (current != NULL)
    g_private_set (&hidden, g_slist_prepend (g_private_get (&hidden), current));
  current = context;
}

static void
pop_context (void)
{
  GSList *stack = g_private_get (&hidden);

  current = stack != NULL ? stack->data : NULL;
  if (stack != NULL)
    g_private_set (&hidden, g_slist_delete_link (stack, stack));
}

CUcontext
cug_cpu_context_get_current (void)
{
  return current;
}

void
cug_cpu_context_fault (CUcontext self, CUresult error)
{
  if (self->error == CUDA_SUCCESS)
    self->error = error;
}

CUresult
cug_cpu_DevicePrimaryCtxRetain (CUcontext *context, CUdevice device)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (context != NULL);
  CUG_CPU_TRY (cug_cpu_device_check (device));

  if (primary_contexts[device] == NULL)
    primary_contexts[device] = context_new (device);
  *context = primary_contexts[device];
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_CtxCreate (CUcontext *context, unsigned int flags, CUdevice device)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (context != NULL && (flags & ~CU_CTX_FLAGS_MASK) == 0);
  CUG_CPU_TRY (cug_cpu_device_check (device));

  *context = context_new (device);
  push_context (*context);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_CtxDestroy (CUcontext context)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (CONTEXT, context);
  if (context == primary_contexts[context->device])
    return cug_cpu_forbid (CUDA_ERROR_INVALID_CONTEXT, "was given a primary context");

  cug_cpu_handle_remove (CUG_CPU_HANDLE_CONTEXT, context);
  cug_cpu_destroy_streams (context);
  cug_cpu_wait_for_streams (context, CUG_CPU_WORK_ANY);
  cug_cpu_destroy_events (context);
  cug_cpu_free_blocks (context);

  context->error = CUDA_ERROR_CONTEXT_IS_DESTROYED;
  destroyed_contexts = g_slist_prepend (destroyed_contexts, context);
  if (current == context)
    pop_context ();
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_CtxGetCurrent (CUcontext *context)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (context != NULL);

  *context = current;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_CtxPushCurrent (CUcontext context)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (CONTEXT, context);

  push_context (context);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_CtxPopCurrent (CUcontext *context)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  if (current == NULL)
    return cug_cpu_forbid (CUDA_ERROR_INVALID_CONTEXT, "was called with no current context");

  if (context != NULL)
    *context = current;
  pop_context ();
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_CtxGetDevice (CUdevice *device)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_CONTEXT);
  CUG_CPU_REQUIRE (device != NULL);

  *device = current->device;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_CtxSynchronize (void)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_CONTEXT);
  CUG_CPU_TRY (cug_cpu_check_no_capture (current));

  cug_cpu_wait_for_streams (current, CUG_CPU_WORK_ANY);
  cug_cpu_trim_pools ();
  return current->error;
}

CUresult
cug_cpu_CtxGetStreamPriorityRange (int *least, int *greatest)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_CONTEXT);

  if (least != NULL)
    *least = 0;
  if (greatest != NULL)
    *greatest = CUG_CPU_GREATEST_PRIORITY;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_CtxEnablePeerAccess (CUcontext peer, unsigned int flags)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY);
  CUG_CPU_CHECK_HANDLE (CONTEXT, peer);
  CUG_CPU_REQUIRE (flags == 0);

  if (peer->device == current->device)
    return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  if (current->peers & (1u << peer->device))
    return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;

  current->peers |= 1u << peer->device;
  return CUDA_SUCCESS;
}
