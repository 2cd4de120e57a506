/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-backend-private.h"

/* An image of the CPU device is an ELF file behind a header that tells its size and its checksum:
 * the driver is given no size, and the dynamic loader trusts every byte. */

GBytes *cug_cpu_image_new (GBytes *elf, gboolean is_relocatable);

/* The ELF file inside @image, if that is whole. */
GBytes *cug_cpu_image_open (GBytes *image, gboolean *is_relocatable, GError **error);

/* The size that the image at @data claims, or 0 if it is something else. */
gsize cug_cpu_image_measure (const void *data);
