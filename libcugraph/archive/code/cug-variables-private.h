/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/code/cug-code-private.h"

/* An array of CugVariable that clears its elements. */
GArray *cug_variables_new (void);

/* Adds those of @module, which was loaded from @image, as variables of the file's @program. @known
 * has the compiler's list if the program is ours, and is NULL otherwise. The context is current. */
gboolean cug_variables_add_module (GArray *self,
                                   guint program,
                                   CugDevice *device,
                                   CUmodule module,
                                   GBytes *image,
                                   GPtrArray *known,
                                   GError **error);

/* Finds the variable that another compiler of the same source called @symbol. It is NULL if this
 * one has left it out, as it may a constant or a variable that is not used. */
gboolean cug_variables_match (const GArray *self,
                              const char *symbol,
                              guint64 size,
                              const CugVariable **found,
                              GError **error);
