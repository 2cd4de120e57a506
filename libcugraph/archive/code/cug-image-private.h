/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device-private.h"
#include "driver/signature/cug-elf-private.h"

/* What a file needs to know of a binary, whichever device it is for. */

/* Where a binary runs. docs/file-format-code.md lists the values. */
typedef struct
{
  const char *architecture;
  const char *machine;
  const char *interface;
} CugTarget;

#define CUG_TARGET_TYPE "(sss)"

typedef enum
{
  CUG_FIT_NONE,
  CUG_FIT_LOOSE, /* the device may take the binary, but one that is compiled now is better */
  CUG_FIT_EXACT,
} CugFit;

/* A floating CUG_TARGET_TYPE for @image, which @device has loaded. */
GVariant *cug_image_write_target (GBytes *image, CugDevice *device);

gboolean cug_target_is_valid (const CugTarget *self);
CugFit cug_target_fit (const CugTarget *self, CugDevice *device);

/* Says that a program with no source cannot run on @device. Returns FALSE. */
gboolean cug_target_fail_elsewhere (const CugTarget *self, CugDevice *device, GError **error);

/* An ELF file with the symbols that @image has on @device. The context is current. */
CugElf *cug_image_open_elf (GBytes *image, CugDevice *device, GError **error);
