/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/nodes/cug-node-private.h"
#include "graph/nodes/cug-nodes.h"
#include "kernel/cug-blas-private.h"
#include "memory/cug-strided-view-private.h"

#include <math.h>

/**
 * CugGemmNode:
 *
 * A node that computes c = alpha · a · b + beta · c, however many kernels that takes.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugGemmNode, cug_gemm_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_gemm_class, cug_gemm_node)

/* What is NULL stays as it is. */
typedef struct
{
  CugStridedView *views[CUG_GEMM_C + 1];
  const double *alpha;
  const double *beta;
} GemmChange;

static gboolean
gemm_node_change (CugGemmNode *self, const GemmChange *change, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  g_autoptr (CugOperation) copy = NULL;
  const CugOperation *old;

  old = cug_node_enter_to_change (&visit, self, CUG_TYPE_GEMM_NODE, error);
  if (old == NULL)
    return FALSE;

  copy = cug_operation_copy (old, error);
  if (copy == NULL)
    return FALSE;

  for (guint i = 0; i < G_N_ELEMENTS (change->views); i++)
    {
      CugOperand operand;

      if (change->views[i] == NULL)
        continue;
      if (!cug_strided_view_to_operand (change->views[i], old->operands[i].access, &operand, error))
        return FALSE;
      if (!cug_operation_set_operand (copy, i, &operand, error))
        return FALSE;
    }

  if (change->alpha != NULL)
    ((CugGemmOperation *) copy)->alpha = *change->alpha;
  if (change->beta != NULL)
    ((CugGemmOperation *) copy)->beta = *change->beta;

  return cug_node_replace (&visit, copy, error);
}

static gboolean
gemm_node_write_a (CugGemmNode *self, CugStridedView *a, GError **error)
{
  return gemm_node_change (self, &(GemmChange){ .views[CUG_GEMM_A] = a }, error);
}

static gboolean
gemm_node_write_b (CugGemmNode *self, CugStridedView *b, GError **error)
{
  return gemm_node_change (self, &(GemmChange){ .views[CUG_GEMM_B] = b }, error);
}

static gboolean
gemm_node_write_c (CugGemmNode *self, CugStridedView *c, GError **error)
{
  return gemm_node_change (self, &(GemmChange){ .views[CUG_GEMM_C] = c }, error);
}

static gboolean
gemm_node_write_alpha (CugGemmNode *self, double alpha, GError **error)
{
  return gemm_node_change (self, &(GemmChange){ .alpha = &alpha }, error);
}

static gboolean
gemm_node_write_beta (CugGemmNode *self, double beta, GError **error)
{
  return gemm_node_change (self, &(GemmChange){ .beta = &beta }, error);
}

static void
cug_gemm_node_class_init (CugGemmNodeClass *klass)
{

  /**
   * CugGemmNode:a:
   *
   * The left factor.
   *
   * From 1.1 on, writing it is [method@GemmNode.update] of this alone, with a warning in place of
   * an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_object ("a", NULL, NULL, CUG_TYPE_STRIDED_VIEW, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_gemm_node_get_a), G_CALLBACK (gemm_node_write_a));

  /**
   * CugGemmNode:b:
   *
   * The right factor.
   *
   * From 1.1 on, writing it is [method@GemmNode.update] of this alone, with a warning in place of
   * an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_object ("b", NULL, NULL, CUG_TYPE_STRIDED_VIEW, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_gemm_node_get_b), G_CALLBACK (gemm_node_write_b));

  /**
   * CugGemmNode:c:
   *
   * The result.
   *
   * From 1.1 on, writing it is [method@GemmNode.update] of this alone, with a warning in place of
   * an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_object ("c", NULL, NULL, CUG_TYPE_STRIDED_VIEW, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_gemm_node_get_c), G_CALLBACK (gemm_node_write_c));

  /**
   * CugGemmNode:alpha:
   *
   * The factor of the product.
   *
   * From 1.1 on, writing it is [method@GemmNode.update] of this alone, with a warning in place of
   * an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_double ("alpha", NULL, NULL, -INFINITY, INFINITY, 0, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_gemm_node_get_alpha), G_CALLBACK (gemm_node_write_alpha));

  /**
   * CugGemmNode:beta:
   *
   * The factor of what the result held.
   *
   * From 1.1 on, writing it is [method@GemmNode.update] of this alone, with a warning in place of
   * an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_double ("beta", NULL, NULL, -INFINITY, INFINITY, 0, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_gemm_node_get_beta), G_CALLBACK (gemm_node_write_beta));
}

/**
 * cug_gemm_node_get_a:
 * @self: a node
 *
 * Gets the left factor.
 *
 * Returns: (transfer none) (nullable): the matrix
 *
 * Since: 1.0
 */
CugStridedView *
cug_gemm_node_get_a (CugGemmNode *self)
{
  return cug_node_get_view (self, CUG_TYPE_GEMM_NODE, CUG_GEMM_A);
}

/**
 * cug_gemm_node_get_b:
 * @self: a node
 *
 * Gets the right factor.
 *
 * Returns: (transfer none) (nullable): the matrix
 *
 * Since: 1.0
 */
CugStridedView *
cug_gemm_node_get_b (CugGemmNode *self)
{
  return cug_node_get_view (self, CUG_TYPE_GEMM_NODE, CUG_GEMM_B);
}

/**
 * cug_gemm_node_get_c:
 * @self: a node
 *
 * Gets the result.
 *
 * Returns: (transfer none) (nullable): the matrix
 *
 * Since: 1.0
 */
CugStridedView *
cug_gemm_node_get_c (CugGemmNode *self)
{
  return cug_node_get_view (self, CUG_TYPE_GEMM_NODE, CUG_GEMM_C);
}

/**
 * cug_gemm_node_get_alpha:
 * @self: a node
 *
 * Gets the factor of the product.
 *
 * Returns: the factor
 *
 * Since: 1.0
 */
double
cug_gemm_node_get_alpha (CugGemmNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugGemmOperation *gemm = cug_node_enter (&visit, self, CUG_TYPE_GEMM_NODE, NULL);

  return gemm != NULL ? gemm->alpha : 0;
}

/**
 * cug_gemm_node_get_beta:
 * @self: a node
 *
 * Gets the factor of what the result held.
 *
 * Returns: the factor
 *
 * Since: 1.0
 */
double
cug_gemm_node_get_beta (CugGemmNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugGemmOperation *gemm = cug_node_enter (&visit, self, CUG_TYPE_GEMM_NODE, NULL);

  return gemm != NULL ? gemm->beta : 0;
}

/**
 * cug_gemm_node_update:
 * @self: a node
 * @a: (nullable): another left factor, or %NULL to keep it
 * @b: (nullable): another right factor, or %NULL to keep it
 * @c: (nullable): another result, or %NULL to keep it
 * @alpha: the factor of the product
 * @beta: the factor of what @c held
 * @error: return location for an error
 *
 * Changes the product. In an executable it needs a rebuild if cuBLAS then takes another number of
 * kernels.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_gemm_node_update (CugGemmNode *self,
                      CugStridedView *a,
                      CugStridedView *b,
                      CugStridedView *c,
                      double alpha,
                      double beta,
                      GError **error)
{
  g_return_val_if_fail (a == NULL || CUG_IS_STRIDED_VIEW (a), FALSE);
  g_return_val_if_fail (b == NULL || CUG_IS_STRIDED_VIEW (b), FALSE);
  g_return_val_if_fail (c == NULL || CUG_IS_STRIDED_VIEW (c), FALSE);

  return gemm_node_change (
      self,
      &(GemmChange){ .views = { [CUG_GEMM_A] = a, [CUG_GEMM_B] = b, [CUG_GEMM_C] = c },
                     .alpha = &alpha,
                     .beta = &beta },
      error);
}
