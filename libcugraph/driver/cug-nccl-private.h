/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cuda.h>
#include <glib.h>

/* What we use of NCCL, which is opened at run time. The CPU device has functions of the same meaning.
 * tests/collective/test-nccl.c compares these declarations with NVIDIA's header. */

typedef struct ncclComm *CugNcclComm;

typedef struct
{
  char internal[128];
} CugNcclId;

typedef enum
{
  CUG_NCCL_SUCCESS = 0,
  CUG_NCCL_SYSTEM_ERROR = 2,
  CUG_NCCL_INVALID_ARGUMENT = 4,
  CUG_NCCL_INVALID_USAGE = 5,
  CUG_NCCL_REMOTE_ERROR = 6,
  CUG_NCCL_IN_PROGRESS = 7,
} CugNcclResult;

typedef enum
{
  CUG_NCCL_INT8,
  CUG_NCCL_UINT8,
  CUG_NCCL_INT32,
  CUG_NCCL_UINT32,
  CUG_NCCL_INT64,
  CUG_NCCL_UINT64,
  CUG_NCCL_FLOAT16,
  CUG_NCCL_FLOAT32,
  CUG_NCCL_FLOAT64,
  CUG_NCCL_BFLOAT16,
  CUG_NCCL_FLOAT8_E4M3,
  CUG_NCCL_FLOAT8_E5M2,
} CugNcclType;

/* What reducing the last two needs: NCCL 2.24, and a GPU of compute capability 9.0. */
#define CUG_NCCL_FLOAT8_VERSION 22400
#define CUG_NCCL_FLOAT8_CAPABILITY 90

static inline gboolean
cug_nccl_type_is_float8 (CugNcclType type)
{
  return type == CUG_NCCL_FLOAT8_E4M3 || type == CUG_NCCL_FLOAT8_E5M2;
}

/* The values of CugReduction. */
typedef unsigned CugNcclReduction;

/* Each returns a CugNcclResult. */
#define CUG_NCCL_FUNCTIONS(FUNCTION)                                                               \
  FUNCTION (GetVersion, int *version)                                                              \
  FUNCTION (GetUniqueId, CugNcclId *id)                                                            \
  FUNCTION (CommInitRank, CugNcclComm *comm, int size, CugNcclId id, int rank)                     \
  FUNCTION (CommDestroy, CugNcclComm comm)                                                         \
  FUNCTION (CommAbort, CugNcclComm comm)                                                           \
  FUNCTION (CommGetAsyncError, CugNcclComm comm, CugNcclResult *result)                            \
  FUNCTION (CommCount, CugNcclComm comm, int *size)                                                \
  FUNCTION (CommUserRank, CugNcclComm comm, int *rank)                                             \
  FUNCTION (CommCuDevice, CugNcclComm comm, int *ordinal)                                          \
  FUNCTION (GroupStart, void)                                                                      \
  FUNCTION (GroupEnd, void)                                                                        \
  FUNCTION (AllReduce, const void *source, void *destination, size_t count, CugNcclType type,      \
            CugNcclReduction reduction, CugNcclComm comm, CUstream stream)                         \
  FUNCTION (Reduce, const void *source, void *destination, size_t count, CugNcclType type,         \
            CugNcclReduction reduction, int root, CugNcclComm comm, CUstream stream)               \
  FUNCTION (Broadcast, const void *source, void *destination, size_t count, CugNcclType type,      \
            int root, CugNcclComm comm, CUstream stream)                                           \
  FUNCTION (AllGather, const void *source, void *destination, size_t count, CugNcclType type,      \
            CugNcclComm comm, CUstream stream)                                                     \
  FUNCTION (ReduceScatter, const void *source, void *destination, size_t count, CugNcclType type,  \
            CugNcclReduction reduction, CugNcclComm comm, CUstream stream)                         \
  FUNCTION (Send, const void *source, size_t count, CugNcclType type, int peer, CugNcclComm comm,  \
            CUstream stream)                                                                       \
  FUNCTION (Recv, void *destination, size_t count, CugNcclType type, int peer, CugNcclComm comm,   \
            CUstream stream)

typedef struct
{
#define CUG_DECLARE_NCCL_FUNCTION(name, ...) CugNcclResult (*name) (__VA_ARGS__);
  CUG_NCCL_FUNCTIONS (CUG_DECLARE_NCCL_FUNCTION)
#undef CUG_DECLARE_NCCL_FUNCTION

  const char *(*GetErrorString) (CugNcclResult result);

  /* The process's last warning, which may be empty. @comm may be NULL. */
  const char *(*GetLastError) (CugNcclComm comm);
} CugNccl;

/* Prefers the copy that the process has. Fails with NOT_SUPPORTED. */
const CugNccl *cug_nccl_load (GError **error);

/* @action completes "Cannot". */
gboolean
cug_nccl_check (const CugNccl *self, CugNcclResult result, const char *action, GError **error);
