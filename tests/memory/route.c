/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "route.h"

Route
route_begin (gconstpointer kind)
{
  if (GPOINTER_TO_INT (kind) == ROUTE_STREAM)
    return (Route){ .stream = test_new_stream () };
  if (GPOINTER_TO_INT (kind) == ROUTE_CAPTURE)
    return (Route){ .stream = CUG_STREAM (test_begin_capture ()) };
  return (Route){ .graph = checked (cug_graph_new (test_get_device (), &error)) };
}

void
route_finish (Route *self)
{
  if (self->graph != NULL)
    test_run (self->graph);
  else if (CUG_IS_GRAPH_BUILDER (self->stream))
    run_capture (CUG_GRAPH_BUILDER (self->stream));
  else
    wait_for (self->stream);
  g_clear_object (&self->stream);
  g_clear_object (&self->graph);
}

gboolean
route_fill (Route *self, CugBuffer *buffer, gint64 value, guint width, GError **error)
{
  if (self->stream != NULL)
    return cug_buffer_fill (buffer, value, width, self->stream, error);
  return cug_graph_add_memset (self->graph, NULL, 0, buffer, value, width, error) != NULL;
}

gboolean
route_fill_pattern (Route *self, CugBuffer *buffer, GBytes *pattern, GError **error)
{
  if (self->stream != NULL)
    return cug_buffer_fill_pattern (buffer, pattern, self->stream, error);
  return cug_graph_add_memset_pattern (self->graph, NULL, 0, buffer, pattern, error) != NULL;
}

gboolean
route_fill_view (Route *self, CugStridedView *view, const GValue *value, GError **error)
{
  if (self->stream != NULL)
    return cug_strided_view_fill (view, value, self->stream, error);
  return cug_graph_add_memset_view (self->graph, NULL, 0, view, value, error) != NULL;
}

gboolean
route_copy (Route *self, CugBuffer *to, CugBuffer *from, GError **error)
{
  if (self->stream != NULL)
    return cug_buffer_copy_from (to, from, self->stream, error);
  return cug_graph_add_memcpy (self->graph, NULL, 0, to, from, -1, error) != NULL;
}

gboolean
route_copy_view (Route *self, CugStridedView *to, CugStridedView *from, GError **error)
{
  if (self->stream != NULL)
    return cug_strided_view_copy_to (from, to, self->stream, error);
  return cug_graph_add_memcpy_views (self->graph, NULL, 0, to, from, error) != NULL;
}

void
add_for_each_route (const char *path, GTestDataFunc test)
{
  static const char *const names[] = { "stream", "capture", "nodes" };

  for (RouteKind kind = ROUTE_STREAM; kind <= ROUTE_NODES; kind++)
    {
      g_autofree char *whole = g_strjoin ("/", path, names[kind], NULL);

      g_test_add_data_func (whole, GINT_TO_POINTER (kind), test);
    }
}
