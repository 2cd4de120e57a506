/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/cug-cpu-backend-private.h"
#include "cug-error-private.h"

const CugNccl *
cug_cpu_nccl_load (GError **error)
{
  return cug_fail_null (error, NOT_SUPPORTED, "The CPU device has no collectives");
}
