/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "test-backend.h"

/* These suites state what the driver does, so a run on a GPU shows where the CPU device differs. */

#define SIZE 4096
#define MIB ((gsize) 1 << 20)

#define assert_ok(call) g_assert_cmpstr (name_result (call), ==, "CUDA_SUCCESS")
#define assert_error(call, name) g_assert_cmpstr (name_result (call), ==, "CUDA_ERROR_" #name)
#define assert_refused(call) g_assert_cmpstr (name_result (call), !=, "CUDA_SUCCESS")

/* Made afresh for each test. @a and @b are device memory, and @words pinned; all start as zeros. */
extern const CugDriver *cu;
extern CUcontext context;
extern CUstream stream, other;
extern CUevent event;
extern CUdeviceptr a, b;
extern guint32 *words;
extern CUgraph graph;
extern CUgraphExec executable; /* NULL at first */

/* Takes the back end that CUG_DEVICE names. A CPU device gets @debug as its CUG_CPU_DEBUG. */
void fixture_init (int *argc, char ***argv, const char *debug);
void fixture_add (const char *path, GTestFunc func);

const char *name_result (CUresult result);

/* Stops a stream in a host function until let_go(). A test that would hang fails instead. */
void hold (CUstream held);
void let_go (void);

/* A host function that increments an int. */
void count_call (gpointer counter);

void run_in_thread (GTestFunc func);

/* Reads a word once @stream has finished. */
guint32 peek (CUdeviceptr address);

CUmemoryPool
create_pool (CUmemLocationType location, CUmemAllocationHandleType handles, gsize max_size);
CUfunction get_builtin (CugBuiltin builtin);

/* Each result is valid until the next call of any of these. */
CUgraphNodeParams *start_node (CUgraphNodeType type);
CUgraphNodeParams *fill_of (CUdeviceptr address, guint32 value);
CUgraphNodeParams *copy_of (CUdeviceptr destination, CUdeviceptr source, gsize size);
CUgraphNodeParams *child_of (CUgraph child);
CUgraphNodeParams *free_of (CUdeviceptr address);

/* @after may be NULL. */
CUresult try_add (CUgraph target, CUgraphNode after, CUgraphNodeParams *parameters);
CUgraphNode add (CUgraph target, CUgraphNode after, CUgraphNodeParams *parameters);
CUgraphNode add_allocation (CUgraphNode after, CUdeviceptr *address);

/* Instantiates @graph if that has not been done, and launches it on @stream. */
void instantiate (void);
void launch (void);
