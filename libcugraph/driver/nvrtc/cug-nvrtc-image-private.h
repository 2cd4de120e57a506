/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-compiler-private.h"

/* The members of cug_nvrtc_compiler that need no NVRTC. */

gboolean cug_nvrtc_check_image (GBytes *image, GError **error);

GBytes *
cug_nvrtc_link (const CugDriver *driver, GBytes *const *images, gsize n_images, GError **error);

/* A checked @image itself if it is a cubin, or the first one in it that is not compressed if it is a
 * fatbin. Otherwise NULL. */
GBytes *cug_nvrtc_dup_plain_cubin (GBytes *image);
