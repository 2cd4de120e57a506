/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A product is stored as what it computes, so that the loading device's own BLAS does it. */

#include "archive/cug-codec-private.h"
#include "kernel/cug-blas-private.h"

#define GEMM_TYPE "(uuudd)"

static GVariant *
encode_gemm (const CugOperation *operation, CugEncoder *encoder, GError **error)
{
  const CugGemmOperation *self = (const CugGemmOperation *) operation;
  guint32 spans[3];

  for (guint i = CUG_GEMM_A; i <= CUG_GEMM_C; i++)
    if (!cug_memory_writer_add (encoder->memory, &self->operands[i], &spans[i], error))
      return NULL;

  return g_variant_new (GEMM_TYPE, spans[0], spans[1], spans[2], self->alpha, self->beta);
}

static CugOperation *
decode_gemm (const CugCodec *codec, GVariant *record, CugDecoder *decoder, GError **error)
{
  g_autoptr (CugBlas) blas = NULL;
  CugStridedView *views[3];
  CugGemmOperation gemm;
  double alpha, beta;
  guint32 spans[3];

  g_variant_get (record, GEMM_TYPE, &spans[0], &spans[1], &spans[2], &alpha, &beta);
  for (guint i = CUG_GEMM_A; i <= CUG_GEMM_C; i++)
    {
      CugOperand operand;

      if (!cug_memory_reader_get (decoder->memory, spans[i], CUG_ACCESS_READ, &operand, error))
        return NULL;

      views[i] = cug_operand_get_view (&operand);
      if (views[i] == NULL)
        return cug_fail_malformed_null (error, "a product's matrix has no type");
    }

  blas = cug_blas_new (decoder->device, error);
  if (blas == NULL ||
      !cug_gemm_init (&gemm, blas, views[0], views[1], views[2], alpha, beta, error))
    return NULL;

  return cug_operation_copy (&gemm.operation, error);
}

CUG_DEFINE_CODEC (
    gemm, .klass = &cug_gemm_class, .type = GEMM_TYPE, .encode = encode_gemm, .decode = decode_gemm)
