/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_WORKSPACE (cug_workspace_get_type ())

CUG_AVAILABLE_IN_1_1
G_DECLARE_FINAL_TYPE (CugWorkspace, cug_workspace, CUG, WORKSPACE, GObject)

CUG_AVAILABLE_IN_1_1
CugWorkspace *cug_workspace_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_1
CugDevice *cug_workspace_get_device (CugWorkspace *self);
CUG_AVAILABLE_IN_1_1
guint64 cug_workspace_get_size (CugWorkspace *self);
CUG_AVAILABLE_IN_1_1
void cug_workspace_close (CugWorkspace *self);

G_END_DECLS
