/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-structure-private.h"

#include "kernel/cug-condition.h"
#include "memory/cug-buffer-private.h"

static gboolean
check_conditional (const CugOperation *self, CugContext *context, GError **error)
{
  const CugOperand *value = &self->operands[CUG_CONDITION_VALUE];

  if (value->address % sizeof (guint32) != 0)
    return cug_fail (error, INVALID_ARGUMENT, "A condition's offset must be a multiple of 4");

  return cug_operand_check_reach (value, context, CUG_REACH_KERNEL, "The condition", error);
}

static void
print_conditional (const CugOperation *self, GString *text)
{
  if (!cug_conditional_reads_memory (self))
    {
      g_string_append_printf (
          text, "on a handle that starts as %u",
          cug_condition_get_default_value (cug_conditional_get_condition (self)));
      return;
    }

  g_string_append (text, "on a value in ");
  cug_operand_print_memory (&self->operands[CUG_CONDITION_VALUE], text);
}

static void
describe_empty (const CugOperation *self, CugContext *context, CugDescription *description)
{
  description->node.type = CU_GRAPH_NODE_TYPE_EMPTY;
}

const CugOperationClass cug_empty_class = {
  .name = "empty",
  .flags = CUG_OPERATION_DEVICE_WORK,
  .describe = describe_empty,
};

/* A child allows only what all of its nodes allow. */
const CugOperationClass cug_child_class = {
  .name = "child graph",
  .flags = CUG_OPERATION_DEVICE_WORK,
};

#define DEFINE_CONDITIONAL(variable, nickname, driver_type)                                        \
  const CugConditionalClass variable = {                                                           \
    .operation.name = (nickname),                                                                  \
    .operation.flags = CUG_OPERATION_DEVICE_WORK & ~CUG_OPERATION_REORDERABLE,                     \
    .operation.colour = "#fbeec1",                                                                 \
    .operation.check = check_conditional,                                                          \
    .operation.print = print_conditional,                                                          \
    .type = (driver_type),                                                                         \
  }

DEFINE_CONDITIONAL (cug_if_class, "if", CU_GRAPH_COND_TYPE_IF);
DEFINE_CONDITIONAL (cug_while_class, "while", CU_GRAPH_COND_TYPE_WHILE);
DEFINE_CONDITIONAL (cug_switch_class, "switch", CU_GRAPH_COND_TYPE_SWITCH);

gboolean
cug_operation_is_conditional (const CugOperation *operation)
{
  return operation->klass->check == check_conditional;
}

gboolean
cug_structure_init (CugStructure *self,
                    const CugOperationClass *klass,
                    CugCondition *condition,
                    GError **error)
{
  CugBuffer *buffer = condition != NULL ? cug_condition_get_buffer (condition) : NULL;

  *self = (CugStructure){ .operands[CUG_CONDITION_OBJECT].object = condition };
  CUG_OPERATION_INIT (self, klass);
  if (condition == NULL)
    {
      self->operation.n_operands = 0;
      self->operation.size = sizeof self->operation;
    }

  if (buffer == NULL)
    return TRUE;

  return cug_buffer_to_operand (buffer, CUG_ACCESS_READ, &self->operands[CUG_CONDITION_VALUE],
                                error);
}

const CugOperation *
cug_structure_get_empty (void)
{
  static const CugOperation empty = { .klass = &cug_empty_class, .size = sizeof empty };

  return &empty;
}

char *
cug_structure_name_body (const CugOperation *operation, guint index)
{
  if (!cug_operation_is_conditional (operation))
    return g_strdup ("child");

  switch (cug_conditional_get_type (operation))
    {
    case CU_GRAPH_COND_TYPE_IF:
      return g_strdup (index == 0 ? "then" : "else");
    case CU_GRAPH_COND_TYPE_WHILE:
      return g_strdup ("loop");
    default:
      return g_strdup_printf ("case %u", index);
    }
}
