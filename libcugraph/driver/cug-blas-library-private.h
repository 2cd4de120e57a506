/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-driver-private.h"

/* C = alpha · op(A) · op(B) + beta · C on column-major matrices; C is @m by @n. Neither is 0, though
 * @k may be. C is not read when @beta is 0. Half types accumulate in float. */
typedef struct
{
  CugDataType data_type;
  gboolean transpose_a, transpose_b;
  int m, n, k;
  int lda, ldb, ldc;
  double alpha, beta;
  guint64 a, b, c;
  gsize scratch_size;
} CugGemm;

/* Called with the device's context current, and for one handle by one thread at a time. */
typedef struct
{
  /* For a compute capability times ten; 0 if none is needed. */
  gsize (*get_scratch_size) (guint compute_capability);

  /* Which library was found: its name, version and path. */
  char *(*describe) (GError **error);
  gpointer (*open) (GError **error);
  void (*close) (gpointer handle);
  gboolean (*supports) (CugDataType data_type);

  /* @stream may be capturing. */
  gboolean (*gemm) (
      gpointer handle, CUstream stream, const CugGemm *gemm, guint64 scratch, GError **error);
} CugBlasLibrary;

extern const CugBlasLibrary cug_cublas_library;
