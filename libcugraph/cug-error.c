/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-error.h"

/**
 * cug_cuda_error_quark:
 *
 * Gets the domain of this library's errors.
 *
 * Returns: the domain
 */
GQuark
cug_cuda_error_quark (void)
{
  return g_quark_from_static_string ("cug-cuda-error-quark");
}
