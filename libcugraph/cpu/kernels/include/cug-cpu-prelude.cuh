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

#define __cudart_builtin__
#define __device_builtin__
#define __inline_hint__
#define __builtin_align__(size) __align__ (size)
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

/* A watched program tells the library of each access: see cug-cpu-hooks.cuh. */
#if !defined(__CUG_WATCHED)
#define __CUG_UNWATCHED
#elif defined(__clang__)
#define __CUG_UNWATCHED __attribute__ ((disable_sanitizer_instrumentation, no_sanitize ("thread", "undefined", "coverage")))
#elif __GNUC__ >= 12
#define __CUG_UNWATCHED __attribute__ ((no_sanitize ("thread", "undefined"), no_sanitize_coverage))
#else
#error "on the CPU device, volatile and strict mode need GCC 12 or Clang 14: name one in CUG_CXX"
#endif

#include <cug-cpu-abi.h>
#include <cug-cpu-vectors.cuh>

#include <cug-signature.cuh>

#include <cug-cpu-threads.cuh>

#include <cug-cpu-atomics.cuh>
#include <cug-cpu-math.cuh>

#include <cug-cpu-intrinsics.cuh>

/* These come last, since cug-signature.cuh takes __CUDACC_RTC__ for a sign of NVRTC. */
#if __CUG_ARCHITECTURE
#define __CUDA_ARCH__ __CUG_ARCHITECTURE
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDART_VERSION 13000
#endif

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

/* Where PTX is put up with, `asm (…)` and `asm volatile (…)` both become a call that the survey sees. */
#ifdef __CUG_TOLERATES_PTX
extern "C" inline void __cug_inline_ptx () { __cug::refuse ("Inline PTX cannot run on the CPU device."); }
#define __cug_inline_ptx(...) __cug_inline_ptx ()
#define asm __cug_inline_ptx
#define volatile(...) ()
#define __volatile__(...) ()
#else
#define asm __CUG_REFUSE ("inline PTX cannot run on the CPU device") __asm__
#endif

#define __cluster_dims__(...) __CUG_NO_CLUSTERS
#define __clusterDim __CUG_NO_CLUSTERS
#define __clusterIdx __CUG_NO_CLUSTERS
#define __cluster_barrier_arrive __CUG_NO_CLUSTERS
#define __cluster_barrier_wait __CUG_NO_CLUSTERS
/* clang-format on */
