/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-error-private.h"
#include "memory/cug-number-private.h"

/* A stand-in is an object that can be passed to a kernel in the place of its own value, as a port
 * can. Its class is defined in a later folder, and tells this one how to read it. */

typedef struct
{
  GObject *memory; /* referenced: a buffer or a view; NULL for a number */
  CugNumber number;
  guint32 id; /* for its operands; that of a number is its name as a quark */
} CugStandInValue;

typedef gboolean (*CugStandInFunc) (gpointer object, CugStandInValue *value, GError **error);

#define CUG_STAND_IN_KEY g_quark_from_static_string ("cug-stand-in")

static inline void
cug_type_set_stand_in_func (GType type, CugStandInFunc func)
{
  g_type_set_qdata (type, CUG_STAND_IN_KEY, func);
}

/* NULL if @object, which may be NULL, is no stand-in. */
static inline CugStandInFunc
cug_object_get_stand_in_func (gpointer object)
{
  return object != NULL ? g_type_get_qdata (G_OBJECT_TYPE (object), CUG_STAND_IN_KEY) : NULL;
}
