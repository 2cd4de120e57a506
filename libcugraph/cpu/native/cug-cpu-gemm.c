/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/native/cug-cpu-gemm-private.h"

/* Makes column @j of C. Either way round, the innermost loop walks A in the order of its memory. */
#define DEFINE_MULTIPLY_COLUMN(name, type)                                                         \
  static void name (const CugGemm *gemm, gsize j)                                                  \
  {                                                                                                \
    typedef type Real;                                                                             \
    const Real *a = cug_address_to_pointer (gemm->a);                                              \
    const Real *b = cug_address_to_pointer (gemm->b);                                              \
    Real *c = (Real *) cug_address_to_pointer (gemm->c) + j * gemm->ldc;                           \
    const Real alpha = (Real) gemm->alpha, beta = (Real) gemm->beta;                               \
    const gsize m = gemm->m, k = gemm->k, lda = gemm->lda, ldb = gemm->ldb;                        \
    const gsize b_start = gemm->transpose_b ? j : j * ldb;                                         \
    const gsize b_step = gemm->transpose_b ? ldb : 1;                                              \
                                                                                                   \
    for (gsize i = 0; i < m; i++)                                                                  \
      c[i] = beta == 0 ? 0 : beta * c[i];                                                          \
    if (alpha == 0 || k == 0)                                                                      \
      return;                                                                                      \
                                                                                                   \
    if (gemm->transpose_a)                                                                         \
      for (gsize i = 0; i < m; i++)                                                                \
        {                                                                                          \
          Real sum = 0;                                                                            \
                                                                                                   \
          for (gsize l = 0; l < k; l++)                                                            \
            sum += a[i * lda + l] * b[b_start + l * b_step];                                       \
          c[i] += alpha * sum;                                                                     \
        }                                                                                          \
    else                                                                                           \
      for (gsize l = 0; l < k; l++)                                                                \
        {                                                                                          \
          const Real factor = alpha * b[b_start + l * b_step];                                     \
                                                                                                   \
          for (gsize i = 0; i < m; i++)                                                            \
            c[i] += factor * a[l * lda + i];                                                       \
        }                                                                                          \
  }

DEFINE_MULTIPLY_COLUMN (multiply_float_column, float)
DEFINE_MULTIPLY_COLUMN (multiply_double_column, double)

void
cug_cpu_run_gemm (void **parameters, CugCpuSetConditional set_conditional)
{
  CugGemm gemm;

  memcpy (&gemm, parameters[0], sizeof gemm);
  for (int j = 0; j < gemm.n; j++)
    if (gemm.data_type == CUG_DATA_TYPE_FLOAT64)
      multiply_double_column (&gemm, j);
    else
      multiply_float_column (&gemm, j);
}
