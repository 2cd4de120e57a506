/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Atomic functions, for just the types that a GPU has them for. */

#pragma once

/* clang-format off */
namespace __cug
{
template <class Value, class Change> __CUG_UNWATCHED inline Value
update (Value *address, Change change)
{
  Value old, next;

  __atomic_load (address, &old, __ATOMIC_RELAXED);
  do
    next = change (old);
  while (!__atomic_compare_exchange (address, &old, &next, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
  return old;
}
}

#define __CUG_ATOMIC(name, Value, parameters, result) \
  template <class = void> __CUG_UNWATCHED inline Value name parameters \
  { return __CUG_NOTIFY (ATOMIC, address, sizeof *address), result; }
#define __CUG_SCOPES(name, Value, parameters, result) \
  __CUG_ATOMIC (name, Value, parameters, (result)) __CUG_ATOMIC (name##_block, Value, parameters, (result)) \
  __CUG_ATOMIC (name##_system, Value, parameters, (result))
#define __CUG_FETCH(name, Value, builtin) \
  __CUG_SCOPES (name, Value, (Value *address, Value value), builtin (address, value, __ATOMIC_SEQ_CST))
#define __CUG_UPDATE(name, Value, next) \
  __CUG_SCOPES (name, Value, (Value *address, Value value), __cug::update (address, [value] (Value old) { return next; }))
#define __CUG_SWAP(Value) \
  __CUG_SCOPES (atomicCAS, Value, (Value *address, Value expected, Value value), __sync_val_compare_and_swap (address, expected, value))
#define __CUG_ORDER_AND_BITS(Value) \
  __CUG_UPDATE (atomicMin, Value, value < old ? value : old) \
  __CUG_UPDATE (atomicMax, Value, value > old ? value : old) \
  __CUG_FETCH (atomicAnd, Value, __atomic_fetch_and) \
  __CUG_FETCH (atomicOr, Value, __atomic_fetch_or) \
  __CUG_FETCH (atomicXor, Value, __atomic_fetch_xor)
#define __CUG_ATOMICS(Value) \
  __CUG_ORDER_AND_BITS (Value) __CUG_SWAP (Value) \
  __CUG_FETCH (atomicAdd, Value, __atomic_fetch_add) \
  __CUG_FETCH (atomicExch, Value, __atomic_exchange_n)

__CUG_ATOMICS (int)
__CUG_ATOMICS (unsigned)
__CUG_ATOMICS (unsigned long long)
__CUG_ORDER_AND_BITS (long long)
__CUG_ATOMICS (uint64_t) /* on a GPU, these two are the same types as the two above */
__CUG_ORDER_AND_BITS (int64_t)
__CUG_SWAP (unsigned short)
__CUG_FETCH (atomicSub, int, __atomic_fetch_sub)
__CUG_FETCH (atomicSub, unsigned, __atomic_fetch_sub)
__CUG_UPDATE (atomicInc, unsigned, old >= value ? 0 : old + 1)
__CUG_UPDATE (atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
__CUG_UPDATE (atomicAdd, float, old + value)
__CUG_UPDATE (atomicAdd, double, old + value)
__CUG_UPDATE (atomicExch, float, value)
__CUG_SCOPES (atomicAdd, float2, (float2 *address, float2 value), make_float2 (atomicAdd (&address->x, value.x), atomicAdd (&address->y, value.y)))
__CUG_SCOPES (atomicAdd, float4, (float4 *address, float4 value),
              make_float4 (atomicAdd (&address->x, value.x), atomicAdd (&address->y, value.y), atomicAdd (&address->z, value.z), atomicAdd (&address->w, value.w)))
/* clang-format on */
