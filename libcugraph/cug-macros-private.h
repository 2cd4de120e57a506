/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

/* What a GCompareFunc returns for two numbers. Their difference could overflow an int. */
#define CUG_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
