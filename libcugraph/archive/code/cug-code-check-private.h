/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-container-private.h"
#include "cug-types.h"

/* What can be told from the record of a file's code alone. */

/* Checks all of @record that can be checked without loading or compiling anything, and that @device
 * can run it, unless @device is NULL. */
gboolean
cug_code_check (GVariant *record, const CugContainer *container, CugDevice *device, GError **error);

/* Describes a checked record, as a floating "aa{sv}" with an entry for each program. */
GVariant *cug_code_describe (GVariant *record);
