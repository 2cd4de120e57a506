/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "kernel/cug-launch-private.h"

/* The words of a launch's arguments that may be addresses: those in structs, in 64-bit integers and in
 * parameters of unknown type. An extra operand owns the words that point into it, and they move when
 * it does. */

static inline gboolean
cug_parameter_kind_is_plain (CugParameterKind kind)
{
  return kind == CUG_PARAMETER_KIND_SCALAR || kind == CUG_PARAMETER_KIND_VECTOR;
}

static inline gboolean
cug_parameter_has_wide_integers (const CugParameter *parameter)
{
  return parameter->data_type == CUG_DATA_TYPE_INT64 ||
         parameter->data_type == CUG_DATA_TYPE_UINT64;
}

gboolean cug_launch_may_hold_addresses (const CugLaunch *self, guint index);

/* The index of the operand that owns a word of an argument, or 0. */
guint cug_launch_get_owner (const CugLaunch *self, guint index, guint word);

/* The find_word() and moved() of cug_launch_class. */
gboolean cug_launch_find_word (const CugOperation *operation, CugWordFunc func, gpointer data);
void cug_launch_follow_operand (CugOperation *operation, guint index, guint64 old_address);

/* Finds the owners of one argument's words, after it or the extra operands have been set. */
void cug_launch_match_words (CugLaunch *self, guint index);

/* Whether @word can only mean the end of @memory. Other code's allocator puts arrays side by side
 * unseen, so that is never known in its launches. */
gboolean cug_launch_has_end_in (const CugLaunch *self, const CugOperand *memory, guint64 word);

/* Whether an operand owns a word. */
gboolean cug_launch_has_word_of (const CugLaunch *self, guint operand);
