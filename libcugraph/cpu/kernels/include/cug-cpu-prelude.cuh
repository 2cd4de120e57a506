/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* CUDA C++ for a host compiler. These headers are read twice for each program, so they include no
 * system header, and keep to C++11. Most functions are templates: those cost little until they are
 * used, and give way to a function of the same name in a system header or in the program.
 *
 * The first reading, with __CUG_SURVEY, makes an object file that is only inspected. */

#pragma once
#pragma GCC system_header

#define __CUDACC__ 1
#define __CUG_CPU__ 1

#define __host__
#define __device__
#define __constant__
#define __managed__
#define __grid_constant__
#define __noinline__
#define __forceinline__ inline
#define __maxnreg__(count)
#define __align__(size) __attribute__ ((aligned (size)))

/* All threads of a block run on one thread of the host, and it runs one block at a time. */
#define __shared__ thread_local

/* The survey knows a kernel by its alignment, and its bound by its priority as a constructor: no
 * other marks reach the object file from templates and static functions alike. */
#ifdef __CUG_SURVEY
#define __global__ __attribute__ ((used, aligned (__CUG_KERNEL_ALIGNMENT)))
#else
#define __global__
#endif

#if defined(__CUG_SURVEY) && !defined(__clang__)
#define __CUG_BOUND(threads, ...) __attribute__ ((constructor (__CUG_BOUND_BASE + (threads))))
#define __launch_bounds__(...) __CUG_BOUND (__VA_ARGS__, 0)
#else
#define __launch_bounds__(...)
#endif

/* A variable that no other file can see stays in a register across a kernel's stores. */
#ifdef __CUG_RELOCATABLE
#define __CUG_STATE __attribute__ ((weak)) __thread
#else
#define __CUG_STATE static __thread
#endif

#include <cug-cpu-abi.h>
#include <cug-cpu-vectors.cuh>

#include <cug-signature.cuh>

#include <cug-cpu-threads.cuh>

#include <cug-cpu-atomics.cuh>
#include <cug-cpu-math.cuh>

#include <cug-cpu-intrinsics.cuh>

/* clang-format off */

/* C++ allows only an attribute of GNU's after thread_local. Those take no types, hence the pair. */
#ifdef __CUG_SHARED_ALIGNAS
template <size_t size> constexpr size_t __cug_alignment () { return size; }
template <class Value> constexpr size_t __cug_alignment () { return alignof (Value); }
#define alignas(...) __attribute__ ((aligned (__cug_alignment<__VA_ARGS__> ())))
#endif

#define __CUG_PRAGMA(text) _Pragma (#text)
#define __CUG_REFUSE(message) __CUG_PRAGMA (GCC error message)
#define __CUG_NO_CLUSTERS __CUG_REFUSE ("clusters cannot run on the CPU device")

#define asm __CUG_REFUSE ("inline PTX cannot run on the CPU device") __asm__
#define __cluster_dims__(...) __CUG_NO_CLUSTERS
#define __clusterDim __CUG_NO_CLUSTERS
#define __clusterIdx __CUG_NO_CLUSTERS
#define __cluster_barrier_arrive __CUG_NO_CLUSTERS
#define __cluster_barrier_wait __CUG_NO_CLUSTERS
/* clang-format on */
