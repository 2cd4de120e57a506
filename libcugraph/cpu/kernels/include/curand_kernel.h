/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU device's own form of this header: the generators XORWOW and Philox, which give the same
 * numbers as on a GPU, from states of the same size. */

#pragma once
#pragma GCC system_header

/* clang-format off */
namespace __cug
{
/* Normal numbers come in pairs, and the second one waits here. */
struct SpareNormals { int has_float, has_double; float single; double twice; };

/* A polynomial over GF(2), modulo the characteristic one of XORWOW's shift register. The power x^n
 * stands for n steps of the register. */
struct Jump
{
  unsigned words[5];

  Jump
  operator* (const Jump &other) const
  {
    const unsigned modulus[] = { 0x00060001, 0x08610030, 0x00062121, 0x0f3c0035, 0x00000f0e };
    Jump product = {};

    for (int bit = 159; bit >= 0; bit--)
      {
        const unsigned overflows = -(product.words[4] >> 31), adds = -(other.words[bit / 32] >> bit % 32 & 1);

        for (int i = 4; i >= 0; i--)
          product.words[i] = (product.words[i] << 1 | (i > 0 ? product.words[i - 1] >> 31 : 0)) ^ (modulus[i] & overflows) ^ (words[i] & adds);
      }
    return product;
  }
};

inline unsigned
shift_register (unsigned *v)
{
  const unsigned oldest = v[0] ^ v[0] >> 2;

  v[0] = v[1], v[1] = v[2], v[2] = v[3], v[3] = v[4];
  return v[4] ^= v[4] << 4 ^ oldest ^ oldest << 1;
}

inline void
jump_register (unsigned *v, Jump jump, unsigned long long count)
{
  Jump total = { { 1 } };
  unsigned sum[5] = {};

  for (; count != 0; count /= 2, jump = jump * jump)
    if (count & 1)
      total = total * jump;
  for (int bit = 0; bit < 160; bit++, shift_register (v))
    for (int i = 0; i < 5; i++)
      sum[i] ^= v[i] & -(total.words[bit / 32] >> bit % 32 & 1);
  for (int i = 0; i < 5; i++)
    v[i] = sum[i];
}

inline uint4
philox (uint4 block, uint2 key)
{
  for (int round = 0; round < 10; round++, key.x += 0x9e3779b9, key.y += 0xbb67ae85)
    block = { __umulhi (block.z, 0xcd9e8d57) ^ block.y ^ key.x, block.z * 0xcd9e8d57,
              __umulhi (block.x, 0xd2511f53) ^ block.w ^ key.y, block.x * 0xd2511f53 };
  return block;
}
}

typedef struct curandStateXORWOW { unsigned d, v[5]; __cug::SpareNormals __spare; } curandStateXORWOW_t, curandState, curandState_t;
typedef struct curandStatePhilox4_32_10
{
  uint4 ctr, output;
  uint2 key;
  unsigned STATE;
  struct { int has_float, has_double; float single; double twice; } __attribute__ ((packed)) __spare;
} curandStatePhilox4_32_10_t;

inline unsigned curand (curandState *state) { return __cug::shift_register (state->v) + (state->d += 362437); }
inline void skipahead (unsigned long long count, curandState *state) { __cug::jump_register (state->v, { { 2 } }, count), state->d += 362437 * count; }

/* A subsequence has 2^67 numbers. */
inline void
skipahead_sequence (unsigned long long count, curandState *state)
{ __cug::jump_register (state->v, { { 0x26294934, 0x77bbc248, 0x1a87dad0, 0x930052d4, 0x947e6dd2 } }, count); }

inline void
curand_init (unsigned long long seed, unsigned long long subsequence, unsigned long long offset, curandState *state)
{
  const unsigned low = (unsigned (seed) ^ 0xaad26b49) * 1099087573, high = (unsigned (seed >> 32) ^ 0xf7dcefdd) * 2591861531u;

  *state = { 6615241 + low + high, { 123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low }, {} };
  skipahead_sequence (subsequence, state);
  skipahead (offset, state);
}

inline void
__cug_advance (curandStatePhilox4_32_10_t *state, __uint128_t n_blocks)
{
  state->ctr = __cug::bit_cast<uint4> (__cug::bit_cast<__uint128_t> (state->ctr) + n_blocks);
  state->output = __cug::philox (state->ctr, state->key);
}

inline void
skipahead (unsigned long long count, curandStatePhilox4_32_10_t *state)
{
  const __uint128_t place = __uint128_t (count) + state->STATE;

  state->STATE = place % 4;
  if (place >= 4)
    __cug_advance (state, place / 4);
}

inline void skipahead_sequence (unsigned long long count, curandStatePhilox4_32_10_t *state) { __cug_advance (state, __uint128_t (count) << 64); }

inline void
curand_init (unsigned long long seed, unsigned long long subsequence, unsigned long long offset, curandStatePhilox4_32_10_t *state)
{
  *state = { {}, {}, { unsigned (seed), unsigned (seed >> 32) }, 0, {} };
  skipahead_sequence (subsequence, state);
  skipahead (offset, state);
}

inline unsigned
curand (curandStatePhilox4_32_10_t *state)
{
  const unsigned number = (&state->output.x)[state->STATE];
  return skipahead (1, state), number;
}

/* The distributions. The elements of a braced list are worked out in order. */
template <class State> inline float curand_uniform (State *state) { return (float (curand (state)) + 0.5) / 4294967296.0; }

template <class State> inline double
__cug_uniform_53 (State *state)
{
  const unsigned long long low = curand (state), high = curand (state);
  return ((low ^ high << 21) + 0.5) / 9007199254740992.0;
}

inline double curand_uniform_double (curandState *state) { return __cug_uniform_53 (state); }
inline double curand_uniform_double (curandStatePhilox4_32_10_t *state) { return (curand (state) + 1.0) / 4294967296.0; }

template <class State> inline float2
curand_normal2 (State *state)
{
  const float radius = sqrtf (-2 * logf (curand_uniform (state))), angle = 6.2831855f * curand_uniform (state);
  return { radius * sinf (angle), radius * cosf (angle) };
}

template <class State> inline double2
curand_normal2_double (State *state)
{
  const double radius = sqrt (-2 * log (__cug_uniform_53 (state))), turns = 2 * __cug_uniform_53 (state);
  return { radius * sinpi (turns), radius * cospi (turns) };
}

#define __CUG_NORMAL(Real, suffix, flag, spare) \
  template <class State> inline Real curand_normal##suffix (State *state) \
  { \
    if (!(state->__spare.flag ^= 1)) \
      return state->__spare.spare; \
    const Real##2 pair = curand_normal2##suffix (state); \
    return state->__spare.spare = pair.y, pair.x; \
  } \
  template <class State> inline Real curand_log_normal##suffix (State *state, Real mean, Real deviation) \
  { return exp (mean + deviation * curand_normal##suffix (state)); }
__CUG_NORMAL (float, , has_float, single)
__CUG_NORMAL (double, _double, has_double, twice)

inline uint4 curand4 (curandStatePhilox4_32_10_t *state) { return { curand (state), curand (state), curand (state), curand (state) }; }
inline double2 curand_uniform2_double (curandStatePhilox4_32_10_t *state) { return { __cug_uniform_53 (state), __cug_uniform_53 (state) }; }

inline float4
curand_uniform4 (curandStatePhilox4_32_10_t *state)
{ return { curand_uniform (state), curand_uniform (state), curand_uniform (state), curand_uniform (state) }; }

inline float4
curand_normal4 (curandStatePhilox4_32_10_t *state)
{
  const float2 first = curand_normal2 (state), second = curand_normal2 (state);
  return { first.x, first.y, second.x, second.y };
}
/* clang-format on */
