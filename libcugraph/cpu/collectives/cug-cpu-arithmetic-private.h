/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"
#include "driver/cug-nccl-private.h"

gsize cug_cpu_element_get_size (CugNcclType type);
const char *cug_cpu_element_get_name (CugNcclType type);

/* Combines one element from each of @n_ranks addresses. @result may be one of them. */
void cug_cpu_reduce_element (CugNcclType type,
                             CugReduction reduction,
                             const guint8 *const *elements,
                             int n_ranks,
                             guint8 *result);
