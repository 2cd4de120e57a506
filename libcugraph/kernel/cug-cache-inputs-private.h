/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-compiler-private.h"

/* All that a compilation depends on. What is known ahead makes the key of its cache entry; the files
 * that it included are known only afterwards, so their state is kept in the entry. */

#define CUG_CACHE_KEY_LENGTH 64
#define CUG_CACHE_INPUTS_TYPE "(sa(ss))"

/* Hexadecimal digits. @identity is the compiler's. */
char *cug_cache_inputs_make_key (const CugCompileRequest *request, const char *identity);

/* The state of @includes. NULL if one cannot be read, or changed after the real time @started, since
 * the compiler may then have seen either version. */
GVariant *
cug_cache_inputs_record (const CugCompileRequest *request, GPtrArray *includes, gint64 started);

/* Whether compiling now would read the same text as it did then. */
gboolean cug_cache_inputs_are_current (GVariant *inputs,
                                       const CugCompileRequest *request,
                                       GPtrArray *includes);
