/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "test-backend.h"

/* Kernel source as code rather than as a string. It ends up on one line, so directives go apart. */
#define SOURCE(...) #__VA_ARGS__ "\n"
#define LIST(...) ((char *[]){ __VA_ARGS__, NULL })

/* A request in which all that is left out has a default. */
typedef struct
{
  const char *source;
  gsize size; /* if the source holds a NUL */
  const char *name;
  const char *directory;
  int architecture;
  CugProgramOptions options;
  gboolean wants_ptx;
} TestRequest;

CugBinary *test_try_compile (const CugCompiler *compiler, TestRequest request, GError **error);
CugBinary *test_compile (const CugCompiler *compiler, TestRequest request);

/* Asserts a COMPILE error in valid UTF-8 that matches a glob @pattern. */
void test_assert_refused (const CugCompiler *compiler, TestRequest request, const char *pattern);
void test_assert_matches (const char *text, const char *pattern);

const CugSymbol *test_find_symbol (GPtrArray *symbols, const char *name);

/* Skips the test if @compiler is not installed, unless the device under test needs it. */
gboolean test_require_compiler (const CugCompiler *compiler);

/* Adds /cpu/@name and /nvrtc/@name, each of which is given its compiler. */
void test_add_for_compilers (const char *name, void (*test) (const CugCompiler *compiler));
