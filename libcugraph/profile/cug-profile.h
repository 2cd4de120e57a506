/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_PROFILE (cug_profile_get_type ())

CUG_AVAILABLE_IN_1_1
G_DECLARE_FINAL_TYPE (CugProfile, cug_profile, CUG, PROFILE, GObject)

CUG_AVAILABLE_IN_1_1
guint cug_profile_get_launches (CugProfile *self);
CUG_AVAILABLE_IN_1_1
double cug_profile_get_launch_time (CugProfile *self);
CUG_AVAILABLE_IN_1_1
double cug_profile_get_critical_time (CugProfile *self);
CUG_AVAILABLE_IN_1_1
double cug_profile_get_idle_time (CugProfile *self);
CUG_AVAILABLE_IN_1_1
char *cug_profile_to_string (CugProfile *self);
CUG_AVAILABLE_IN_1_1
char *cug_profile_to_dot (CugProfile *self);
CUG_AVAILABLE_IN_1_1
char *cug_profile_to_trace (CugProfile *self);

CUG_AVAILABLE_IN_1_1
CugProfile *
cug_graph_exec_profile (CugGraphExec *self, CugStream *stream, guint launches, GError **error);
CUG_AVAILABLE_IN_1_1
void cug_graph_exec_profile_async (CugGraphExec *self,
                                   CugStream *stream,
                                   guint launches,
                                   GCancellable *cancellable,
                                   GAsyncReadyCallback callback,
                                   gpointer user_data);
CUG_AVAILABLE_IN_1_1
CugProfile *
cug_graph_exec_profile_finish (CugGraphExec *self, GAsyncResult *result, GError **error);

G_END_DECLS
