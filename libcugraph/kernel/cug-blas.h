/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_BLAS (cug_blas_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugBlas, cug_blas, CUG, BLAS, GObject)

CUG_AVAILABLE_IN_1_0
CugBlas *cug_blas_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_blas_get_device (CugBlas *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_blas_gemm (CugBlas *self,
                        CugStridedView *a,
                        CugStridedView *b,
                        CugStridedView *c,
                        double alpha,
                        double beta,
                        CugStream *stream,
                        GError **error);
CUG_AVAILABLE_IN_1_0
void cug_blas_close (CugBlas *self);

G_END_DECLS
