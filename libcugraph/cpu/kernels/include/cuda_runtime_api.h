/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* All of this header that a kernel can use is in the prelude. */

#pragma once
