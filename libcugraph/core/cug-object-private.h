/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-error-private.h"

/* What the library's classes share: properties without a switch, and construction on first use. */

/* Installs a read-only property whose value comes from @getter. */
void cug_class_add_getter (gpointer klass, const char *name, GType type, GCallback getter);

/* Installs a read-only property whose @getter returns a new reference or copy. */
void cug_class_add_owning_getter (gpointer klass, const char *name, GType type, GCallback getter);

#define CUG_ACCESSOR_FLAGS (G_PARAM_READWRITE | G_PARAM_EXPLICIT_NOTIFY | G_PARAM_STATIC_STRINGS)

/* Installs a writable property. @setter is `void (*) (gpointer self, T value)`, and notifies if the
 * value changes. */
void
cug_class_add_accessors (gpointer klass, GParamSpec *pspec, GCallback getter, GCallback setter);

/* Installs a writable property whose @setter can refuse a value, and so is
 * `gboolean (*) (gpointer self, T value, GError **error)`. A refused write logs a warning. NULL for an
 * object or a boxed value is refused without a call. */
void cug_class_add_fallible_accessors (gpointer klass,
                                       GParamSpec *pspec,
                                       GCallback getter,
                                       GCallback setter);

/* As cug_class_add_fallible_accessors(), for a @getter that returns a new reference or copy. */
void cug_class_add_owning_fallible_accessors (gpointer klass,
                                              GParamSpec *pspec,
                                              GCallback getter,
                                              GCallback setter);

#define CUG_FIELD_FLAGS (G_PARAM_READWRITE | G_PARAM_CONSTRUCT_ONLY | G_PARAM_STATIC_STRINGS)

/* Installs a construct-only property that is stored at @offset in the instance. The class's
 * finalizer frees a string or an object. */
void cug_class_add_field (gpointer klass, GParamSpec *pspec, gssize offset);

/* Installs the `device` property as a field. */
void cug_class_add_device (gpointer klass, gssize offset);

/* Whether anything is connected to its `notify` signal. */
gboolean cug_object_has_listeners (gpointer object);

/* The outcome of an object's set-up, which runs in g_initable_init() or else at first use. */
typedef struct
{
  gsize state;
  GError *error;
} CugSetup;

typedef gboolean (*CugSetupFunc) (gpointer object, GError **error);

#define CUG_SETUP_SUCCEEDED 1

gboolean cug_setup_run (CugSetup *self, CugSetupFunc func, gpointer object, GError **error);
void cug_setup_clear (CugSetup *self);

static inline gboolean
cug_setup_has_succeeded (CugSetup *self)
{
  return g_atomic_pointer_get (&self->state) == CUG_SETUP_SUCCEEDED;
}

static inline gboolean
cug_setup_ensure (CugSetup *self, CugSetupFunc func, gpointer object, GError **error)
{
  return G_LIKELY (cug_setup_has_succeeded (self)) || cug_setup_run (self, func, object, error);
}

/* Defines initable_iface_init() for a type with a member `CugSetup setup`. */
#define CUG_DEFINE_INITABLE(Type, func)                                                            \
  static gboolean initable_init (GInitable *initable, GCancellable *cancellable, GError **error)   \
  {                                                                                                \
    return cug_setup_ensure (&((Type *) initable)->setup, func, initable, error);                  \
  }                                                                                                \
  static void initable_iface_init (GInitableIface *iface) { iface->init = initable_init; }

/* A type's name as every language has it: without our prefix. */
const char *cug_type_get_short_name (GType type);

/* The nickname of an enumeration's value. */
const char *cug_enum_get_nick (GType type, int value);

/* Refuses a number that @type does not list; bindings can pass any. */
gboolean cug_enum_check (GType type, int value, GError **error);

/* Fills the optional out arguments of a getter for three dimensions. */
static inline void
cug_unpack_size (const guint size[3], guint *x, guint *y, guint *z)
{
  guint *out[] = { x, y, z };

  for (guint i = 0; i < 3; i++)
    if (out[i] != NULL)
      *out[i] = size[i];
}
