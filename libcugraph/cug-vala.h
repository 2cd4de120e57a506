/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib-object.h>

/* For the C that valac writes, and no part of the C API.
 *
 * Vala reaches a property through two C accessors, or else through g_object_get() and
 * g_object_set(), and then its getter cannot lend. A node's setters take a GError, so they are no
 * accessors. These stand in for them where the getter lends an object. */

#define CUG_VALA_SET_A(self, value) g_object_set (self, "a", value, NULL)
#define CUG_VALA_SET_B(self, value) g_object_set (self, "b", value, NULL)
#define CUG_VALA_SET_C(self, value) g_object_set (self, "c", value, NULL)
#define CUG_VALA_SET_DESTINATION(self, value) g_object_set (self, "destination", value, NULL)
#define CUG_VALA_SET_DESTINATION_VIEW(self, value)                                                 \
  g_object_set (self, "destination-view", value, NULL)
#define CUG_VALA_SET_EVENT(self, value) g_object_set (self, "event", value, NULL)
#define CUG_VALA_SET_SOURCE(self, value) g_object_set (self, "source", value, NULL)
#define CUG_VALA_SET_SOURCE_VIEW(self, value) g_object_set (self, "source-view", value, NULL)
