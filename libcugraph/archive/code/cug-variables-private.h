/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device-private.h"

/* A variable that a kernel or the host can change. */
typedef struct
{
  guint program;
  char *name; /* by which cug_code_get_variable() finds it, on any device */
  guint64 address;
  guint64 size;
  GArray *linked_words; /* of guint64, ascending: where the loader puts an address into it */
} CugVariable;

/* An array of CugVariable that clears its elements. */
GArray *cug_variables_new (void);

/* Adds the variables of @module, which was loaded from @image, for the file's @program. @known
 * has the compiler's list if the program is ours, and is NULL otherwise. The context is current. */
gboolean cug_variables_add_module (GArray *self,
                                   guint program,
                                   CugDevice *device,
                                   CUmodule module,
                                   GBytes *image,
                                   GPtrArray *known,
                                   GError **error);

/* Finds the variable that another compiler of the same source called @symbol. @found is NULL if this
 * compiler has left it out, as it may a constant or a variable that is not used. */
gboolean cug_variables_match (const GArray *self,
                              const char *symbol,
                              guint64 size,
                              const CugVariable **found,
                              GError **error);
