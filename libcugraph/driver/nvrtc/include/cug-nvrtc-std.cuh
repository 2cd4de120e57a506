/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Stands in for the C++ library's headers: it is read once for each, which says what it wants.
 * Names are taken from the toolkit's libcu++ one by one. A using directive would also bring its
 * mathematical functions, and make each call of a built-in one ambiguous. */

/* clang-format off */
#define __CUG_TAKE(name) using ::cuda::std::name;
#if __cplusplus >= 201703L
#define __CUG_TAKE_V(name) __CUG_TAKE (name) __CUG_TAKE (name##_v)
#else
#define __CUG_TAKE_V(name) __CUG_TAKE (name)
#endif
#if __cplusplus >= 201402L
#define __CUG_TAKE_T(name) __CUG_TAKE (name) __CUG_TAKE (name##_t)
#else
#define __CUG_TAKE_T(name) __CUG_TAKE (name)
#endif

#if defined(__CUG_WANTS_LIMITS_CLASS) && !defined(__CUG_HAS_LIMITS_CLASS)
#define __CUG_HAS_LIMITS_CLASS
#include <cuda/std/limits>

/* It is a class of its own, since programs specialise it for their types. */
namespace std
{
template <class Value> struct numeric_limits : ::cuda::std::numeric_limits<Value> {};
__CUG_TAKE (float_round_style)
}
#endif

#if defined(__CUG_WANTS_TYPE_TRAITS) && !defined(__CUG_HAS_TYPE_TRAITS)
#define __CUG_HAS_TYPE_TRAITS
#include <cuda/std/type_traits>
namespace std
{
__CUG_TAKE (integral_constant) __CUG_TAKE (true_type) __CUG_TAKE (false_type)
__CUG_TAKE_V (is_same) __CUG_TAKE_V (is_void) __CUG_TAKE_V (is_integral) __CUG_TAKE_V (is_floating_point)
__CUG_TAKE_V (is_arithmetic) __CUG_TAKE_V (is_signed) __CUG_TAKE_V (is_unsigned) __CUG_TAKE_V (is_array)
__CUG_TAKE_V (is_enum) __CUG_TAKE_V (is_union) __CUG_TAKE_V (is_class) __CUG_TAKE_V (is_function)
__CUG_TAKE_V (is_pointer) __CUG_TAKE_V (is_reference) __CUG_TAKE_V (is_lvalue_reference)
__CUG_TAKE_V (is_rvalue_reference) __CUG_TAKE_V (is_member_pointer) __CUG_TAKE_V (is_fundamental)
__CUG_TAKE_V (is_scalar) __CUG_TAKE_V (is_object) __CUG_TAKE_V (is_compound) __CUG_TAKE_V (is_const)
__CUG_TAKE_V (is_volatile) __CUG_TAKE_V (is_trivial) __CUG_TAKE_V (is_trivially_copyable)
__CUG_TAKE_V (is_standard_layout) __CUG_TAKE_V (is_pod) __CUG_TAKE_V (is_empty) __CUG_TAKE_V (is_polymorphic)
__CUG_TAKE_V (is_abstract) __CUG_TAKE_V (is_base_of) __CUG_TAKE_V (is_convertible)
__CUG_TAKE_V (is_constructible) __CUG_TAKE_V (is_default_constructible) __CUG_TAKE_V (is_copy_constructible)
__CUG_TAKE_V (is_move_constructible) __CUG_TAKE_V (is_assignable) __CUG_TAKE_V (is_copy_assignable)
__CUG_TAKE_V (is_move_assignable) __CUG_TAKE_V (is_destructible) __CUG_TAKE_V (is_trivially_constructible)
__CUG_TAKE_V (is_trivially_default_constructible) __CUG_TAKE_V (is_trivially_copy_constructible)
__CUG_TAKE_V (is_trivially_destructible) __CUG_TAKE_V (is_nothrow_constructible)
__CUG_TAKE_V (is_nothrow_move_constructible) __CUG_TAKE_V (alignment_of) __CUG_TAKE_V (rank) __CUG_TAKE_V (extent)
__CUG_TAKE_T (enable_if) __CUG_TAKE_T (conditional) __CUG_TAKE_T (decay) __CUG_TAKE_T (common_type)
__CUG_TAKE_T (underlying_type) __CUG_TAKE_T (make_signed) __CUG_TAKE_T (make_unsigned) __CUG_TAKE_T (remove_cv)
__CUG_TAKE_T (remove_const) __CUG_TAKE_T (remove_volatile) __CUG_TAKE_T (remove_reference)
__CUG_TAKE_T (remove_pointer) __CUG_TAKE_T (remove_extent) __CUG_TAKE_T (remove_all_extents) __CUG_TAKE_T (add_cv)
__CUG_TAKE_T (add_const) __CUG_TAKE_T (add_volatile) __CUG_TAKE_T (add_pointer) __CUG_TAKE_T (add_lvalue_reference)
__CUG_TAKE_T (add_rvalue_reference) __CUG_TAKE_T (aligned_storage) __CUG_TAKE (declval)
#if __cplusplus >= 201703L
__CUG_TAKE (bool_constant) __CUG_TAKE (void_t) __CUG_TAKE_V (conjunction) __CUG_TAKE_V (disjunction)
__CUG_TAKE_V (negation) __CUG_TAKE_V (is_invocable) __CUG_TAKE_V (is_null_pointer) __CUG_TAKE_T (invoke_result)
#endif
#if __cplusplus >= 202002L
__CUG_TAKE_T (remove_cvref) __CUG_TAKE_T (type_identity) __CUG_TAKE (is_constant_evaluated)
#endif
}
#endif

#if defined(__CUG_WANTS_UTILITY) && !defined(__CUG_HAS_UTILITY)
#define __CUG_HAS_UTILITY
#include <cuda/std/utility>
namespace std
{
__CUG_TAKE (pair) __CUG_TAKE (make_pair) __CUG_TAKE (swap) __CUG_TAKE (declval) __CUG_TAKE (get)
#if __cplusplus >= 201402L
__CUG_TAKE (exchange) __CUG_TAKE (integer_sequence) __CUG_TAKE (index_sequence) __CUG_TAKE (index_sequence_for)
__CUG_TAKE (make_integer_sequence) __CUG_TAKE (make_index_sequence)
#endif
}
#endif

#if defined(__CUG_WANTS_ARRAY) && !defined(__CUG_HAS_ARRAY)
#define __CUG_HAS_ARRAY
#include <cuda/std/array>
namespace std { __CUG_TAKE (array) __CUG_TAKE (get) }
#endif

#if defined(__CUG_WANTS_TUPLE) && !defined(__CUG_HAS_TUPLE)
#define __CUG_HAS_TUPLE
#include <cuda/std/tuple>
namespace std
{
__CUG_TAKE (tuple) __CUG_TAKE (make_tuple) __CUG_TAKE (tie) __CUG_TAKE (get) __CUG_TAKE (tuple_cat)
__CUG_TAKE (forward_as_tuple) __CUG_TAKE (ignore)
#if __cplusplus >= 201703L
__CUG_TAKE (apply) __CUG_TAKE (tuple_size_v) __CUG_TAKE (tuple_element_t)
#endif
}
#endif

#if defined(__CUG_WANTS_FUNCTIONAL) && !defined(__CUG_HAS_FUNCTIONAL)
#define __CUG_HAS_FUNCTIONAL
#include <cuda/std/functional>
namespace std
{
__CUG_TAKE (plus) __CUG_TAKE (minus) __CUG_TAKE (multiplies) __CUG_TAKE (divides) __CUG_TAKE (modulus)
__CUG_TAKE (negate) __CUG_TAKE (equal_to) __CUG_TAKE (not_equal_to) __CUG_TAKE (less) __CUG_TAKE (less_equal)
__CUG_TAKE (greater) __CUG_TAKE (greater_equal) __CUG_TAKE (logical_and) __CUG_TAKE (logical_or)
__CUG_TAKE (logical_not) __CUG_TAKE (bit_and) __CUG_TAKE (bit_or) __CUG_TAKE (bit_xor)
}
#endif

#if defined(__CUG_WANTS_BIT) && !defined(__CUG_HAS_BIT) && __cplusplus >= 202002L
#define __CUG_HAS_BIT
#include <cuda/std/bit>
namespace std
{
__CUG_TAKE (popcount) __CUG_TAKE (countl_zero) __CUG_TAKE (countr_zero) __CUG_TAKE (countl_one)
__CUG_TAKE (countr_one) __CUG_TAKE (rotl) __CUG_TAKE (rotr) __CUG_TAKE (has_single_bit) __CUG_TAKE (bit_ceil)
__CUG_TAKE (bit_floor) __CUG_TAKE (bit_width)
template <class To, class From> constexpr To bit_cast (const From &from) { return __builtin_bit_cast (To, from); }
}
#endif

#if defined(__CUG_WANTS_OPTIONAL) && !defined(__CUG_HAS_OPTIONAL) && __cplusplus >= 201703L
#define __CUG_HAS_OPTIONAL
#include <cuda/std/optional>
namespace std { __CUG_TAKE (optional) __CUG_TAKE (make_optional) __CUG_TAKE (nullopt) __CUG_TAKE (nullopt_t) }
#endif

#if defined(__CUG_WANTS_SPAN) && !defined(__CUG_HAS_SPAN) && __cplusplus >= 202002L
#define __CUG_HAS_SPAN
#include <cuda/std/span>
namespace std { __CUG_TAKE (span) __CUG_TAKE (dynamic_extent) }
#endif

#if defined(__CUG_WANTS_NUMBERS) && !defined(__CUG_HAS_NUMBERS) && __cplusplus >= 202002L
#define __CUG_HAS_NUMBERS
#include <cuda/std/numbers>
namespace std { namespace numbers = ::cuda::std::numbers; }
#endif

#if defined(__CUG_WANTS_COMPLEX) && !defined(__CUG_HAS_COMPLEX)
#define __CUG_HAS_COMPLEX
#include <cuda/std/complex>
#define __CUG_OF_COMPLEX(name) \
  template <class Real, class... Others> auto name (const complex<Real> &z, const Others &...others) \
    -> decltype (::cuda::std::name (z, others...)) { return ::cuda::std::name (z, others...); }
namespace std
{
__CUG_TAKE (complex) __CUG_TAKE (real) __CUG_TAKE (imag) __CUG_TAKE (arg) __CUG_TAKE (norm) __CUG_TAKE (conj)
__CUG_TAKE (polar)
__CUG_OF_COMPLEX (abs) __CUG_OF_COMPLEX (exp) __CUG_OF_COMPLEX (log) __CUG_OF_COMPLEX (sqrt) __CUG_OF_COMPLEX (pow)
__CUG_OF_COMPLEX (sin) __CUG_OF_COMPLEX (cos) __CUG_OF_COMPLEX (tan) __CUG_OF_COMPLEX (sinh)
__CUG_OF_COMPLEX (cosh) __CUG_OF_COMPLEX (tanh)
}
#endif

/* libcu++ has no <algorithm>. These are the parts that nvcc lets device code call. */
#if defined(__CUG_WANTS_ALGORITHM) && !defined(__CUG_HAS_ALGORITHM)
#define __CUG_HAS_ALGORITHM
namespace std
{
template <class Value> constexpr const Value &min (const Value &a, const Value &b) { return b < a ? b : a; }
template <class Value> constexpr const Value &max (const Value &a, const Value &b) { return a < b ? b : a; }
template <class Value, class Less> constexpr const Value &min (const Value &a, const Value &b, Less less) { return less (b, a) ? b : a; }
template <class Value, class Less> constexpr const Value &max (const Value &a, const Value &b, Less less) { return less (a, b) ? b : a; }
template <class Value> constexpr const Value &clamp (const Value &x, const Value &low, const Value &high) { return x < low ? low : high < x ? high : x; }

#if __cplusplus >= 201402L
#define __CUG_EXTREME(name, wins) \
  template <class Place> constexpr Place name##_element (Place best, Place end) \
  { \
    for (Place next = best; next != end; ++next) \
      best = (wins) ? next : best; \
    return best; \
  } \
  template <class Value> constexpr Value name (initializer_list<Value> values) { return *name##_element (values.begin (), values.end ()); }
__CUG_EXTREME (min, *next < *best)
__CUG_EXTREME (max, *best < *next)
#endif
}
#endif
/* clang-format on */
