/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/cug-cpu-backend-private.h"

typedef struct
{
  CUresult result;
  const char *name;
  const char *text;
} Description;

/* clang-format off */
#define FAILURE(code, words) \
  { .result = CUDA_ERROR_##code, .name = "CUDA_ERROR_" #code, .text = words }

static const Description descriptions[] = {
  { .result = CUDA_SUCCESS, .name = "CUDA_SUCCESS", .text = "no error" },
  FAILURE (INVALID_VALUE, "an argument is invalid"),
  FAILURE (OUT_OF_MEMORY, "out of memory"),
  FAILURE (NOT_INITIALIZED, "the driver has not been started"),
  FAILURE (DEINITIALIZED, "the driver is shutting down"),
  FAILURE (NO_DEVICE, "there is no device"),
  FAILURE (INVALID_DEVICE, "there is no such device"),
  FAILURE (INVALID_IMAGE, "the program image is invalid"),
  FAILURE (INVALID_CONTEXT, "the context is missing or invalid"),
  FAILURE (NO_BINARY_FOR_GPU, "the program was built for another device"),
  FAILURE (PEER_ACCESS_UNSUPPORTED, "these devices cannot be peers"),
  FAILURE (INVALID_PTX, "the PTX code is invalid"),
  FAILURE (FILE_NOT_FOUND, "the file does not exist"),
  FAILURE (SHARED_OBJECT_SYMBOL_NOT_FOUND, "the program refers to an undefined symbol"),
  FAILURE (SHARED_OBJECT_INIT_FAILED, "the program could not be loaded"),
  FAILURE (OPERATING_SYSTEM, "a system call failed"),
  FAILURE (INVALID_HANDLE, "a handle is invalid"),
  FAILURE (ILLEGAL_STATE, "the object's state does not allow this"),
  FAILURE (LOSSY_QUERY, "the answer would leave out edge data"),
  FAILURE (NOT_FOUND, "there is no symbol of that name"),
  FAILURE (NOT_READY, "the work has not finished"),
  FAILURE (ILLEGAL_ADDRESS, "work on the device touched memory that it may not"),
  FAILURE (LAUNCH_OUT_OF_RESOURCES, "the launch needs more than the device has"),
  FAILURE (LAUNCH_TIMEOUT, "a kernel ran for too long"),
  FAILURE (PEER_ACCESS_ALREADY_ENABLED, "peer access is enabled already"),
  FAILURE (CONTEXT_IS_DESTROYED, "the context has been destroyed"),
  FAILURE (ASSERT, "an assertion failed in a kernel"),
  FAILURE (HARDWARE_STACK_ERROR, "a kernel overran its stack"),
  FAILURE (ILLEGAL_INSTRUCTION, "a kernel ran an illegal instruction"),
  FAILURE (MISALIGNED_ADDRESS, "a kernel used a misaligned address"),
  FAILURE (LAUNCH_FAILED, "a kernel failed"),
  FAILURE (COOPERATIVE_LAUNCH_TOO_LARGE, "the cooperative grid does not fit on the device"),
  FAILURE (NOT_PERMITTED, "the call is not permitted here"),
  FAILURE (NOT_SUPPORTED, "the device does not support this"),
  FAILURE (STREAM_CAPTURE_UNSUPPORTED, "the call is not permitted during a capture"),
  FAILURE (STREAM_CAPTURE_INVALIDATED, "an earlier call broke the capture"),
  FAILURE (STREAM_CAPTURE_MERGE, "the call would merge two captures"),
  FAILURE (STREAM_CAPTURE_UNMATCHED, "the capture began on another stream"),
  FAILURE (STREAM_CAPTURE_UNJOINED, "a forked stream has not joined the capture again"),
  FAILURE (STREAM_CAPTURE_ISOLATION, "the capture would depend on work outside it"),
  FAILURE (STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capture"),
  FAILURE (CAPTURED_EVENT, "the event was last recorded in a capture"),
  FAILURE (STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread"),
  FAILURE (GRAPH_EXEC_UPDATE_FAILURE, "the executable cannot take this update"),
  FAILURE (INVALID_CLUSTER_SIZE, "the cluster size is invalid"),
  FAILURE (UNKNOWN, "unknown error"),
};
/* clang-format on */

static const Description *
describe_result (CUresult result)
{
  static const Description none;

  for (gsize i = 0; i < G_N_ELEMENTS (descriptions); i++)
    if (descriptions[i].result == result)
      return &descriptions[i];

  return &none;
}

CUresult
cug_cpu_GetErrorName (CUresult result, const char **name)
{
  if (name == NULL)
    return CUDA_ERROR_INVALID_VALUE;

  *name = describe_result (result)->name;
  return *name != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult
cug_cpu_GetErrorString (CUresult result, const char **text)
{
  if (text == NULL)
    return CUDA_ERROR_INVALID_VALUE;

  *text = describe_result (result)->text;
  return *text != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
