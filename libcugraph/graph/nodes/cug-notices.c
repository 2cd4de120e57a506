/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/nodes/cug-notices-private.h"

#include <math.h>

#include "core/cug-object-private.h"
#include "kernel/cug-launch-config.h"

typedef struct
{
  CugNode *node;
  CugOperation *former; /* NULL if the operation is the same */
  gboolean renamed;
  gboolean relabelled;
  gboolean toggled;
} Notice;

static GObject *
find_node (CugVertex *vertex)
{
  return g_atomic_int_get (&vertex->has_had_node) ? g_weak_ref_get (&vertex->node) : NULL;
}

gboolean
cug_vertex_has_listeners (CugVertex *self)
{
  g_autoptr (GObject) node = find_node (self);

  return node != NULL && cug_object_has_listeners (node);
}

void
cug_notices_add (GArray **notices, CugNode *node, const CugChange *old)
{
  const CugVertex *vertex = old->vertex;
  Notice notice;

  if (G_LIKELY (!cug_object_has_listeners (node)))
    return;

  notice = (Notice){
    .node = g_object_ref (node),
    .former = old->operation != vertex->operation ? cug_operation_ref (old->operation) : NULL,
    .renamed = g_strcmp0 (old->name, vertex->name) != 0,
    .relabelled = g_strcmp0 (old->label, vertex->label) != 0,
    .toggled = old->enabled != vertex->enabled,
  };
  if (*notices == NULL)
    *notices = g_array_new (FALSE, FALSE, sizeof (Notice));
  g_array_append_val (*notices, notice);
}

void
cug_notices_add_for_vertex (GArray **notices, const CugChange *old)
{
  g_autoptr (GObject) node = find_node (old->vertex);

  if (node != NULL)
    cug_notices_add (notices, (CugNode *) node, old);
}

void
cug_notices_add_all (GArray **notices, const GArray *changes)
{
  for (guint i = 0; i < changes->len; i++)
    cug_notices_add_for_vertex (notices, &g_array_index (changes, CugChange, i));
}

static gboolean
are_values_equal (GParamSpec *property, const GValue *a, const GValue *b)
{
  gconstpointer first, second;

  if (G_VALUE_HOLDS_DOUBLE (a) && isnan (g_value_get_double (a)) != isnan (g_value_get_double (b)))
    return FALSE;
  if (!G_VALUE_HOLDS_BOXED (a))
    return g_param_values_cmp (property, a, b) == 0;

  first = g_value_get_boxed (a);
  second = g_value_get_boxed (b);
  if (first != NULL && second != NULL && G_VALUE_HOLDS (a, G_TYPE_BYTES))
    return g_bytes_equal (first, second);
  if (first != NULL && second != NULL && G_VALUE_HOLDS (a, CUG_TYPE_LAUNCH_CONFIG))
    return memcmp (first, second, sizeof (CugLaunchConfig)) == 0;

  return first == second;
}

static gboolean
has_property_changed (CugNode *node, CugNode *stand_in, GParamSpec *property)
{
  g_auto (GValue) before = G_VALUE_INIT;
  g_auto (GValue) now = G_VALUE_INIT;

  g_object_get_property (G_OBJECT (stand_in), property->name, &before);
  g_object_get_property (G_OBJECT (node), property->name, &now);
  return !are_values_equal (property, &before, &now);
}

/* Each class's own getters say what its properties were, when they are asked of a stand-in. The
 * properties of the base class are not part of the operation. */
static void
notify_parameters (CugNode *node, const CugOperation *former)
{
  g_autoptr (GObject) object = g_object_new (G_OBJECT_TYPE (node), NULL);
  CugNode *stand_in = (CugNode *) object;
  guint count;
  g_autofree GParamSpec **properties =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (node), &count);

  stand_in->topology = cug_lifetime_hold (node->topology);
  stand_in->vertex = cug_vertex_ref (node->vertex);
  stand_in->executable = node->executable != NULL ? cug_lifetime_ref (node->executable) : NULL;
  stand_in->former = former;

  for (guint i = 0; i < count; i++)
    if (g_type_parent (properties[i]->owner_type) != G_TYPE_OBJECT &&
        has_property_changed (node, stand_in, properties[i]))
      g_object_notify_by_pspec (G_OBJECT (node), properties[i]);
}

void
cug_notices_send (GArray *notices)
{
  g_autoptr (GArray) owned = notices;

  for (guint i = 0; notices != NULL && i < notices->len; i++)
    {
      const Notice *notice = &g_array_index (notices, Notice, i);
      g_autoptr (CugOperation) former = notice->former;
      g_autoptr (GObject) node = G_OBJECT (notice->node);

      g_object_freeze_notify (node);
      if (notice->renamed)
        g_object_notify (node, "name");
      if (notice->relabelled)
        g_object_notify (node, "label");
      if (notice->toggled)
        g_object_notify (node, "enabled");
      if (former != NULL)
        notify_parameters (notice->node, former);
      g_object_thaw_notify (node);
    }
}
