/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An option that says PORT=VALUE. */

#pragma once

#include "array.h"

typedef struct
{
  const char *option; /* such as "--input" */
  const char *text;   /* all of PORT=VALUE */
  const char *value;  /* the end of the text */
  CugPort *port;      /* the executable's */
  Array array;        /* empty, until its user loads the file that the value names */
} Assignment;

/* Checks what can be checked before a file is loaded. Here and below, @texts may be NULL. */
gboolean assignments_check_syntax (const char *option, char **texts, GError **error);

/* Returns an array of Assignment, which borrow @texts. */
GArray *
assignments_resolve (const char *option, char **texts, CugGraphExec *executable, GError **error);

gboolean assignment_is_for_memory (const Assignment *self);

/* Puts the option before the error's message. */
void assignment_blame (const Assignment *self, GError **error);
