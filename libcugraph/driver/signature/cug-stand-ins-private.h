/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* Headers that a compiler lacks, and the few lines that stand in for each of them. */
typedef struct
{
  const char *names; /* with spaces between them */
  const char *text;
} CugStandIn;

/* For both compilers: the headers of the toolkit's host libraries. The list ends with NULL names. */
extern const CugStandIn cug_library_stand_ins[];

/* Adds each name of @stand_ins that @headers lacks, with its text. The table frees its keys. */
void cug_stand_ins_add_to (const CugStandIn *stand_ins, GHashTable *headers);
