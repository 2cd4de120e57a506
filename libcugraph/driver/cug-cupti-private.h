/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gmodule.h>

/* CUPTI, NVIDIA's interface for tools, which is opened at run time. Each user declares the part that
 * it needs, so that the build needs none of its headers. */

#define CUG_CUPTI_SUCCESS 0

/* Stores the address of CUPTI's function @name in @function. The first call that finds the library
 * opens it for good, and prefers a copy that the process has. Fails with NOT_SUPPORTED. */
gboolean cug_cupti_resolve (const char *name, gpointer *function, GError **error);

/* CUPTI's name for one of its results. */
const char *cug_cupti_describe_result (int result);
