/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#if !defined(CUG_INSIDE) && !defined(CUG_COMPILATION)
#error "Only <cugraph-glib.h> can be included directly."
#endif

#include <glib.h>

#define CUG_AVAILABLE_IN_1_0 __attribute__ ((visibility ("default"))) extern
