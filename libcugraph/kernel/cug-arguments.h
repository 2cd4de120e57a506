/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

#ifndef __cplusplus

/**
 * CUG_ARGS:
 * @...: from 1 to 64 values
 *
 * Lists a kernel's arguments on the stack, in C. It stands for two arguments: the array and its
 * length. For a kernel without parameters, pass %NULL and 0.
 *
 * ```c
 * cug_kernel_launch (saxpy, stream, config, CUG_ARGS (2.5f, x, y, n), &error);
 * ```
 *
 * A value is a number, a buffer, a view, a condition, a port, the `GBytes` of a struct, or %NULL.
 * Anything else does not compile. The values borrow what they hold, and are not unset.
 *
 * Since: 1.0
 */
#define CUG_ARGS(...)                                                                              \
  (const GValue[]){ CUG_EXPAND_64_ (CUG_EACH_VALUE_ (__VA_ARGS__)) },                              \
      (sizeof ((const GValue[]){ CUG_EXPAND_64_ (CUG_EACH_VALUE_ (__VA_ARGS__)) }) /               \
       sizeof (GValue))

/**
 * CUG_ARG:
 * @value: any value that [func@ARGS] takes
 *
 * Points to one `GValue` on the stack, in C.
 *
 * ```c
 * cug_kernel_node_set_argument (node, 0, CUG_ARG (3), &error);
 * ```
 *
 * Since: 1.0
 */
#define CUG_ARG(value) ((const GValue[]){ CUG_VALUE_ (value) })

/**
 * CUG_NAMES:
 * @...: one or more strings
 *
 * Lists the names of ports on the stack, in C.
 *
 * ```c
 * cug_graph_exec_launch_with (run, stream, CUG_NAMES ("x", "gain"), CUG_ARGS (frame, 0.5), &error);
 * ```
 *
 * Since: 1.1
 */
#define CUG_NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

#ifndef __GI_SCANNER__
/* clang-format off */
#define CUG_VALUE_(value) _Generic ((value),                                                        \
    _Bool: cug_boolean_value_, char: cug_int8_value_, signed char: cug_int8_value_,                \
    unsigned char: cug_uint8_value_, short: cug_int_value_, unsigned short: cug_int_value_,        \
    int: cug_int_value_, unsigned: cug_uint_value_,                                                \
    long: cug_int64_value_, long long: cug_int64_value_,                                           \
    unsigned long: cug_uint64_value_, unsigned long long: cug_uint64_value_,                       \
    float: cug_float_value_, double: cug_double_value_,                                            \
    CugBuffer *: cug_object_value_, CugStridedView *: cug_object_value_,                           \
    CugCondition *: cug_object_value_, CugPort *: cug_object_value_,                               \
    GBytes *: cug_bytes_value_, void *: cug_pointer_value_)                                        \
  (value)

#define CUG_EACH_VALUE_(first, ...) \
  CUG_VALUE_ (first), __VA_OPT__ (CUG_EACH_VALUE_AGAIN_ CUG_PARENTHESES_ (__VA_ARGS__))
#define CUG_EACH_VALUE_AGAIN_() CUG_EACH_VALUE_
#define CUG_PARENTHESES_ ()
#define CUG_EXPAND_64_(...) CUG_EXPAND_16_ (CUG_EXPAND_16_ (CUG_EXPAND_16_ (CUG_EXPAND_16_ (__VA_ARGS__))))
#define CUG_EXPAND_16_(...) CUG_EXPAND_4_ (CUG_EXPAND_4_ (CUG_EXPAND_4_ (CUG_EXPAND_4_ (__VA_ARGS__))))
#define CUG_EXPAND_4_(...) CUG_EXPAND_1_ (CUG_EXPAND_1_ (CUG_EXPAND_1_ (CUG_EXPAND_1_ (__VA_ARGS__))))
#define CUG_EXPAND_1_(...) __VA_ARGS__

#define CUG_DEFINE_VALUE_(name, Type, gtype, member)                                               \
  static inline GValue cug_##name##_value_ (Type value)                                            \
  {                                                                                                \
    return (GValue) { .g_type = (gtype), .data[0].member = value };                                \
  }

CUG_DEFINE_VALUE_ (boolean, _Bool, G_TYPE_BOOLEAN, v_int)
CUG_DEFINE_VALUE_ (int8, gint8, G_TYPE_CHAR, v_int)
CUG_DEFINE_VALUE_ (uint8, guint8, G_TYPE_UCHAR, v_uint)
CUG_DEFINE_VALUE_ (int, int, G_TYPE_INT, v_int)
CUG_DEFINE_VALUE_ (uint, guint, G_TYPE_UINT, v_uint)
CUG_DEFINE_VALUE_ (int64, gint64, G_TYPE_INT64, v_int64)
CUG_DEFINE_VALUE_ (uint64, guint64, G_TYPE_UINT64, v_uint64)
CUG_DEFINE_VALUE_ (float, float, G_TYPE_FLOAT, v_float)
CUG_DEFINE_VALUE_ (double, double, G_TYPE_DOUBLE, v_double)
CUG_DEFINE_VALUE_ (object, gpointer, G_TYPE_OBJECT, v_pointer)
CUG_DEFINE_VALUE_ (bytes, GBytes *, G_TYPE_BYTES, v_pointer)
CUG_DEFINE_VALUE_ (pointer, gpointer, G_TYPE_POINTER, v_pointer)
/* clang-format on */
#endif

#endif
