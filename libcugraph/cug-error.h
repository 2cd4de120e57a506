/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

/**
 * CUG_CUDA_ERROR:
 *
 * The domain of [error@CudaError].
 *
 * Since: 1.0
 */
#define CUG_CUDA_ERROR (cug_cuda_error_quark ())

/**
 * CugCudaError:
 * @CUG_CUDA_ERROR_NO_DEVICE: there is no such device
 * @CUG_CUDA_ERROR_NOT_SUPPORTED: the device, the driver or a missing library rules it out
 * @CUG_CUDA_ERROR_INVALID_ARGUMENT: an argument is wrong; nothing was changed
 * @CUG_CUDA_ERROR_OUT_OF_MEMORY: an allocation cannot be met
 * @CUG_CUDA_ERROR_CLOSED: the object, or an argument, was closed
 * @CUG_CUDA_ERROR_COMPILE: a program does not compile, link or load
 * @CUG_CUDA_ERROR_CAPTURE: the call does not fit the state of a capture, or the capture failed
 * @CUG_CUDA_ERROR_UPDATE_REFUSED: an executable cannot take an update, and runs as before
 * @CUG_CUDA_ERROR_DEVICE_LOST: a kernel faulted; the device is unusable in this process
 * @CUG_CUDA_ERROR_FORKED: the process was forked after it had opened a device
 * @CUG_CUDA_ERROR_DRIVER: any other failure of the driver
 *
 * The errors of this library. A message names the cause, the values and the cure.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_CUDA_ERROR_NO_DEVICE,
  CUG_CUDA_ERROR_NOT_SUPPORTED,
  CUG_CUDA_ERROR_INVALID_ARGUMENT,
  CUG_CUDA_ERROR_OUT_OF_MEMORY,
  CUG_CUDA_ERROR_CLOSED,
  CUG_CUDA_ERROR_COMPILE,
  CUG_CUDA_ERROR_CAPTURE,
  CUG_CUDA_ERROR_UPDATE_REFUSED,
  CUG_CUDA_ERROR_DEVICE_LOST,
  CUG_CUDA_ERROR_FORKED,
  CUG_CUDA_ERROR_DRIVER,
} CugCudaError;

CUG_AVAILABLE_IN_1_0
GQuark cug_cuda_error_quark (void);

G_END_DECLS
