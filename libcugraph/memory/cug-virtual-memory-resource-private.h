/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-virtual-memory-resource.h"

/* Device memory whose address has these low 32 bits. It takes whole pages. */
CugBuffer *
cug_device_allocate_congruent (CugDevice *device, guint32 low_bits, guint64 size, GError **error);
