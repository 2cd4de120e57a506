/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-operation-private.h"

/* The operands of a conditional. */
enum
{
  CUG_CONDITION_VALUE, /* the memory that it is read from, if it has any */
  CUG_CONDITION_OBJECT
};

/* The operation of a node that only orders or contains others. The bodies belong to the vertex. */
typedef struct
{
  CugOperation operation;
  CugOperand operands[2];
} CugStructure;

typedef struct
{
  CugOperationClass operation;
  CUgraphConditionalNodeType type;
} CugConditionalClass;

extern const CugOperationClass cug_empty_class;
extern const CugOperationClass cug_child_class;
extern const CugConditionalClass cug_if_class;
extern const CugConditionalClass cug_while_class;
extern const CugConditionalClass cug_switch_class;

/* @condition is for conditionals alone. */
gboolean cug_structure_init (CugStructure *self,
                             const CugOperationClass *klass,
                             CugCondition *condition,
                             GError **error);

/* An empty operation that is never freed. */
const CugOperation *cug_structure_get_empty (void);

gboolean cug_operation_is_conditional (const CugOperation *operation);

static inline gboolean
cug_operation_is_child (const CugOperation *operation)
{
  return operation->klass == &cug_child_class;
}

static inline CUgraphConditionalNodeType
cug_conditional_get_type (const CugOperation *conditional)
{
  return ((const CugConditionalClass *) conditional->klass)->type;
}

static inline CugCondition *
cug_conditional_get_condition (const CugOperation *conditional)
{
  return conditional->operands[CUG_CONDITION_OBJECT].object;
}

static inline gboolean
cug_conditional_reads_memory (const CugOperation *conditional)
{
  return conditional->operands[CUG_CONDITION_VALUE].lifetime != NULL;
}

/* As in "else" or "case 2". */
char *cug_structure_name_body (const CugOperation *operation, guint index);
