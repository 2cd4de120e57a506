/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cuda.h>
#include <glib.h>

/* What we use of CUPTI's activity interface. tests/profile/test-cupti.c compares it with NVIDIA's
 * headers. */

/* CUDA 12.4 has all of the functions. NVIDIA adds to a record at its end, but promises no layout
 * across major versions. */
#define CUG_CUPTI_OLDEST_VERSION 22
#define CUG_CUPTI_NEWEST_VERSION 139999

enum
{
  CUG_CUPTI_ERROR_MAX_LIMIT_REACHED = 12,
  CUG_CUPTI_ERROR_NOT_COMPATIBLE = 14,

  CUG_CUPTI_ACTIVITY_KIND_MEMCPY = 1,
  CUG_CUPTI_ACTIVITY_KIND_MEMSET = 2,
  CUG_CUPTI_ACTIVITY_KIND_KERNEL = 3,
  CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10,
  CUG_CUPTI_ACTIVITY_KIND_MEMCPY2 = 22,

  CUG_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED = 1,

  CUG_CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE_DEVICE_GRAPHS = 10,
};

/* The kinds of record that we read, each with its struct and the offset of its graphNodeId. */
#define CUG_CUPTI_RECORDS(RECORD)                                                                  \
  RECORD (CONCURRENT_KERNEL, CUpti_ActivityKernel9, 144)                                           \
  RECORD (MEMCPY, CUpti_ActivityMemcpy5, 64)                                                       \
  RECORD (MEMSET, CUpti_ActivityMemset4, 64)                                                       \
  RECORD (MEMCPY2, CUpti_ActivityMemcpyPtoP4, 72)

#define CUG_CUPTI_KERNEL_CORRELATION_OFFSET 92
#define CUG_CUPTI_KERNEL_NAME_OFFSET 104

/* How each of those structs starts. */
typedef struct
{
  int kind;
  guint8 others[12];
  guint64 start;
  guint64 end;
} CugCuptiRecord;

typedef void (*CugCuptiRequestFunc) (guint8 **buffer, size_t *size, size_t *most_records);
typedef void (*CugCuptiDeliveryFunc) (
    CUcontext context, guint32 stream, guint8 *buffer, size_t size, size_t n_filled);

#define CUG_CUPTI_ACTIVITY_FUNCTIONS(FUNCTION)                                                     \
  FUNCTION (ActivityDisable, int kind)                                                             \
  FUNCTION (ActivityEnable, int kind)                                                              \
  FUNCTION (ActivityFlushAll, guint32 flags)                                                       \
  FUNCTION (ActivityGetNextRecord, guint8 *buffer, size_t n_filled, CugCuptiRecord **record)       \
  FUNCTION (ActivityGetNumDroppedRecords, CUcontext context, guint32 stream, size_t *count)        \
  FUNCTION (ActivityRegisterCallbacks, CugCuptiRequestFunc request, CugCuptiDeliveryFunc deliver)  \
  FUNCTION (ActivityRegisterTimestampCallback, guint64 (*read_clock) (void))                       \
  FUNCTION (ActivitySetAttribute, guint32 attribute, size_t *size, void *value)                    \
  FUNCTION (GetGraphExecId, CUgraphExec exec, guint32 *id)                                         \
  FUNCTION (GetGraphNodeId, CUgraphNode node, guint64 *id)
