/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "kernel/cug-cache-inputs-private.h"

/* The content of a file in the compile cache: a binary, and the inputs that it was made from. */
GBytes *cug_cache_entry_encode (const char *key, const CugBinary *binary, GVariant *inputs);

/* NULL if @entry is damaged, is in another format, or belongs to another key. */
CugBinary *cug_cache_entry_decode (const char *key, GBytes *entry, GVariant **inputs);
