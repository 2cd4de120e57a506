/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_PORT (cug_port_get_type ())

CUG_AVAILABLE_IN_1_1
G_DECLARE_FINAL_TYPE (CugPort, cug_port, CUG, PORT, GObject)

CUG_AVAILABLE_IN_1_1
const char *cug_port_get_name (CugPort *self);
CUG_AVAILABLE_IN_1_1
CugPortDirection cug_port_get_direction (CugPort *self);
CUG_AVAILABLE_IN_1_1
gboolean cug_port_get_value (CugPort *self, GValue *value, GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_port_set_value (CugPort *self, const GValue *value, GError **error);
CUG_AVAILABLE_IN_1_1
CugBuffer *cug_port_get_buffer (CugPort *self);
CUG_AVAILABLE_IN_1_1
gboolean cug_port_set_buffer (CugPort *self, CugBuffer *buffer, GError **error);
CUG_AVAILABLE_IN_1_1
CugStridedView *cug_port_get_view (CugPort *self);
CUG_AVAILABLE_IN_1_1
double cug_port_get_number (CugPort *self);
CUG_AVAILABLE_IN_1_1
void cug_port_set_number (CugPort *self, double number);

G_END_DECLS
