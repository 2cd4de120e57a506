/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The reductions and scans of CUB for a warp and for a block. Every algorithm is the default one. */

#pragma once
#pragma GCC system_header

#include <cooperative_groups.h>

/* clang-format off */
namespace cub
{
#define __CUG_FUNCTOR(name, result) \
  struct name { template <class Value> Value operator() (const Value &a, const Value &b) const { return result; } };
__CUG_FUNCTOR (Sum, a + b) __CUG_FUNCTOR (Min, b < a ? b : a) __CUG_FUNCTOR (Max, a < b ? b : a)

template <class Key, class Value> struct KeyValuePair
{
  Key key;
  Value value;

  KeyValuePair () = default;
  KeyValuePair (const Key &first, const Value &second) : key (first), value (second) {}
};
__CUG_FUNCTOR (ArgMin, b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a)
__CUG_FUNCTOR (ArgMax, b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a)

enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

template <class Value, int count> struct __Cells
{
  alignas (Value) char bytes[count * sizeof (Value)];

  Value &operator[] (unsigned index) { return ((Value *) bytes)[index]; }
};

template <class Value, int width = 32> struct WarpReduce
{
  struct TempStorage {};

  explicit WarpReduce (TempStorage &) {}

  template <class Operation> Value
  Reduce (Value value, Operation operation, int n_valid = width)
  {
    const auto tile = cooperative_groups::tiled_partition<width> (cooperative_groups::this_thread_block ());

    for (int step = 1; step < width; step *= 2)
      {
        const Value other = tile.shfl_down (value, step);

        if (int (tile.thread_rank ()) + step < min (n_valid, width))
          value = operation (value, other);
      }
    return value;
  }

  Value Sum (Value value, int n_valid = width) { return Reduce (value, cub::Sum (), n_valid); }
};

template <class Value, int width, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int height = 1, int depth = 1>
struct BlockReduce
{
  enum { __size = width * height * depth };
  struct TempStorage { __Cells<Value, (__size + 31) / 32> warps; } &__storage;

  static TempStorage &__own_storage () { __shared__ TempStorage storage; return storage; }
  BlockReduce () : __storage (__own_storage ()) {}
  explicit BlockReduce (TempStorage &storage) : __storage (storage) {}

  template <class Operation> Value
  Reduce (Value value, Operation operation, int n_valid = __size)
  {
    typename WarpReduce<Value>::TempStorage none;
    const int rank = __cug::rank ();

    n_valid = min (n_valid, int (__size));
    value = WarpReduce<Value> (none).Reduce (value, operation, n_valid - rank / 32 * 32);
    if (rank % 32 == 0)
      __storage.warps[rank / 32] = value;
    __syncthreads ();
    for (int warp = 1; rank == 0 && warp * 32 < n_valid; warp++)
      value = operation (value, __storage.warps[warp]);
    return value;
  }

  template <int count, class Operation> Value
  Reduce (Value (&values)[count], Operation operation)
  {
    Value value = values[0];

    for (int i = 1; i < count; i++)
      value = operation (value, values[i]);
    return Reduce (value, operation);
  }

  Value Sum (Value value, int n_valid = __size) { return Reduce (value, cub::Sum (), n_valid); }
  template <int count> Value Sum (Value (&values)[count]) { return Reduce (values, cub::Sum ()); }
};

/* The forms of a scan. Group::__scan() gives what comes before the calling thread, and the total. */
template <class Value, class Group> struct __Scans
{
  template <int count, class Operation> Value
  __run (Value (&in)[count], Value (&out)[count], const Value *first, Operation operation)
  {
    Value own = in[0], before, total;

    for (int i = 1; i < count; i++)
      own = operation (own, in[i]);

    bool has_before = static_cast<Group *> (this)->__scan (own, operation, before, total);
    if (first != nullptr)
      before = has_before ? operation (*first, before) : *first, has_before = true;

    for (int i = 0; i < count; i++, has_before = true)
      {
        const Value after = has_before ? operation (before, in[i]) : in[i];

        out[i] = first != nullptr ? before : after;
        before = after;
      }
    return total;
  }

  template <class Operation> Value
  __run (Value in, Value &out, const Value *first, Operation operation)
  {
    Value values[] = { in };
    const Value total = __run (values, values, first, operation);
    return out = values[0], total;
  }

  template <class In, class Out, class Operation> void InclusiveScan (In &&in, Out &out, Operation operation) { __run (in, out, nullptr, operation); }
  template <class In, class Out, class Operation> void InclusiveScan (In &&in, Out &out, Operation operation, Value &total) { total = __run (in, out, nullptr, operation); }
  template <class In, class Out, class Operation> void ExclusiveScan (In &&in, Out &out, Value first, Operation operation) { __run (in, out, &first, operation); }
  template <class In, class Out, class Operation> void ExclusiveScan (In &&in, Out &out, Value first, Operation operation, Value &total) { total = __run (in, out, &first, operation); }
  template <class In, class Out> void InclusiveSum (In &&in, Out &out) { InclusiveScan (in, out, Sum ()); }
  template <class In, class Out> void InclusiveSum (In &&in, Out &out, Value &total) { InclusiveScan (in, out, Sum (), total); }
  template <class In, class Out> void ExclusiveSum (In &&in, Out &out) { ExclusiveScan (in, out, Value (), Sum ()); }
  template <class In, class Out> void ExclusiveSum (In &&in, Out &out, Value &total) { ExclusiveScan (in, out, Value (), Sum (), total); }
};

template <class Value, int width = 32> struct WarpScan : __Scans<Value, WarpScan<Value, width>>
{
  struct TempStorage {};

  explicit WarpScan (TempStorage &) {}

  template <class Operation> bool
  __scan (Value value, Operation operation, Value &before, Value &total)
  {
    const auto tile = cooperative_groups::tiled_partition<width> (cooperative_groups::this_thread_block ());

    value = cooperative_groups::inclusive_scan (tile, value, [&] (Value own, Value earlier) { return operation (earlier, own); });
    before = tile.shfl_up (value, 1), total = tile.shfl (value, width - 1);
    return tile.thread_rank () > 0;
  }
};

template <class Value, int width, BlockScanAlgorithm algorithm = BLOCK_SCAN_RAKING, int height = 1, int depth = 1>
struct BlockScan : __Scans<Value, BlockScan<Value, width, algorithm, height, depth>>
{
  enum { __size = width * height * depth };
  struct TempStorage { __Cells<Value, __size> threads; } &__storage;

  static TempStorage &__own_storage () { __shared__ TempStorage storage; return storage; }
  BlockScan () : __storage (__own_storage ()) {}
  explicit BlockScan (TempStorage &storage) : __storage (storage) {}

  template <class Operation> bool
  __scan (Value value, Operation operation, Value &before, Value &total)
  {
    const unsigned rank = __cug::rank ();

    __storage.threads[rank] = value;
    __syncthreads ();
    for (int i = 1; rank == 0 && i < __size; i++)
      __storage.threads[i] = operation (__storage.threads[i - 1], __storage.threads[i]);
    __syncthreads ();
    before = __storage.threads[rank - (rank > 0)], total = __storage.threads[__size - 1];
    __syncthreads ();
    return rank > 0;
  }
};
}
/* clang-format on */
