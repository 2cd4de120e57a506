/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-compiler-private.h"

/* The user's files, as far as they can be found without a compiler. */
typedef struct
{
  GPtrArray *includes;   /* see cug_list_includes() */
  GHashTable *spellings; /* likewise */
  GPtrArray *unreported; /* likewise */
  GString *text;         /* the source, those files, the defines and the flags, end to end */
} CugUserFiles;

CugUserFiles *cug_user_files_new (const CugCompileRequest *request);
void cug_user_files_free (CugUserFiles *self);

/* Whether the regular expression @pattern matches anywhere in them. */
gboolean cug_user_files_mention (const CugUserFiles *self, const char *pattern);

/* Whether `#include <name>` finds a file of the user's, and not one of a toolkit. */
gboolean cug_user_files_have_own (const CugUserFiles *self, const char *name);

/* One try at compiling a program. */
typedef struct
{
  const CugCompileRequest *request;
  const CugUserFiles *files;
  const char *preamble; /* the text of CUG_DEFINES_HEADER */
} CugAttempt;

typedef CugBinary *(*CugAttemptFunc) (const CugAttempt *attempt, gpointer data, GError **error);

/* Compiles the source as it stands. If that fails for want of something that nvcc would have done,
 * such as including <math.h> or setting host code aside, this does it and tries again. */
CugBinary *cug_attempt_until_compiled (const CugCompileRequest *request,
                                       const CugUserFiles *files,
                                       CugAttemptFunc compile,
                                       gpointer data,
                                       GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugUserFiles, cug_user_files_free)
