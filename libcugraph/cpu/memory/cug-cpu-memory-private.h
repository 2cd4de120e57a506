/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-context-private.h"

/* Frees the unpooled memory of @context, which is idle. */
void cug_cpu_free_blocks (CUcontext context);
