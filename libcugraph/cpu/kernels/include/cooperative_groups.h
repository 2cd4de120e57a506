/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU device's cooperative groups: the block, groups within a warp, and the grid. */

#pragma once
#pragma GCC system_header

/* clang-format off */
namespace cooperative_groups
{
/* A block, or some lanes of one of its warps. */
class thread_group
{
  unsigned __mask; /* 0 for the block */

public:
  explicit thread_group (unsigned lanes) : __mask (lanes) {}

  unsigned __lanes () const { return __mask; }
  unsigned __first_lane () const { return __builtin_ctz (__mask); }

  unsigned num_threads () const { return __mask ? __popc (__mask) : blockDim.x * blockDim.y * blockDim.z; }
  unsigned size () const { return num_threads (); }
  unsigned thread_rank () const { return __mask ? __popc (__mask & ~(~0u << __cug::lane ())) : __cug::rank (); }
  void sync () const { __mask ? __syncwarp (__mask) : __syncthreads (); }

  /* The lane of a rank, and the other way round for a set of lanes. */
  unsigned
  __lane_of (unsigned rank) const
  {
    unsigned rest = __mask;

    while (rank-- > 0)
      rest &= rest - 1;
    return __builtin_ctz (rest);
  }

  unsigned
  __ranks_of (unsigned lanes) const
  {
    unsigned ranks = 0;

    for (unsigned rank = 0, rest = __mask; rest != 0; rank++, rest &= rest - 1)
      ranks |= unsigned ((lanes & rest & -rest) != 0) << rank;
    return ranks;
  }

  /* The lanes of the caller's part, when the group is cut into parts of @width threads. */
  unsigned
  __part (unsigned width) const
  {
    const unsigned first = thread_rank () / width * width;
    unsigned lanes = 0;

    if (__mask == 0 || __mask == ~0u)
      return ~0u >> (32 - width) << first % 32;
    for (unsigned rank = first; rank < min (first + width, size ()); rank++)
      lanes |= 1u << __lane_of (rank);
    return lanes;
  }
};

/* Moves a value of any size, four bytes at a time. */
template <class Value, class Move> inline Value
__in_words (Value value, Move move)
{
  unsigned words[(sizeof value + 3) / 4] = {};

  __builtin_memcpy (words, &value, sizeof value);
  for (unsigned &word : words)
    word = move (word);
  __builtin_memcpy ((void *) &value, words, sizeof value);
  return value;
}

class coalesced_group : public thread_group
{
  unsigned __part_rank, __part_count;

public:
  explicit coalesced_group (unsigned lanes, unsigned part_rank = 0, unsigned part_count = 1)
    : thread_group (lanes), __part_rank (part_rank), __part_count (part_count) {}

  unsigned meta_group_rank () const { return __part_rank; }
  unsigned meta_group_size () const { return __part_count; }

  template <class Value> Value shfl (Value value, unsigned rank) const
  { return __in_words (value, [&] (unsigned word) { return __shfl_sync (__lanes (), word, __lane_of (rank % size ())); }); }
  template <class Value> Value shfl_up (Value value, unsigned delta) const
  { return shfl (value, thread_rank () - (thread_rank () >= delta ? delta : 0)); }
  template <class Value> Value shfl_down (Value value, unsigned delta) const
  { return shfl (value, thread_rank () + (thread_rank () + delta < size () ? delta : 0)); }

  int any (int predicate) const { return __any_sync (__lanes (), predicate); }
  int all (int predicate) const { return __all_sync (__lanes (), predicate); }
  unsigned ballot (int predicate) const { return __ranks_of (__ballot_sync (__lanes (), predicate)); }

  template <class Value> unsigned match_any (Value value) const { return __ranks_of (__match_any_sync (__lanes (), value)); }
  template <class Value> unsigned match_all (Value value, int &predicate) const
  { return __ranks_of (__match_all_sync (__lanes (), value, &predicate)); }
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

public:
  explicit thread_block_tile (const thread_group &parent)
    : thread_group (parent.__part (width)), __parent_rank (parent.thread_rank ()), __parent_size (parent.size ()) {}

  static constexpr unsigned num_threads () { return width; }
  static constexpr unsigned size () { return width; }
  static unsigned thread_rank () { return __cug::rank () % width; }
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
inline thread_block_tile<1> this_thread () { return thread_block_tile<1> (thread_group (1u << __cug::lane ())); }
inline coalesced_group coalesced_threads (unsigned line = __builtin_LINE ()) { return coalesced_group (__activemask (line)); }

inline coalesced_group
tiled_partition (const thread_group &parent, unsigned width)
{ return coalesced_group (parent.__part (width), parent.thread_rank () / width, (parent.size () + width - 1) / width); }

template <class Label> inline coalesced_group
labeled_partition (const thread_group &parent, Label label) { return coalesced_group (__match_any_sync (parent.__lanes (), label)); }
inline coalesced_group binary_partition (const thread_group &parent, bool predicate) { return labeled_partition (parent, int (predicate)); }

template <unsigned width, class Parent> inline thread_block_tile<width, Parent>
tiled_partition (const Parent &parent) { return thread_block_tile<width, Parent> (parent); }

template <class Group> inline void sync (const Group &group) { group.sync (); }

#define __CUG_OPERATION(name, result) \
  template <class Value> struct name { Value operator() (Value a, Value b) const { return result; } };
__CUG_OPERATION (plus, a + b) __CUG_OPERATION (less, b < a ? b : a) __CUG_OPERATION (greater, a < b ? b : a)
__CUG_OPERATION (bit_and, a & b) __CUG_OPERATION (bit_or, a | b) __CUG_OPERATION (bit_xor, a ^ b)

template <class Group, class Value, class Operation = plus<Value>> inline Value
inclusive_scan (const Group &group, Value value, Operation operation = Operation ())
{
  for (unsigned step = 1; step < group.size (); step *= 2)
    {
      const Value other = group.shfl_up (value, step);

      if (group.thread_rank () >= step)
        value = operation (value, other);
    }
  return value;
}

template <class Group, class Value, class Operation = plus<Value>> inline Value
exclusive_scan (const Group &group, Value value, Operation operation = Operation ())
{
  value = group.shfl_up (inclusive_scan (group, value, operation), 1);
  return group.thread_rank () > 0 ? value : Value ();
}

template <class Value, class Operation> inline Value
reduce (const coalesced_group &group, Value value, Operation operation)
{ return group.shfl (inclusive_scan (group, value, operation), group.size () - 1); }

template <unsigned width, class Value, class Operation> inline Value
reduce (const thread_block_tile<width, void> &tile, Value value, Operation operation)
{
  for (unsigned step = width / 2; step > 0; step /= 2)
    value = operation (value, tile.shfl_xor (value, step));
  return value;
}

/* Each thread copies its share at once, so waiting for the copy is waiting for the group. */
template <class Group> inline void
memcpy_async (const Group &group, void *to, const void *from, size_t size)
{
  for (size_t i = group.thread_rank (); i < size; i += group.size ())
    ((char *) to)[i] = ((const char *) from)[i];
}

template <class Group, class Value> inline void
memcpy_async (const Group &group, Value *to, size_t room, const Value *from, size_t count)
{ memcpy_async (group, to, from, min (room, count) * sizeof (Value)); }

template <class Group> inline void wait (const Group &group) { group.sync (); }
template <unsigned stage, class Group> inline void wait_prior (const Group &group) { group.sync (); }
}

#define this_cluster __CUG_NO_CLUSTERS this_grid
#define cluster_group __CUG_NO_CLUSTERS grid_group
/* clang-format on */
