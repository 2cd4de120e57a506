# SPDX-License-Identifier: LGPL-2.1-or-later

backend_sources += files(
  'cug-cpu-block.c',
  'cug-cpu-compiler.c',
  'cug-cpu-fiber.c',
  'cug-cpu-function.c',
  'cug-cpu-grid.c',
  'cug-cpu-image.c',
  'cug-cpu-module.c',
  'cug-cpu-survey.c',
  'cug-cpu-toolchain.c',
)

backend_sources += custom_target('cug-cpu-headers.c',
  input: common_kernel_headers + files(
    'include/cooperative_groups.h',
    'include/cuda.h',
    'include/cuda_bf16.h',
    'include/cuda_fp16.h',
    'include/cuda_runtime.h',
    'include/cuda_runtime_api.h',
    'include/cug-cpu-abi.h',
    'include/cug-cpu-atomics.cuh',
    'include/cug-cpu-half.cuh',
    'include/cug-cpu-intrinsics.cuh',
    'include/cug-cpu-math.cuh',
    'include/cug-cpu-prelude.cuh',
    'include/cug-cpu-threads.cuh',
    'include/cug-cpu-vectors.cuh',
    'include/device_functions.h',
    'include/device_launch_parameters.h',
    'include/math_constants.h',
    'include/vector_functions.h',
    'include/vector_types.h',
  ),
  output: 'cug-cpu-headers.c',
  command: [embed, '--headers', 'cug_cpu_headers', '@INPUT@', '@OUTPUT@'],
)
