/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-compiler-private.h"

/* All that a compilation depends on. What is known ahead makes the key of its cache entry; the files
 * that it included are known only afterwards, so their state is kept in the entry. */

#define CUG_CACHE_KEY_LENGTH 64
#define CUG_CACHE_INPUTS_TYPE "(sa(ss))"

/* Hexadecimal digits. @identity is the compiler's. */
char *cug_cache_inputs_make_key (const CugCompileRequest *request, const char *identity);

/* The text of each of @includes, as GBytes. NULL if one cannot be read, or has changed since the
 * real time @started, since the compiler may then have seen either version. */
GPtrArray *cug_cache_inputs_read_texts (GPtrArray *includes, gint64 started);

/* The state of the files that @binary included, or NULL if that is not the state of its texts. */
GVariant *
cug_cache_inputs_record (const CugCompileRequest *request, const CugBinary *binary, gint64 started);

/* The text of each of @includes if compiling now would read the same as it did then, or NULL. */
GPtrArray *cug_cache_inputs_read_if_current (GVariant *inputs,
                                             const CugCompileRequest *request,
                                             GPtrArray *includes);
