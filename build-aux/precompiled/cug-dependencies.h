/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <cuda.h>
#include <cudaTypedefs.h>
#include <gio/gio.h>
