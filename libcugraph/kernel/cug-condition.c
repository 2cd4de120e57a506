/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-condition.h"

#include "core/cug-object-private.h"
#include "memory/cug-buffer-private.h"

/**
 * CugCondition:
 *
 * What decides an [class@IfNode], a [class@WhileNode] or a [class@SwitchNode] on the device, so
 * that the host need not wait for a result in order to choose the next work.
 *
 * It is either 32 bits in a buffer, which any work can write, or a handle that a kernel sets with
 * `cudaGraphSetConditional`.
 *
 * ```c
 * g_autoptr (CugBuffer) flag = cug_memory_resource_allocate (memory, 4, NULL, &error);
 * g_autoptr (CugCondition) is_set = cug_condition_new_from_buffer (flag, &error);
 * g_autoptr (CugGraph) outer = cug_graph_new (device, &error);
 * CugNode *set = CUG_NODE (cug_graph_add_memset (outer, NULL, 0, flag, 1, 4, &error));
 * g_autoptr (CugGraph) body = cug_graph_new (device, &error);
 *
 * cug_graph_add_kernel (body, NULL, 0, saxpy, config, CUG_ARGS (2.5, x, y), &error);
 * cug_graph_add_if (outer, &set, 1, is_set, body, &error);
 * ```
 *
 * See [Control flow](control-flow.html#conditions).
 *
 * Since: 1.0
 */
struct _CugCondition
{
  GObject parent_instance;
  guint default_value;
  CugBuffer *buffer;
};

G_DEFINE_FINAL_TYPE (CugCondition, cug_condition, G_TYPE_OBJECT)

static void
cug_condition_finalize (GObject *object)
{
  g_clear_object (&CUG_CONDITION (object)->buffer);

  G_OBJECT_CLASS (cug_condition_parent_class)->finalize (object);
}

static void
cug_condition_class_init (CugConditionClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_condition_finalize;

  /**
   * CugCondition:default-value:
   *
   * The value that a handle is reset to.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "default-value", G_TYPE_UINT,
                        G_CALLBACK (cug_condition_get_default_value));

  /**
   * CugCondition:buffer:
   *
   * The memory that holds the value, if any does.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "buffer", CUG_TYPE_BUFFER, G_CALLBACK (cug_condition_get_buffer));
}

static void
cug_condition_init (CugCondition *self)
{
}

/**
 * cug_condition_new:
 * @default_value: its value each time that the graph of its node is entered
 *
 * Makes a condition to pass to a kernel's `cudaGraphConditionalHandle`, for
 * `cudaGraphSetConditional`. One node of a graph may use it.
 *
 * Returns: (transfer full): the condition
 *
 * Since: 1.0
 */
CugCondition *
cug_condition_new (guint default_value)
{
  CugCondition *self = g_object_new (CUG_TYPE_CONDITION, NULL);

  self->default_value = default_value;
  return self;
}

/**
 * cug_condition_new_from_buffer:
 * @buffer: 4 aligned bytes that the device can reach
 * @error: return location for an error
 *
 * Makes a condition from a 32-bit integer that any kernel, copy or fill may write. It is read
 * before the branch, and before each pass of a loop.
 *
 * Returns: (transfer full): the condition
 *
 * Since: 1.0
 */
CugCondition *
cug_condition_new_from_buffer (CugBuffer *buffer, GError **error)
{
  CugCondition *self;

  g_return_val_if_fail (CUG_IS_BUFFER (buffer), NULL);

  if (!cug_buffer_check_open (buffer, error))
    return NULL;
  if (cug_buffer_get_size (buffer) != sizeof (guint32))
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "A condition's buffer must have 4 bytes, not %" G_GUINT64_FORMAT
                          ": slice the buffer",
                          cug_buffer_get_size (buffer));
  if (buffer->address % sizeof (guint32) != 0)
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "A condition's offset must be a multiple of 4: slice the buffer at such an offset");

  self = cug_condition_new (0);
  self->buffer = g_object_ref (buffer);
  return self;
}

/**
 * cug_condition_get_default_value:
 * @self: a condition
 *
 * Gets the value that a handle is reset to.
 *
 * Returns: the value
 *
 * Since: 1.0
 */
guint
cug_condition_get_default_value (CugCondition *self)
{
  g_return_val_if_fail (CUG_IS_CONDITION (self), 0);

  return self->default_value;
}

/**
 * cug_condition_get_buffer:
 * @self: a condition
 *
 * Gets the memory that holds the value.
 *
 * Returns: (transfer none) (nullable): the buffer; %NULL for a handle
 *
 * Since: 1.0
 */
CugBuffer *
cug_condition_get_buffer (CugCondition *self)
{
  g_return_val_if_fail (CUG_IS_CONDITION (self), NULL);

  return self->buffer;
}
