/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-compiler-private.h"

/* Lets a compiler read other texts than those that a program's headers have on disk. */
typedef struct
{
  char *folder;              /* stands for the root of the file system */
  CugCompileRequest request; /* has all its paths in that folder */
  CugProgramOptions options;
  char *directory;
} CugMirror;

/* Gives each of the absolute @paths the GBytes at the same place in @texts. Relative paths in flags
 * start at @working_folder, or if that is NULL at the current one. @request outlives the mirror. */
CugMirror *cug_mirror_new (const CugCompileRequest *request,
                           GPtrArray *paths,
                           GPtrArray *texts,
                           const char *working_folder,
                           GError **error);

/* Removes the folder. */
void cug_mirror_free (CugMirror *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugMirror, cug_mirror_free)
