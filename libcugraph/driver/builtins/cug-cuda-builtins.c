/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-builtins-private.h"

/* memory.ptx spells these out. */
G_STATIC_ASSERT (offsetof (CugStridedCopy, value) == 0);
G_STATIC_ASSERT (offsetof (CugStridedCopy, destination) == 64);
G_STATIC_ASSERT (offsetof (CugStridedCopy, source) == 72);
G_STATIC_ASSERT (offsetof (CugStridedCopy, count) == 80);
G_STATIC_ASSERT (offsetof (CugStridedCopy, unit) == 88);
G_STATIC_ASSERT (offsetof (CugStridedCopy, n_dimensions) == 92);
G_STATIC_ASSERT (offsetof (CugStridedCopy, shape) == 96);
G_STATIC_ASSERT (offsetof (CugStridedCopy, destination_strides) == 168);
G_STATIC_ASSERT (offsetof (CugStridedCopy, source_strides) == 240);
G_STATIC_ASSERT (sizeof (CugStridedCopy) == 320);

static const char memory_image[] = {
#include "memory.ptx.inc"
};

static const char condition_image[] = {
#include "condition.ptx.inc"
};

const CugBuiltinKernel cug_cuda_builtins[CUG_N_BUILTINS] = {
  [CUG_BUILTIN_FILL_VECTORS] = { .image = memory_image, .name = "cug_fill_vectors" },
  [CUG_BUILTIN_COPY_STRIDED] = { .image = memory_image, .name = "cug_copy_strided" },
  [CUG_BUILTIN_SET_CONDITION] = { .image = condition_image, .name = "cug_set_condition" },
};
