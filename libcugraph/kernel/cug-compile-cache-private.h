/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-compiler-private.h"

/* Compiles through the cache on disk. Trouble with the cache only ever costs time. The binary has
 * the texts of its includes. */
CugBinary *
cug_compile_cached (const CugCompiler *compiler, const CugCompileRequest *request, GError **error);
