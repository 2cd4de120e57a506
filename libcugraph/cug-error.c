/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-error-private.h"

/**
 * cug_cuda_error_quark:
 *
 * Gets the domain of this library's errors.
 *
 * Returns: the domain
 *
 * Since: 1.0
 */
GQuark
cug_cuda_error_quark (void)
{
  static gsize quark;

  /* G_DEFINE_QUARK() races, harmlessly but in ThreadSanitizer's sight. */
  if (g_once_init_enter (&quark))
    g_once_init_leave (&quark, g_quark_from_static_string ("cug-cuda-error-quark"));

  return (GQuark) quark;
}

void
cug_set_error (GError **error, CugCudaError code, const char *format, ...)
{
  va_list arguments;

  if (error == NULL)
    return;

  va_start (arguments, format);
  g_propagate_error (error, g_error_new_valist (CUG_CUDA_ERROR, code, format, arguments));
  va_end (arguments);
}
