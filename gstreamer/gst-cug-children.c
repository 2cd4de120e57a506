/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gst-cug-children.h"

static void
release_child (gpointer child)
{
  gst_object_unparent (child);
}

void
gst_cug_children_init (GstCugChildren *self, GstElement *element)
{
  self->element = element;
  self->numbers = g_ptr_array_new_with_free_func (release_child);
}

void
gst_cug_children_clear (GstCugChildren *self)
{
  g_clear_pointer (&self->numbers, g_ptr_array_unref);
}

guint
gst_cug_children_count (GstCugChildren *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self->element));

  return self->numbers->len;
}

GstCugNumber *
gst_cug_children_dup (GstCugChildren *self, guint index)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self->element));

  return index < self->numbers->len ? gst_object_ref (self->numbers->pdata[index]) : NULL;
}

GstCugNumber *
gst_cug_children_ensure (GstCugChildren *self, const char *name, double saved)
{
  GstChildProxy *proxy = GST_CHILD_PROXY (self->element);
  GObject *found = gst_child_proxy_get_child_by_name (proxy, name);
  GstCugNumber *child;

  if (found != NULL)
    return GST_CUG_NUMBER (found);

  child = gst_cug_number_new (name, saved);
  gst_object_set_parent (GST_OBJECT (child), GST_OBJECT (self->element));

  GST_OBJECT_LOCK (self->element);
  g_ptr_array_add (self->numbers, child);
  GST_OBJECT_UNLOCK (self->element);

  gst_child_proxy_child_added (proxy, G_OBJECT (child), name);
  return child;
}

static void
remove_child (GstCugChildren *self, GstCugNumber *child)
{
  gboolean is_found;
  guint index;

  GST_OBJECT_LOCK (self->element);
  is_found = g_ptr_array_find (self->numbers, child, &index);
  if (is_found)
    g_ptr_array_steal_index (self->numbers, index);
  GST_OBJECT_UNLOCK (self->element);

  if (!is_found)
    return;

  gst_child_proxy_child_removed (GST_CHILD_PROXY (self->element), G_OBJECT (child),
                                 GST_OBJECT_NAME (child));
  release_child (child);
}

static double
number_to_double (GVariant *number)
{
  if (g_variant_is_of_type (number, G_VARIANT_TYPE_INT64))
    return (double) g_variant_get_int64 (number);
  if (g_variant_is_of_type (number, G_VARIANT_TYPE_UINT64))
    return (double) g_variant_get_uint64 (number);
  return g_variant_get_double (number);
}

/* Adds the children of one graph of cug_archive_inspect() to the element, and to @wanted. */
static void
ensure_graph_children (GstCugChildren *self, GVariant *graph, GPtrArray *wanted)
{
  g_autoptr (GVariant) ports = g_variant_lookup_value (graph, "ports", G_VARIANT_TYPE ("aa{sv}"));

  for (gsize i = 0; i < g_variant_n_children (ports); i++)
    {
      g_autoptr (GVariant) port = g_variant_get_child_value (ports, i);
      g_autoptr (GVariant) number = g_variant_lookup_value (port, "number", NULL);
      g_autoptr (GstCugNumber) child = NULL;
      const char *name;

      if (number == NULL || !g_variant_lookup (port, "name", "&s", &name))
        continue;

      /* Of several graphs with that port, the first gives the value. */
      child = gst_cug_children_ensure (self, name, number_to_double (number));
      if (g_ptr_array_find (wanted, child, NULL))
        continue;

      gst_cug_number_show_saved (child, number_to_double (number));
      g_ptr_array_add (wanted, g_steal_pointer (&child));
    }
}

void
gst_cug_children_follow_file (GstCugChildren *self, const char *path)
{
  g_autoptr (GPtrArray) wanted = g_ptr_array_new_with_free_func (gst_object_unref);
  g_autoptr (GFile) file = path != NULL ? g_file_new_for_path (path) : NULL;
  g_autoptr (GVariant) contents = file != NULL ? cug_archive_inspect (file, NULL, NULL) : NULL;

  if (contents != NULL)
    {
      g_autoptr (GVariant) graphs =
          g_variant_lookup_value (contents, "graphs", G_VARIANT_TYPE ("aa{sv}"));

      for (gsize i = 0; i < g_variant_n_children (graphs); i++)
        {
          g_autoptr (GVariant) graph = g_variant_get_child_value (graphs, i);

          ensure_graph_children (self, graph, wanted);
        }
    }

  for (guint i = gst_cug_children_count (self); i-- > 0;)
    {
      g_autoptr (GstCugNumber) child = gst_cug_children_dup (self, i);

      if (child != NULL && !g_ptr_array_find (wanted, child, NULL))
        remove_child (self, child);
    }
}
