/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* Where the host code of a file starts. */
typedef struct
{
  guint line;    /* 0 if the file has none */
  char *excerpt; /* of that line, in UTF-8 */
} CugHostCodeStart;

/* The host code in some files that were written for nvcc, and are compiled together. */
typedef struct
{
  GArray *starts;        /* of CugHostCodeStart, one for each file */
  GPtrArray *remainders; /* of GBytes: each file with spaces in place of its host code */
} CugHostCode;

/* @texts holds GBytes. NULL if none has host code. */
CugHostCode *cug_host_code_find (GPtrArray *texts);
void cug_host_code_free (CugHostCode *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugHostCode, cug_host_code_free)
