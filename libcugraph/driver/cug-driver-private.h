/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include "cug-error-private.h"
#include "driver/cug-driver-functions-private.h"

/* The CUDA driver API as a table, without the `cu` prefix. The CPU device fills the same table, so
 * all that is built on it is one code path. An optional function is NULL where it is missing. */
typedef struct
{
#define CUG_DECLARE_MEMBER(name, version) PFN_cu##name##_v##version name;
  CUG_DRIVER_FUNCTIONS (CUG_DECLARE_MEMBER, CUG_DECLARE_MEMBER)
#undef CUG_DECLARE_MEMBER
} CugDriver;

/* The oldest driver that has every required function. */
#define CUG_MINIMUM_DRIVER_VERSION 12040

/* Opens NVIDIA's driver and initialises it. NO_DEVICE means that there is no driver or no GPU; any
 * other error means that the driver is broken or too old. */
gboolean cug_driver_load (CugDriver *self, GError **error);

/* The arrays are the driver's, and last until the next call on the stream. */
typedef struct
{
  cuuint64_t id;
  CUgraph graph;
  const CUgraphNode *frontier;
  const CUgraphEdgeData *edge_data;
  size_t frontier_size;
} CugDriverCapture;

/* For a stream that should be capturing. Other code can break a capture at any time, and the driver
 * then succeeds without an answer; this gives STREAM_CAPTURE_INVALIDATED. */
CUresult
cug_driver_read_capture (const CugDriver *self, CUstream stream, CugDriverCapture *capture);

/* The caller frees both arrays, also after a failure. */
CUresult cug_driver_list_dependencies (const CugDriver *self,
                                       CUgraphNode node,
                                       CUgraphNode **nodes,
                                       CUgraphEdgeData **data,
                                       size_t *count);

/* Whether @result leaves its context unusable for the rest of the process. */
gboolean cug_result_is_fatal (CUresult result);

/* Reports a failed call. @action completes "Cannot …". */
void
cug_driver_set_error (const CugDriver *self, CUresult result, const char *action, GError **error);

/* For a call that has no context to note a fault in. */
static inline gboolean
cug_driver_check (const CugDriver *self, CUresult result, const char *action, GError **error)
{
  if (result != CUDA_SUCCESS)
    cug_driver_set_error (self, result, action, error);

  return result == CUDA_SUCCESS;
}

static inline gpointer
cug_address_to_pointer (guint64 address)
{
  return (gpointer) (guintptr) address;
}

static inline guint64
cug_pointer_to_address (gconstpointer pointer)
{
  return (guintptr) pointer;
}
