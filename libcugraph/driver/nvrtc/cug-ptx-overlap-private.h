/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/nvrtc/cug-ptx-private.h"

/* The first architecture that has programmatic dependent launch. */
#define CUG_PTX_OVERLAP_ARCHITECTURE 90

/* Makes each kernel let its dependents start, and then wait for the kernel that it depends on
 * before it does anything else. */
char *cug_overlap_rewrite_ptx (const char *ptx);

/* NULL if every load of @kernel stays behind that wait once the PTX is rewritten. Otherwise it is
 * static text that completes "left alone because". */
const char *cug_ptx_explain_no_overlap (const CugPtx *self, const char *kernel);
