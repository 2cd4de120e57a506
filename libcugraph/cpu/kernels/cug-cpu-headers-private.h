/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/kernels/cug-cpu-toolchain-private.h"
#include "driver/signature/cug-attempt-private.h"

/* Writes the CPU device's headers into the toolchain's folder, and stand-ins for those of the
 * toolkit that @files name. */
gboolean
cug_cpu_headers_write (CugCpuToolchain *toolchain, const CugUserFiles *files, GError **error);
