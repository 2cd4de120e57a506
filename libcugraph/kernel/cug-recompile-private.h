/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-compiler-private.h"

/* Compiles @request with the headers as @first read them, whatever has become of the files since.
 * @working_folder is the one that relative paths in flags were meant for. */
CugBinary *cug_recompile (const CugCompiler *compiler,
                          const CugCompileRequest *request,
                          const CugBinary *first,
                          const char *working_folder,
                          GError **error);
