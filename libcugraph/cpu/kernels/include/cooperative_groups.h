/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU device's cooperative groups: the block, its tiles of up to a warp, and the grid. */

#pragma once
#pragma GCC system_header

/* clang-format off */
namespace cooperative_groups
{
/* A block, or a tile of it whose size is a power of two. */
class thread_group
{
protected:
  unsigned __width; /* 0 for the block */

public:
  explicit thread_group (unsigned width) : __width (width) {}

  unsigned __first_lane () const { return __cug::lane () & -__width; }
  unsigned __lanes () const { return ~0u >> (32 - __width) << __first_lane (); }

  unsigned num_threads () const { return __width ? __width : blockDim.x * blockDim.y * blockDim.z; }
  unsigned size () const { return num_threads (); }
  unsigned thread_rank () const { return __cug::rank () & (__width - 1); }
  void sync () const { __width ? __syncwarp (__lanes ()) : __syncthreads (); }
};

struct thread_block : thread_group
{
  thread_block () : thread_group (0) {}

  static dim3 group_index () { return blockIdx; }
  static dim3 thread_index () { return threadIdx; }
  static dim3 dim_threads () { return blockDim; }
  static dim3 group_dim () { return blockDim; }
};

template <unsigned width, class Parent = void> class thread_block_tile;

template <unsigned width> class thread_block_tile<width, void> : public thread_group
{
  static_assert (width > 0 && width <= 32 && (width & (width - 1)) == 0,
                 "on the CPU device, a tile has 1, 2, 4, 8, 16 or 32 threads");

  unsigned __parent_rank, __parent_size;

  /* Moves a value of any size, four bytes at a time. */
  template <class Value, class Move> static Value
  __in_words (Value value, Move move)
  {
    unsigned words[(sizeof value + 3) / 4] = {};

    __builtin_memcpy (words, &value, sizeof value);
    for (unsigned &word : words)
      word = move (word);
    __builtin_memcpy ((void *) &value, words, sizeof value);
    return value;
  }

public:
  explicit thread_block_tile (const thread_group &parent)
    : thread_group (width), __parent_rank (parent.thread_rank ()), __parent_size (parent.size ()) {}

  static constexpr unsigned num_threads () { return width; }
  static constexpr unsigned size () { return width; }
  unsigned meta_group_rank () const { return __parent_rank / width; }
  unsigned meta_group_size () const { return (__parent_size + width - 1) / width; }

#define __CUG_TILE_SHUFFLE(name) \
  template <class Value> Value name (Value value, unsigned other) const \
  { return __in_words (value, [&] (unsigned word) { return __##name##_sync (__lanes (), word, other, width); }); }
  __CUG_TILE_SHUFFLE (shfl) __CUG_TILE_SHUFFLE (shfl_up) __CUG_TILE_SHUFFLE (shfl_down) __CUG_TILE_SHUFFLE (shfl_xor)

  int any (int predicate) const { return __any_sync (__lanes (), predicate); }
  int all (int predicate) const { return __all_sync (__lanes (), predicate); }
  unsigned ballot (int predicate) const { return __ballot_sync (__lanes (), predicate) >> __first_lane (); }

  template <class Value> unsigned match_any (Value value) const
  { return __match_any_sync (__lanes (), value) >> __first_lane (); }
  template <class Value> unsigned match_all (Value value, int &predicate) const
  { return __match_all_sync (__lanes (), value, &predicate) >> __first_lane (); }
};

template <unsigned width, class Parent> struct thread_block_tile : thread_block_tile<width, void>
{
  using thread_block_tile<width, void>::thread_block_tile;
};

struct grid_group
{
  static bool is_valid () { return __cug::block->cooperative; }
  static void sync () { __cug::barrier (false, true); }

  static dim3 dim_blocks () { return gridDim; }
  static dim3 group_dim () { return gridDim; }
  static dim3 block_index () { return blockIdx; }
  static unsigned long long num_blocks () { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long block_rank () { return blockIdx.x + gridDim.x * (blockIdx.y + 1ull * gridDim.y * blockIdx.z); }
  static unsigned long long num_threads () { return num_blocks () * thread_block ().size (); }
  static unsigned long long size () { return num_threads (); }
  static unsigned long long thread_rank () { return block_rank () * thread_block ().size () + __cug::rank (); }
};

inline thread_block this_thread_block () { return {}; }
inline grid_group this_grid () { return {}; }
inline thread_block_tile<1> this_thread () { return thread_block_tile<1> (thread_group (1)); }
inline thread_group tiled_partition (const thread_group &, unsigned width) { return thread_group (width); }

template <unsigned width, class Parent> inline thread_block_tile<width, Parent>
tiled_partition (const Parent &parent) { return thread_block_tile<width, Parent> (parent); }

template <class Group> inline void sync (const Group &group) { group.sync (); }
}

#define this_cluster __CUG_NO_CLUSTERS this_grid
#define cluster_group __CUG_NO_CLUSTERS grid_group
#define coalesced_threads __CUG_REFUSE ("coalesced groups cannot run on the CPU device") this_thread
/* clang-format on */
