/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-binary-private.h"
#include "driver/nvrtc/cug-ptx-private.h"

/* What can be shown of @kernel, with all that it calls. */
CugKernelTraits cug_ptx_get_traits (const CugPtx *self, const char *kernel);

gboolean cug_ptx_is_texture_instruction (const CugPtxStatement *instruction);

/* Whether a function that the driver supplies does nothing but print. */
gboolean cug_ptx_only_prints (const CugPtxFunction *function);

/* Whether any instruction or initial value names @variable. */
gboolean cug_ptx_uses_variable (const CugPtx *self, const char *variable);

/* FALSE only if the address of @variable can be followed everywhere, and leads to loads alone. */
gboolean cug_ptx_may_write_variable (const CugPtx *self, const char *variable);
