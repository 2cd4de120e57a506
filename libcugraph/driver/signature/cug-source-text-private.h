/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-compiler-private.h"

/* Header files that are built into the library by embed.py. */
typedef struct
{
  guint count;
  const char *const *names;
  const char *const *texts;
  const char *digest;
} CugHeaders;

extern const CugHeaders cug_nvrtc_headers;
extern const CugHeaders cug_cpu_headers;

#define CUG_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The header that a compiler must supply, with the preamble of its attempt. */
#define CUG_DEFINES_HEADER "cug-defines.cuh"

/* Whether the regular expression @pattern matches anywhere in @text, which need not be UTF-8. */
static inline gboolean
cug_text_matches (const char *pattern, const char *text)
{
  return g_regex_match_simple (pattern, text, G_REGEX_RAW, 0);
}

/* Refuses text that is in UTF-16 or UTF-32, or that has a NUL byte for another reason. */
gboolean cug_source_text_check_encoding (GBytes *source, const char *name, GError **error);

/* Refuses source in such an encoding, and options that could be read as more than they claim to be. */
gboolean cug_source_text_check (const CugCompileRequest *request, GError **error);

char *cug_source_text_format_defines (const CugProgramOptions *options);

/* Appends a file's text in a form that both compilers read alike, and that goes by @name. */
void cug_source_text_append (GString *text, const char *name, const char *source, gsize size);

/* The user's source with its own name and line numbers, after @prelude and the defines. What is
 * appended to it counts as a file of its own. */
GString *cug_source_text_assemble (const CugCompileRequest *request, const char *prelude);

const char *cug_source_text_get_name (const CugCompileRequest *request);

/* The option that selects the language standard. */
char *cug_source_text_format_standard (const CugProgramOptions *options);

/* A compiler's output as valid UTF-8, with no white space at its end. */
char *cug_source_text_clean_log (const char *log, gssize length);

/* The first line of @log that tells of an error, or else its first line. */
char *cug_source_text_find_first_error (const char *log);

/* NULL if @path is no regular file that can be read. */
GBytes *cug_read_header (const char *path);

/* Text that changes when the file at @path is replaced. NULL if there is none. */
char *cug_identify_file (const char *path);
