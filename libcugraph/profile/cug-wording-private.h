/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-operation-private.h"

/* A few words on what the operation does. */
char *cug_name_work (const CugOperation *operation);

/* Leaves out of a long C++ name what says least: namespaces, lambdas, and then template arguments from
 * the innermost on. */
char *cug_shorten_name (const char *name);

/* Leaves out the middle of a user's text that is too long for a box. */
char *cug_shorten_text (const char *text);

/* Makes spaces of line breaks and terminal escapes, and returns @text. */
char *cug_blank_controls (char *text);
