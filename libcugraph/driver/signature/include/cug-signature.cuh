/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Comes before the user's source under both compilers, so it includes nothing and is C++11. It
 * turns a kernel's type into one integer for each parameter, which cug-entity.c reads. */

#pragma once

/* Standard headers may declare these again, so they must agree with the toolkit's under NVRTC and
 * with the C library's on the host. */
#ifdef __CUDACC_RTC__
typedef long long int64_t;
typedef unsigned long long uint64_t;
#else
typedef long int64_t;
typedef unsigned long uint64_t;
#endif
typedef decltype (sizeof 0) size_t;
typedef long ptrdiff_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef int64_t intptr_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef uint64_t uintptr_t;

typedef unsigned long long cudaGraphConditionalHandle;

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

/* clang-format off */
namespace __cug
{
typedef unsigned long long Word;

/* As CugParameterKind and CugDataType. */
enum Kind { kind_unknown, kind_scalar, kind_vector, kind_struct, kind_pointer };
enum Type { type_none, type_bool, type_int8, type_float16 = 10, type_bfloat16, type_float32, type_float64 };

/* Where each field of a word starts; the size is at 0. */
enum Shift { at_alignment = 32, at_kind = 40, at_target_kind = 44, at_type = 48, at_const = 56 };

template <Word word> struct Constant { static constexpr Word value = word; };
template <Word kind, Word type> struct Class : Constant<kind << at_kind | type << at_type> {};

template <class Value, bool = __is_enum (Value)> struct Classify : Class<kind_struct, type_none> {};
template <class Value> struct Classify<Value, true> : Classify<__underlying_type (Value)> {};
template <class Value> struct Classify<Value *, false> : Class<kind_pointer, type_none> {};

#define __CUG_LOG2(size) ((size) == 8 ? 3 : (size) / 2)
#define __CUG_INTEGER(Value) (type_int8 + 2 * __CUG_LOG2 (sizeof (Value)) + (Value (-1) > Value (0)))
#define __CUG_CLASS(Value, kind, type) template <> struct Classify<Value, false> : Class<kind, type> {};
#define __CUG_SCALAR(Value) __CUG_CLASS (Value, kind_scalar, __CUG_INTEGER (Value))
#define __CUG_FAMILY(Value, prefix, type) \
  __CUG_CLASS (Value, kind_scalar, type) \
  __CUG_CLASS (prefix##1, kind_vector, type) __CUG_CLASS (prefix##2, kind_vector, type) \
  __CUG_CLASS (prefix##3, kind_vector, type) __CUG_CLASS (prefix##4, kind_vector, type)

__CUG_SCALAR (char) __CUG_SCALAR (wchar_t) __CUG_SCALAR (char16_t) __CUG_SCALAR (char32_t)
#ifdef __cpp_char8_t
__CUG_SCALAR (char8_t)
#endif
__CUG_FAMILY (int8_t, char, __CUG_INTEGER (int8_t))
__CUG_FAMILY (uint8_t, uchar, __CUG_INTEGER (uint8_t))
__CUG_FAMILY (int16_t, short, __CUG_INTEGER (int16_t))
__CUG_FAMILY (uint16_t, ushort, __CUG_INTEGER (uint16_t))
__CUG_FAMILY (int32_t, int, __CUG_INTEGER (int32_t))
__CUG_FAMILY (uint32_t, uint, __CUG_INTEGER (uint32_t))
__CUG_FAMILY (long, long, __CUG_INTEGER (int64_t))
__CUG_FAMILY (unsigned long, ulong, __CUG_INTEGER (uint64_t))
__CUG_FAMILY (long long, longlong, __CUG_INTEGER (int64_t))
__CUG_FAMILY (unsigned long long, ulonglong, __CUG_INTEGER (uint64_t))
__CUG_FAMILY (float, float, type_float32)
__CUG_FAMILY (double, double, type_float64)
__CUG_CLASS (bool, kind_scalar, type_bool)
__CUG_CLASS (dim3, kind_vector, __CUG_INTEGER (uint32_t))
__CUG_CLASS (__half, kind_scalar, type_float16)
__CUG_CLASS (__half2, kind_vector, type_float16)
__CUG_CLASS (__nv_bfloat16, kind_scalar, type_bfloat16)
__CUG_CLASS (__nv_bfloat162, kind_vector, type_bfloat16)

/* A type without its qualifiers and its array bounds. */
template <class Value> struct Bare : Constant<0> { typedef Value type; };
template <class Value> struct Bare<const Value> : Constant<1ull << at_const> { typedef Value type; };
template <class Value> struct Bare<volatile Value> : Bare<Value> {};
template <class Value> struct Bare<const volatile Value> : Bare<const Value> {};
template <class Value> struct Element : Bare<Value> {};
template <class Value, size_t count> struct Element<Value[count]> : Element<Value> {};

template <size_t size> struct Log2 : Constant<1 + Log2<size / 2>::value> {};
template <> struct Log2<1> : Constant<0> {};

template <class Value>
struct Layout : Constant<Classify<Value>::value | Log2<alignof (Value)>::value << at_alignment> {};

/* Nothing is known of void, of a function and of an incomplete type. */
template <class Value, class = char> struct Target : Constant<0> {};
template <class Value> struct Target<Value, decltype (char (sizeof (Value)))>
  : Constant<(Layout<Value>::value & ~(15ull << at_kind)) |
             (Layout<Value>::value >> at_kind & 15) << at_target_kind> {};
template <> struct Target<void, char> : Constant<0> {};
template <class Result, class... Values> struct Target<Result (Values...), char> : Constant<0> {};

template <class Value> struct Describe : Constant<Layout<Value>::value | sizeof (Value)> {};
template <class Value> struct Describe<Value *>
  : Constant<Word (kind_pointer) << at_kind | sizeof (void *) | Element<Value>::value |
             Target<typename Element<Value>::type>::value> {};
template <class Value> struct Describe<Value &> : Describe<Value *> {};

/* A list ends with 0, so that it is never empty. */
template <Word... words> struct Words { Word values[sizeof... (words)] = { words... }; };

/* Of a kernel's address: its parameters. Of a variable's: one word that tells what it is. */
template <class Address> struct Signature;
template <class Value> struct Signature<Value *> { typedef Words<Describe<Value *>::value, 0> type; };
template <class... Values> struct Signature<void (*) (Values...)>
{ typedef Words<Describe<Values>::value..., 0> type; };
#ifdef __cpp_noexcept_function_type
template <class... Values> struct Signature<void (*) (Values...) noexcept> : Signature<void (*) (Values...)> {};
#endif
}
/* clang-format on */
