/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/graphs/cug-cpu-user-object-private.h"

#include "cpu/graphs/cug-cpu-graph-private.h"
#include "cpu/streams/cug-cpu-stream-private.h"

struct CUuserObject_st
{
  CUhostFn destroy;
  gpointer data;
  guint n_caller_references;
  guint n_graph_references;
};

static void
run_destructor (CUcontext context, gpointer data)
{
  g_autofree struct CUuserObject_st *self = data;

  cug_cpu_begin_host_function ();
  self->destroy (self->data);
  cug_cpu_end_host_function ();
}

/* Destructors have a stream of their own, in no context, so that no synchronization covers them. */
static void
destroy_if_unused (CUuserObject self)
{
  static CUstream destructors;

  if (self->n_caller_references > 0 || self->n_graph_references > 0)
    return;

  if (destructors == NULL)
    destructors = cug_cpu_stream_new (NULL);
  cug_cpu_handle_remove (CUG_CPU_HANDLE_USER_OBJECT, self);
  cug_cpu_stream_push (destructors, CUG_CPU_WORK_ANY, run_destructor, self);
}

CUuserObject
cug_cpu_user_object_ref (CUuserObject self)
{
  self->n_graph_references++;
  return self;
}

void
cug_cpu_user_object_unref (CUuserObject self)
{
  self->n_graph_references--;
  destroy_if_unused (self);
}

CUresult
cug_cpu_UserObjectCreate (
    CUuserObject *object, void *data, CUhostFn destroy, unsigned int count, unsigned int flags)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (object != NULL && destroy != NULL && count > 0 && count <= G_MAXINT &&
                   flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);

  *object = g_new (struct CUuserObject_st, 1);
  **object =
      (struct CUuserObject_st){ .destroy = destroy, .data = data, .n_caller_references = count };
  cug_cpu_handle_add (CUG_CPU_HANDLE_USER_OBJECT, *object);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_UserObjectRelease (CUuserObject object, unsigned int count)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (USER_OBJECT, object);
  CUG_CPU_REQUIRE (count > 0 && count <= object->n_caller_references);

  object->n_caller_references -= count;
  destroy_if_unused (object);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphRetainUserObject (CUgraph graph,
                               CUuserObject object,
                               unsigned int count,
                               unsigned int flags)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (GRAPH, graph);
  CUG_CPU_CHECK_HANDLE (USER_OBJECT, object);
  CUG_CPU_REQUIRE (count > 0 && count <= G_MAXINT && (flags & ~CU_GRAPH_USER_OBJECT_MOVE) == 0);

  if (flags & CU_GRAPH_USER_OBJECT_MOVE)
    {
      CUG_CPU_REQUIRE (count <= object->n_caller_references);
      object->n_caller_references -= count;
    }

  g_ptr_array_add (graph->user_objects, cug_cpu_user_object_ref (object));
  return CUDA_SUCCESS;
}
