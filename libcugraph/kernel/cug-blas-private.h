/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-operation-private.h"
#include "kernel/cug-blas.h"

enum
{
  CUG_GEMM_A,
  CUG_GEMM_B,
  CUG_GEMM_C,
  CUG_GEMM_BLAS
};

/* Its first three operands are views. */
typedef struct
{
  CugOperation operation;
  CugOperand operands[4];
  double alpha;
  double beta;
} CugGemmOperation;

extern const CugOperationClass cug_gemm_class;

gboolean cug_gemm_init (CugGemmOperation *self,
                        CugBlas *blas,
                        CugStridedView *a,
                        CugStridedView *b,
                        CugStridedView *c,
                        double alpha,
                        double beta,
                        GError **error);
