/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#if !defined(CUG_INSIDE) && !defined(CUG_COMPILATION)
#error "Only <cugraph-glib.h> can be included directly."
#endif

#include <glib.h>

#define CUG_AVAILABLE_IN_1_0 __attribute__ ((visibility ("default"))) extern
#define CUG_AVAILABLE_IN_1_1 CUG_AVAILABLE_IN_1_0

/* Declares a type that only the library derives from, so that its structs stay private. */
#define CUG_DECLARE_INTERNAL_TYPE(Name, name, NAME)                                                \
  GType name##_get_type (void);                                                                    \
  typedef struct _##Name##Class Name##Class;                                                       \
  G_DEFINE_AUTOPTR_CLEANUP_FUNC (Name, g_object_unref)                                             \
  G_GNUC_UNUSED static inline Name *CUG_##NAME (gpointer object)                                   \
  {                                                                                                \
    return G_TYPE_CHECK_INSTANCE_CAST (object, name##_get_type (), Name);                          \
  }                                                                                                \
  G_GNUC_UNUSED static inline gboolean CUG_IS_##NAME (gpointer object)                             \
  {                                                                                                \
    return G_TYPE_CHECK_INSTANCE_TYPE (object, name##_get_type ());                                \
  }
