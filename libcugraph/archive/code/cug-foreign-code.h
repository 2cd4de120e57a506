/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

CUG_AVAILABLE_IN_1_1
gboolean cug_keep_foreign_code (GError **error);

G_END_DECLS
