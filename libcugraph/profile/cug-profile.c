/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/cug-profile-private.h"

#include "core/cug-object-private.h"
#include "profile/cug-profile-entry-private.h"
#include "profile/cug-report-picture-private.h"
#include "profile/cug-report-table-private.h"
#include "profile/cug-report-trace-private.h"

/**
 * CugProfile:
 *
 * Where the time of an executable's launches went. Make one with [method@GraphExec.profile] before you
 * tune a graph: it shows which nodes are worth the effort, and whether the device waits between them.
 *
 * ```c
 * g_autoptr (CugProfile) profile = cug_graph_exec_profile (run, stream, 100, &error);
 * g_autofree char *table = cug_profile_to_string (profile);
 *
 * g_print ("%s", table);
 * ```
 *
 * A profile is a `GListModel` of [class@ProfileEntry], longest first, which never changes. Times
 * are in microseconds, as the device measured them. A profile keeps its [class@GraphExec] alive.
 *
 * [method@Profile.to_dot] draws it for Graphviz, and [method@Profile.to_trace] lists each run for
 * Perfetto.
 *
 * See [Profiling](profiling.html).
 *
 * Since: 1.1
 */
struct _CugProfile
{
  GObject parent_instance;

  CugOutline *outline;
  GPtrArray *entries;
};

static GType
cug_profile_get_item_type (GListModel *model)
{
  return CUG_TYPE_PROFILE_ENTRY;
}

static guint
cug_profile_get_n_items (GListModel *model)
{
  return CUG_PROFILE (model)->entries->len;
}

static gpointer
cug_profile_get_item (GListModel *model, guint position)
{
  const GPtrArray *entries = CUG_PROFILE (model)->entries;

  return position < entries->len ? g_object_ref (entries->pdata[position]) : NULL;
}

static void
list_model_iface_init (GListModelInterface *iface)
{
  iface->get_item_type = cug_profile_get_item_type;
  iface->get_n_items = cug_profile_get_n_items;
  iface->get_item = cug_profile_get_item;
}

G_DEFINE_FINAL_TYPE_WITH_CODE (CugProfile,
                               cug_profile,
                               G_TYPE_OBJECT,
                               G_IMPLEMENT_INTERFACE (G_TYPE_LIST_MODEL, list_model_iface_init))

static void
cug_profile_finalize (GObject *object)
{
  CugProfile *self = CUG_PROFILE (object);

  cug_outline_free (self->outline);
  g_ptr_array_unref (self->entries);

  G_OBJECT_CLASS (cug_profile_parent_class)->finalize (object);
}

static void
cug_profile_class_init (CugProfileClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_profile_finalize;

  /**
   * CugProfile:launches:
   *
   * How many launches were timed.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "launches", G_TYPE_UINT, G_CALLBACK (cug_profile_get_launches));

  /**
   * CugProfile:launch-time:
   *
   * How long one launch took.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "launch-time", G_TYPE_DOUBLE,
                        G_CALLBACK (cug_profile_get_launch_time));

  /**
   * CugProfile:critical-time:
   *
   * How long the nodes of the critical path took in one launch.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "critical-time", G_TYPE_DOUBLE,
                        G_CALLBACK (cug_profile_get_critical_time));

  /**
   * CugProfile:idle-time:
   *
   * For how much of one launch no node ran.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "idle-time", G_TYPE_DOUBLE, G_CALLBACK (cug_profile_get_idle_time));
}

static void
cug_profile_init (CugProfile *self)
{
  self->outline = cug_outline_new (NULL, NULL);
  self->entries = g_ptr_array_new_with_free_func (g_object_unref);
}

CugProfile *
cug_profile_new (CugOutline *outline, CugGraphExec *exec)
{
  g_autoptr (GPtrArray) rows = cug_outline_rank_rows (outline);
  CugProfile *self = g_object_new (CUG_TYPE_PROFILE, NULL);

  cug_outline_free (self->outline);
  self->outline = outline;
  for (guint i = 0; i < rows->len; i++)
    g_ptr_array_add (self->entries, cug_profile_entry_new (rows->pdata[i], exec));

  return self;
}

/**
 * cug_profile_get_launches:
 * @self: a profile
 *
 * Gets how many launches were timed.
 *
 * Returns: the count
 *
 * Since: 1.1
 */
guint
cug_profile_get_launches (CugProfile *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE (self), 0);

  return self->outline->n_launches;
}

/**
 * cug_profile_get_launch_time:
 * @self: a profile
 *
 * Gets the mean time from the start of a launch's first entry to the end of its last.
 *
 * Returns: microseconds
 *
 * Since: 1.1
 */
double
cug_profile_get_launch_time (CugProfile *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE (self), 0);

  return cug_outline_average (self->outline, self->outline->time);
}

/**
 * cug_profile_get_critical_time:
 * @self: a profile
 *
 * Gets the mean time of the chain of dependent nodes that takes longest, without the gaps between them.
 * No launch can be shorter while its nodes stay as they are.
 *
 * Returns: microseconds
 *
 * Since: 1.1
 */
double
cug_profile_get_critical_time (CugProfile *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE (self), 0);

  return cug_outline_average (self->outline, self->outline->critical_time);
}

/**
 * cug_profile_get_idle_time:
 * @self: a profile
 *
 * Gets the mean time within a launch in which none of its entries ran. The device then goes from one
 * node to the next, or waits for a host function or an event.
 *
 * Returns: microseconds
 *
 * Since: 1.1
 */
double
cug_profile_get_idle_time (CugProfile *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE (self), 0);

  return cug_outline_average (self->outline, self->outline->idle_time);
}

/**
 * cug_profile_to_string:
 * @self: a profile
 *
 * Makes a table of the sums by label, and of the 100 longest entries. The text is for people, and may
 * change.
 *
 * Returns: (transfer full): the table
 *
 * Since: 1.1
 */
char *
cug_profile_to_string (CugProfile *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE (self), NULL);

  return cug_outline_to_table (self->outline);
}

/**
 * cug_profile_to_dot:
 * @self: a profile
 *
 * Draws the executable for Graphviz, coloured by time and with its critical path in bold. In a graph of
 * more than 64 nodes, labelled groups are folded into one box each, but for those that take longest.
 *
 * Returns: (transfer full): text in the DOT language
 *
 * Since: 1.1
 */
char *
cug_profile_to_dot (CugProfile *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE (self), NULL);

  return cug_outline_to_picture (self->outline);
}

/**
 * cug_profile_to_trace:
 * @self: a profile
 *
 * Lists each run of each entry for Perfetto, with runs that overlap on tracks of their own. It ends with
 * the launch in which it reaches 100,000 runs.
 *
 * Returns: (transfer full): JSON in the Trace Event Format
 *
 * Since: 1.1
 */
char *
cug_profile_to_trace (CugProfile *self)
{
  g_return_val_if_fail (CUG_IS_PROFILE (self), NULL);

  return cug_outline_to_trace (self->outline);
}
