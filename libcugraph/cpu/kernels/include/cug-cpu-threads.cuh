/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Threads: their indices, the loop that runs them, and all that makes one wait for another. */

#pragma once

/* clang-format off */
__CUG_STATE uint3 threadIdx;
__CUG_STATE uint3 blockIdx;
__CUG_STATE dim3 blockDim;
__CUG_STATE dim3 gridDim;
constexpr int warpSize = 32;

extern "C"
{
int printf (const char *, ...);
int dprintf (int, const char *, ...);
void *malloc (size_t) noexcept;
void free (void *) noexcept;
void *memcpy (void *, const void *, size_t) noexcept;
void *memset (void *, int, size_t) noexcept;

/* The linker gathers the units between these two. */
extern const CugCpuUnit *const __start_cug_units[] __attribute__ ((visibility ("hidden")));
extern const CugCpuUnit *const __stop_cug_units[] __attribute__ ((visibility ("hidden")));

__attribute__ ((weak, used, visibility ("default"))) const CugCpuUnit *
__cug_get_unit (unsigned index)
{
  return index < __stop_cug_units - __start_cug_units ? __start_cug_units[index] : nullptr;
}
}

#ifndef NULL
#define NULL __null
#endif

namespace __cug
{
__CUG_STATE CugCpuThreadBlock *block;
__CUG_STATE bool has_yielded;
}

#ifdef __CUG_WATCHED
#include <cug-cpu-hooks.cuh>
#else
#define __CUG_NOTIFY(kind, address, size) ((void) 0)
#endif

namespace __cug
{
template <class Value> struct Same { typedef Value type; };
template <bool condition, class Value> struct If {};
template <class Value> struct If<true, Value> { typedef Value type; };

template <class To, class From> inline To
bit_cast (const From &from)
{
  To to = To ();
  __builtin_memcpy (&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

inline unsigned rank () { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
inline unsigned lane () { return rank () % warpSize; }

/* Lives across a call in which other threads run. */
struct Yield
{
  unsigned x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;

  ~Yield () { threadIdx.x = x, threadIdx.y = y, threadIdx.z = z, has_yielded = true; }
};

inline unsigned
barrier (bool predicate, bool whole_grid = false)
{
  Yield yield;
  return block->barrier (block, rank (), predicate, whole_grid);
}

inline uint64_t
exchange (CugCpuWarpOperation operation, unsigned mask, uint64_t value, unsigned source = 0)
{
  Yield yield;
  return block->exchange (block, rank (), operation, mask, value, source);
}

template <class Value> inline Value
shuffle (unsigned mask, Value value, unsigned source)
{
  static_assert (sizeof value <= 8, "a shuffle takes at most 8 bytes");
  return bit_cast<Value> (exchange (CUG_CPU_WARP_SHUFFLE, mask, bit_cast<uint64_t> (value), source));
}

template <class Value, class Combine> inline Value
reduce (unsigned mask, Value value, Combine combine)
{
  unsigned lanes = exchange (CUG_CPU_WARP_BALLOT, mask, 1);
  Value result = shuffle (mask, value, __builtin_ctz (lanes));

  while ((lanes &= lanes - 1) != 0)
    result = combine (result, shuffle (mask, value, __builtin_ctz (lanes)));
  return result;
}

[[noreturn]] inline void
fail (bool is_assertion)
{
  block->fail (block, rank (), is_assertion);
  __builtin_unreachable ();
}

[[noreturn]] inline void
refuse (const char *reason)
{
  block->refuse (block, reason);
  __builtin_unreachable ();
}

/* The caller's copy of an argument may be less aligned than its type. */
template <class Value> struct Argument
{
  union { Value value; };

  __CUG_UNWATCHED explicit Argument (const void *bytes) { __builtin_memcpy ((void *) &value, bytes, sizeof value); }
  ~Argument () {}
};

/* A reference is passed as an address. */
template <class Value> struct Argument<Value &>
{
  Value &value;

  __CUG_UNWATCHED explicit Argument (const void *bytes) : value (*Argument<Value *> (bytes).value) {}
};

template <unsigned... indices> struct Indices {};
template <unsigned count, unsigned... indices> struct Count : Count<count - 1, count - 1, indices...> {};
template <unsigned... indices> struct Count<0, indices...> : Indices<indices...> {};

/* The kernel is a constant here, so that it is inlined, and a thread costs one turn of a loop. */
template <class Address, Address kernel> struct Entry
{
  template <class... Values> __CUG_UNWATCHED __attribute__ ((always_inline)) static void
  loop (unsigned first, Values &...arguments)
  {
    const unsigned width = blockDim.x, height = blockDim.y, depth = blockDim.z;
    unsigned x = first % width, y = first / width % height, z = first / width / height;

    for (; z < depth; z++, y = 0)
      for (; y < height; y++, x = 0)
        for (threadIdx.y = y, threadIdx.z = z; x < width; x++)
          {
            threadIdx.x = x;
            kernel (arguments...);
            if (has_yielded)
              return;
          }
  }

  template <class... Values> __CUG_UNWATCHED __attribute__ ((always_inline)) static void
  unwrap (unsigned first, Argument<Values> &&...arguments) { loop (first, arguments.value...); }

  template <class... Values, unsigned... indices> __CUG_UNWATCHED __attribute__ ((always_inline)) static void
  unpack (unsigned first, void (*) (Values...), Indices<indices...>)
  { unwrap (first, Argument<Values> (block->parameters[indices])...); }

  template <class... Values> static Count<sizeof... (Values)> count (void (*) (Values...));

  __CUG_UNWATCHED static void
  run (CugCpuThreadBlock *self, unsigned first)
  {
    block = self;
    has_yielded = false;
    gridDim.x = self->grid[0], gridDim.y = self->grid[1], gridDim.z = self->grid[2];
    blockDim.x = self->size[0], blockDim.y = self->size[1], blockDim.z = self->size[2];
    blockIdx.x = self->index[0], blockIdx.y = self->index[1], blockIdx.z = self->index[2];
    unpack (first, kernel, decltype (count (kernel)) ());
  }
};
}

inline void __syncthreads () { __cug::barrier (false); }
inline int __syncthreads_count (int predicate) { return __cug::barrier (predicate); }
inline int __syncthreads_and (int predicate) { return __cug::barrier (!predicate) == 0; }
inline int __syncthreads_or (int predicate) { return __cug::barrier (predicate) != 0; }

inline unsigned __ballot_sync (unsigned mask, int predicate) { return __cug::exchange (CUG_CPU_WARP_BALLOT, mask, predicate != 0); }
inline int __all_sync (unsigned mask, int predicate) { return __ballot_sync (mask, !predicate) == 0; }
inline int __any_sync (unsigned mask, int predicate) { return __ballot_sync (mask, predicate) != 0; }
inline int __uni_sync (unsigned mask, int predicate) { return __all_sync (mask, predicate) | !__any_sync (mask, predicate); }
inline void __syncwarp (unsigned mask = ~0u) { __ballot_sync (mask, 0); }
inline unsigned __activemask (unsigned line = __builtin_LINE ()) { return __cug::exchange (CUG_CPU_WARP_ACTIVE, 0, line); }

template <class Value> inline Value
__shfl_sync (unsigned mask, Value value, int source, int width = warpSize)
{ return __cug::shuffle (mask, value, (__cug::lane () & -width) | (source & (width - 1))); }

template <class Value> inline Value
__shfl_up_sync (unsigned mask, Value value, unsigned delta, int width = warpSize)
{
  unsigned lane = __cug::lane ();
  return __cug::shuffle (mask, value, (lane & (width - 1)) >= delta % 32 ? lane - delta % 32 : lane);
}

template <class Value> inline Value
__shfl_down_sync (unsigned mask, Value value, unsigned delta, int width = warpSize)
{
  unsigned lane = __cug::lane (), source = lane + delta % 32;
  return __cug::shuffle (mask, value, source <= (lane | (width - 1)) ? source : lane);
}

template <class Value> inline Value
__shfl_xor_sync (unsigned mask, Value value, int bits, int width = warpSize)
{
  unsigned lane = __cug::lane (), source = lane ^ (bits & 31);
  return __cug::shuffle (mask, value, source <= (lane | (width - 1)) ? source : lane);
}

template <class Value> inline unsigned
__match_any_sync (unsigned mask, Value value)
{ return __cug::exchange (CUG_CPU_WARP_MATCH, mask, __cug::bit_cast<uint64_t> (value)); }

template <class Value> inline unsigned
__match_all_sync (unsigned mask, Value value, int *predicate)
{
  unsigned lanes = __ballot_sync (mask, 1);
  *predicate = __match_any_sync (mask, value) == lanes;
  return *predicate ? mask : 0;
}

#define __CUG_REDUCE(name, expression) \
  template <class Value> inline auto __reduce_##name##_sync (unsigned mask, Value value) -> decltype (value | 0) \
  { return __cug::reduce (mask, +value, [] (decltype (+value) a, decltype (+value) b) { return expression; }); }
__CUG_REDUCE (add, a + b) __CUG_REDUCE (min, a < b ? a : b) __CUG_REDUCE (max, a > b ? a : b)
__CUG_REDUCE (and, a & b) __CUG_REDUCE (or, a | b) __CUG_REDUCE (xor, a ^ b)

__CUG_UNWATCHED inline void __threadfence_block () { __atomic_signal_fence (__ATOMIC_SEQ_CST); }
__CUG_UNWATCHED inline void __threadfence () { __atomic_thread_fence (__ATOMIC_SEQ_CST); }
inline void __threadfence_system () { __threadfence (); }

inline void
__nanosleep (unsigned nanoseconds)
{
  __cug::Yield yield;
  __cug::block->sleep (__cug::block, __cug::rank (), nanoseconds);
}

typedef long clock_t;
inline long long clock64 () { return __cug::block->get_time (); }
template <class = void> inline long clock () { return clock64 (); }

[[noreturn]] inline void __trap () { __cug::fail (false); }
[[noreturn]] inline void __brkpt () { __trap (); }

extern "C" inline void
cudaGraphSetConditional (cudaGraphConditionalHandle handle, unsigned value)
{
  if (__cug::block->set_conditional == nullptr)
    __trap ();
  __cug::block->set_conditional (handle, value);
}

/* It has the C library's name so that the assert() of <cassert> ends here too. */
extern "C" inline __attribute__ ((noreturn, cold)) void
__assert_fail (const char *text, const char *file, unsigned line, const char *function) noexcept
{
  dprintf (2, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n", file, line,
           function, blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z, text);
  __cug::fail (true);
}

#define assert(...) ((__VA_ARGS__) ? (void) 0 : __assert_fail (#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__))

/* Programs are not linked to the C++ library. */
inline void *operator new (size_t size) { return malloc (size); }
inline void *operator new[] (size_t size) { return malloc (size); }
inline void operator delete (void *memory) noexcept { free (memory); }
inline void operator delete[] (void *memory) noexcept { free (memory); }
inline void operator delete (void *memory, size_t) noexcept { free (memory); }
inline void operator delete[] (void *memory, size_t) noexcept { free (memory); }
/* clang-format on */
