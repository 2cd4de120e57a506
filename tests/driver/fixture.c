/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#define PATIENCE (10 * G_TIME_SPAN_SECOND)

static CugBackend *backend;
const CugDriver *cu;
CUcontext context;
CUstream stream, other;
CUevent event;
CUdeviceptr a, b;
guint32 *words;
CUgraph graph;
CUgraphExec executable;

static CUgraphNodeParams scratch;
static int is_holding;
static int was_stuck;

void
fixture_init (int *argc, char ***argv, const char *debug)
{
  g_setenv ("CUG_CPU_DEBUG", debug, TRUE);
  g_test_init (argc, argv, NULL);
  g_test_set_nonfatal_assertions ();

  backend = test_get_backend ();
  if (backend == NULL)
    exit (EXIT_FAILURE);
  cu = &backend->driver;
}

const char *
name_result (CUresult result)
{
  const char *name = NULL;

  cu->GetErrorName (result, &name);
  return name;
}

/* A context for each test keeps one test's fault or leak from the next. */
static void
set_up (void)
{
  assert_ok (cu->CtxCreate (&context, 0, 0));
  assert_ok (cu->StreamCreateWithPriority (&stream, CU_STREAM_NON_BLOCKING, 0));
  assert_ok (cu->StreamCreateWithPriority (&other, CU_STREAM_NON_BLOCKING, 0));
  assert_ok (cu->EventCreate (&event, 0));
  assert_ok (cu->MemAlloc (&a, SIZE));
  assert_ok (cu->MemAlloc (&b, SIZE));
  assert_ok (cu->MemHostAlloc ((void **) &words, SIZE, 0));
  assert_ok (cu->GraphCreate (&graph, 0));

  memset (words, 0, SIZE);
  assert_ok (cu->MemsetD32Async (a, 0, SIZE / 4, stream));
  assert_ok (cu->MemcpyAsync (b, a, SIZE, stream));
  assert_ok (cu->StreamSynchronize (stream));
}

static void
tear_down (void)
{
  let_go ();
  cu->CtxSynchronize ();
  if (executable != NULL)
    cu->GraphExecDestroy (g_steal_pointer (&executable));
  if (graph != NULL)
    cu->GraphDestroy (g_steal_pointer (&graph));
  assert_ok (cu->CtxDestroy (context));
  g_assert_false (g_atomic_int_exchange (&was_stuck, FALSE));
}

static void
run_test (gconstpointer func)
{
  set_up ();
  ((GTestFunc) func) ();
  tear_down ();
}

void
fixture_add (const char *path, GTestFunc func)
{
  g_test_add_data_func (path, func, run_test);
}

static void
wait_until_let_go (gpointer data)
{
  gint64 deadline = g_get_monotonic_time () + PATIENCE;

  while (g_atomic_int_get (&is_holding) && g_get_monotonic_time () < deadline)
    g_usleep (100);
  if (g_atomic_int_get (&is_holding))
    g_atomic_int_set (&was_stuck, TRUE);
}

void
hold (CUstream held)
{
  g_atomic_int_set (&is_holding, TRUE);
  assert_ok (cu->LaunchHostFunc (held, wait_until_let_go, NULL));
}

void
let_go (void)
{
  g_atomic_int_set (&is_holding, FALSE);
}

void
count_call (gpointer counter)
{
  g_atomic_int_inc ((int *) counter);
}

static gpointer
call (gpointer func)
{
  ((GTestFunc) func) ();
  return NULL;
}

void
run_in_thread (GTestFunc func)
{
  g_thread_join (g_thread_new ("test", call, func));
}

guint32
peek (CUdeviceptr address)
{
  guint32 value = G_MAXUINT32;

  assert_ok (cu->MemcpyAsync (cug_pointer_to_address (&value), address, sizeof value, stream));
  assert_ok (cu->StreamSynchronize (stream));
  return value;
}

CUmemoryPool
create_pool (CUmemLocationType location, CUmemAllocationHandleType handles, gsize max_size)
{
  CUmemPoolProps properties = {
    CU_MEM_ALLOCATION_TYPE_PINNED, handles, { location }, .maxSize = max_size
  };
  CUmemoryPool pool = NULL;

  assert_ok (cu->MemPoolCreate (&pool, &properties));
  return pool;
}

CUfunction
get_builtin (CugBuiltin builtin)
{
  CUfunction function = NULL;
  CUmodule module = NULL;

  assert_ok (cu->ModuleLoadDataEx (&module, backend->builtins[builtin].image, 0, NULL, NULL));
  assert_ok (cu->ModuleGetFunction (&function, module, backend->builtins[builtin].name));
  return function;
}

CUgraphNodeParams *
start_node (CUgraphNodeType type)
{
  memset (&scratch, 0, sizeof scratch);
  scratch.type = type;
  return &scratch;
}

CUgraphNodeParams *
fill_of (CUdeviceptr address, guint32 value)
{
  start_node (CU_GRAPH_NODE_TYPE_MEMSET)->memset =
      (CUDA_MEMSET_NODE_PARAMS_v2){ address, 0, value, 4, 1, 1, context };
  return &scratch;
}

CUgraphNodeParams *
copy_of (CUdeviceptr destination, CUdeviceptr source, gsize size)
{
  CUDA_MEMCPY3D *copy = &start_node (CU_GRAPH_NODE_TYPE_MEMCPY)->memcpy.copyParams;

  scratch.memcpy.copyCtx = context;
  copy->srcMemoryType = copy->dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy->srcDevice = source;
  copy->dstDevice = destination;
  copy->WidthInBytes = size;
  copy->Height = copy->Depth = 1;
  return &scratch;
}

CUgraphNodeParams *
child_of (CUgraph child)
{
  start_node (CU_GRAPH_NODE_TYPE_GRAPH)->graph.graph = child;
  return &scratch;
}

CUgraphNodeParams *
free_of (CUdeviceptr address)
{
  start_node (CU_GRAPH_NODE_TYPE_MEM_FREE)->free.dptr = address;
  return &scratch;
}

CUresult
try_add (CUgraph target, CUgraphNode after, CUgraphNodeParams *parameters)
{
  CUgraphNode node;

  return cu->GraphAddNode (&node, target, after != NULL ? &after : NULL, NULL, after != NULL,
                           parameters);
}

CUgraphNode
add (CUgraph target, CUgraphNode after, CUgraphNodeParams *parameters)
{
  CUgraphNode node = NULL;

  assert_ok (cu->GraphAddNode (&node, target, after != NULL ? &after : NULL, NULL, after != NULL,
                               parameters));
  return node;
}

CUgraphNode
add_allocation (CUgraphNode after, CUdeviceptr *address)
{
  CUgraphNode node;

  start_node (CU_GRAPH_NODE_TYPE_MEM_ALLOC)->alloc.bytesize = SIZE;
  scratch.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  scratch.alloc.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  node = add (graph, after, &scratch);
  *address = scratch.alloc.dptr;
  return node;
}

void
instantiate (void)
{
  if (executable == NULL)
    assert_ok (cu->GraphInstantiateWithFlags (&executable, graph, 0));
}

void
launch (void)
{
  instantiate ();
  assert_ok (cu->GraphLaunch (executable, stream));
}
