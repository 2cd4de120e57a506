/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/signature/cug-stand-ins-private.h"

/* The C library's headers, which no file of the user's replaces. */
extern const CugStandIn cug_nvrtc_libc_stand_ins[];

/* The other standard headers, which give way to the user's files of the same names. */
extern const CugStandIn cug_nvrtc_standard_stand_ins[];

/* For a toolkit whose <cub/cub.cuh> has host code that NVRTC cannot read. */
extern const CugStandIn cug_nvrtc_cub_stand_ins[];
