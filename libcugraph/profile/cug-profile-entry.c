/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/cug-profile-entry-private.h"

#include "core/cug-object-private.h"
#include "graph/nodes/cug-node.h"

/**
 * CugProfileEntry:
 *
 * The time of one kernel, copy, fill or matrix product in a [class@Profile]. Read the entries when a
 * program, and not a person, is to judge the times: to find the slowest node, or to compare two settings.
 *
 * ```c
 * g_autoptr (CugProfile) profile = cug_graph_exec_profile (run, stream, 100, &error);
 * g_autoptr (CugProfileEntry) slowest = g_list_model_get_item (G_LIST_MODEL (profile), 0);
 *
 * g_print ("%s takes %.1f us\n", cug_profile_entry_get_description (slowest),
 *          cug_profile_entry_get_mean_time (slowest));
 * ```
 *
 * Times are in microseconds. A kernel that is launched while the one before it still runs is timed from
 * the end of that one.
 *
 * [method@ProfileEntry.get_node] leads to the [class@Node] in the [class@GraphExec], whose setters change
 * later launches.
 *
 * See [Reading a profile](profiling.html#reading-a-profile).
 *
 * Since: 1.1
 */
struct _CugProfileEntry
{
  GObject parent_instance;

  CugGraphExec *exec; /* without which its node would be closed */
  CugNode *node;
  char *description;
  guint64 count;
  double total_time;
  gboolean is_critical;
};

G_DEFINE_FINAL_TYPE (CugProfileEntry, cug_profile_entry, G_TYPE_OBJECT)

static void
cug_profile_entry_finalize (GObject *object)
{
  CugProfileEntry *self = CUG_PROFILE_ENTRY (object);

  g_clear_object (&self->node);
  g_clear_object (&self->exec);
  g_free (self->description);

  G_OBJECT_CLASS (cug_profile_entry_parent_class)->finalize (object);
}

static void
cug_profile_entry_class_init (CugProfileEntryClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_profile_entry_finalize;

  /**
   * CugProfileEntry:node:
   *
   * The executable's node, or %NULL for a step that the library has added.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "node", CUG_TYPE_NODE, G_CALLBACK (cug_profile_entry_get_node));

  /**
   * CugProfileEntry:description:
   *
   * Its name, label and kernel, for people.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "description", G_TYPE_STRING,
                        G_CALLBACK (cug_profile_entry_get_description));

  /**
   * CugProfileEntry:count:
   *
   * How often it ran, in all launches together.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "count", G_TYPE_UINT64, G_CALLBACK (cug_profile_entry_get_count));

  /**
   * CugProfileEntry:mean-time:
   *
   * How long one run took.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "mean-time", G_TYPE_DOUBLE,
                        G_CALLBACK (cug_profile_entry_get_mean_time));

  /**
   * CugProfileEntry:total-time:
   *
   * How long all of its runs took.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "total-time", G_TYPE_DOUBLE,
                        G_CALLBACK (cug_profile_entry_get_total_time));

  /**
   * CugProfileEntry:critical:
   *
   * Whether it is on the critical path.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "critical", G_TYPE_BOOLEAN,
                        G_CALLBACK (cug_profile_entry_get_critical));
}

static void
cug_profile_entry_init (CugProfileEntry *self)
{
}

CugProfileEntry *
cug_profile_entry_new (const CugRow *row, CugGraphExec *exec)
{
  CugProfileEntry *self = g_object_new (CUG_TYPE_PROFILE_ENTRY, NULL);

  g_set_object (&self->exec, exec);
  g_set_object (&self->node, row->node);
  self->description = cug_row_describe (row);
  self->count = row->count;
  self->total_time = cug_to_microseconds (row->time);
  self->is_critical = row->is_critical;
  return self;
}

/**
 * cug_profile_entry_get_node:
 * @self: an entry
 *
 * Gets the node as [method@GraphExec.get_node] does, so that its setters change later launches.
 *
 * Returns: (transfer none) (nullable): the node; %NULL for a step that the library has added, such as
 *   one that reads a loop's condition
 *
 * Since: 1.1
 */
CugNode *
cug_profile_entry_get_node (CugProfileEntry *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE_ENTRY (self), NULL);

  return self->node;
}

/**
 * cug_profile_entry_get_description:
 * @self: an entry
 *
 * Names it as the table does. The text is for people, and may change.
 *
 * Returns: one line
 *
 * Since: 1.1
 */
const char *
cug_profile_entry_get_description (CugProfileEntry *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE_ENTRY (self), NULL);

  return self->description != NULL ? self->description : "";
}

/**
 * cug_profile_entry_get_count:
 * @self: an entry
 *
 * Gets how often it ran in all launches together. Each pass of a loop counts.
 *
 * Returns: the count; 0 if it is disabled, or in a branch that was never taken
 *
 * Since: 1.1
 */
guint64
cug_profile_entry_get_count (CugProfileEntry *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE_ENTRY (self), 0);

  return self->count;
}

/**
 * cug_profile_entry_get_mean_time:
 * @self: an entry
 *
 * Gets how long one run took.
 *
 * Returns: microseconds; 0 if it never ran
 *
 * Since: 1.1
 */
double
cug_profile_entry_get_mean_time (CugProfileEntry *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE_ENTRY (self), 0);

  return self->total_time / (double) MAX (self->count, 1);
}

/**
 * cug_profile_entry_get_total_time:
 * @self: an entry
 *
 * Gets how long all of its runs took, in all launches together.
 *
 * Returns: microseconds
 *
 * Since: 1.1
 */
double
cug_profile_entry_get_total_time (CugProfileEntry *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE_ENTRY (self), 0);

  return self->total_time;
}

/**
 * cug_profile_entry_get_critical:
 * @self: an entry
 *
 * Tells whether it is on the chain of dependent nodes that takes longest.
 *
 * Returns: whether it is
 *
 * Since: 1.1
 */
gboolean
cug_profile_entry_get_critical (CugProfileEntry *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE_ENTRY (self), FALSE);

  return self->is_critical;
}
