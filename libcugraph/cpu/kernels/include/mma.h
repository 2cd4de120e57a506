/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU device's warp matrix functions. CUDA leaves open which lane holds which element of a
 * fragment. Here each lane holds the next few, row by row. */

#pragma once
#pragma GCC system_header

#include <cuda_bf16.h>

/* clang-format off */
namespace __cug
{
/* Where the lanes of each warp lay out the two factors for each other. */
__CUG_STATE double factors[32][2][512];
}

namespace nvcuda
{
namespace wmma
{
struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major { static constexpr bool __is_by_rows = true; };
struct col_major { static constexpr bool __is_by_rows = false; };
enum layout_t { mem_row_major, mem_col_major };
namespace precision { struct tf32; }

template <class Use, int m, int n, int k> struct __shape { enum { __rows = m, __columns = n }; };
template <int m, int n, int k> struct __shape<matrix_a, m, n, k> { enum { __rows = m, __columns = k }; };
template <int m, int n, int k> struct __shape<matrix_b, m, n, k> { enum { __rows = k, __columns = n }; };

template <class Value> struct __stored { typedef Value type; static double __read (Value x) { return double (x); } };
template <> struct __stored<precision::tf32>
{
  typedef float type;
  static double __read (float x) { return __uint_as_float (__float_as_uint (x) & ~0x1fffu); }
};

template <class Use, int m, int n, int k, class Value, class Layout = void> struct fragment : __shape<Use, m, n, k>
{
  typedef typename __stored<Value>::type element_type, storage_element_type;
  enum { num_elements = int (fragment::__rows) * int (fragment::__columns) / 32, num_storage_elements = num_elements };

  element_type x[num_elements];

  static unsigned __index (unsigned i) { return __cug::lane () * num_elements + i; }
  static size_t __offset (unsigned i, size_t stride, bool is_by_rows)
  {
    const unsigned row = __index (i) / fragment::__columns, column = __index (i) % fragment::__columns;
    return is_by_rows ? row * stride + column : column * stride + row;
  }

  void __lay_out (double *factor) const
  {
    for (unsigned i = 0; i < num_elements; i++)
      factor[__index (i)] = __stored<Value>::__read (x[i]);
  }
};

inline float __float_to_tf32 (float x) { return __builtin_isfinite (x) ? __uint_as_float ((__float_as_uint (x) + 0x1000) & ~0x1fffu) : x; }

template <class Fragment> inline void
fill_fragment (Fragment &part, const typename Fragment::element_type &value)
{
  for (auto &element : part.x)
    element = value;
}

template <class Fragment> inline void
load_matrix_sync (Fragment &part, const typename Fragment::element_type *matrix, unsigned stride, layout_t layout)
{
  __syncwarp ();
  for (unsigned i = 0; i < Fragment::num_elements; i++)
    part.x[i] = matrix[part.__offset (i, stride, layout == mem_row_major)];
  __syncwarp ();
}

template <class Use, int m, int n, int k, class Value, class Layout> inline void
load_matrix_sync (fragment<Use, m, n, k, Value, Layout> &part, const typename __stored<Value>::type *matrix, unsigned stride)
{ load_matrix_sync (part, matrix, stride, Layout::__is_by_rows ? mem_row_major : mem_col_major); }

template <class Fragment> inline void
store_matrix_sync (typename Fragment::element_type *matrix, const Fragment &part, unsigned stride, layout_t layout)
{
  __syncwarp ();
  for (unsigned i = 0; i < Fragment::num_elements; i++)
    matrix[part.__offset (i, stride, layout == mem_row_major)] = part.x[i];
  __syncwarp ();
}

template <class Real> inline void __round_sum (Real &result, double sum, bool) { result = sum; }
inline void __round_sum (int &result, double sum, bool saturates) { result = saturates ? __cug::saturate<int> (sum) : int (long (sum)); }

template <class Result, class Left, class Right, class Addend> inline void
mma_sync (Result &d, const Left &a, const Right &b, const Addend &c, bool saturates = false)
{
  double *left = __cug::factors[__cug::rank () / 32][0], *right = __cug::factors[__cug::rank () / 32][1];

  a.__lay_out (left);
  b.__lay_out (right);
  __syncwarp ();
  for (unsigned i = 0; i < Result::num_elements; i++)
    {
      const unsigned row = d.__index (i) / Result::__columns, column = d.__index (i) % Result::__columns;
      double sum = double (c.x[i]);

      for (unsigned j = 0; j < Left::__columns; j++)
        sum += left[row * Left::__columns + j] * right[j * Result::__columns + column];
      __round_sum (d.x[i], sum, saturates);
    }
  __syncwarp ();
}
}
}
/* clang-format on */
