/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-backend-private.h"

/* Programmatic dependent launch, which the flag OVERLAP asks for, needs a second form of a program. In
 * this programmatic form a kernel can start before the one that it depends on has ended. It lets its own
 * dependents start, and then waits for that kernel before it does anything else. */

typedef struct _CugLaunch CugLaunch;

/* The form of the kernel that a programmatic edge can lead to and from, or NULL if it has none. */
CUfunction cug_launch_get_overlapping (const CugLaunch *self);

/* NULL if it has that form. Otherwise it is static text that completes "left alone because". */
const char *cug_launch_explain_no_overlap (const CugLaunch *self);
