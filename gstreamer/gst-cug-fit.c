/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gst-cug-fit.h"

const char *
gst_cug_fit_get_rule (void)
{
  return "A graph fits if it has one typed input and one typed output, each a view of uint8 with "
         "the shape [height, width, channels], for 1 (GRAY8), 3 (RGB) or 4 (RGBA) channels";
}

static GstVideoFormat
find_video_format (gint64 n_channels)
{
  switch (n_channels)
    {
    case 1:
      return GST_VIDEO_FORMAT_GRAY8;
    case 3:
      return GST_VIDEO_FORMAT_RGB;
    case 4:
      return GST_VIDEO_FORMAT_RGBA;
    default:
      return GST_VIDEO_FORMAT_UNKNOWN;
    }
}

static gboolean
view_is_frame (CugStridedView *view)
{
  gsize n_dimensions;
  const gint64 *shape = cug_strided_view_get_shape (view, &n_dimensions);

  if (cug_strided_view_get_data_type (view) != CUG_DATA_TYPE_UINT8 || n_dimensions != 3)
    return FALSE;

  return shape[0] > 0 && shape[0] <= G_MAXINT && shape[1] > 0 && shape[1] <= G_MAXINT / 4 &&
         find_video_format (shape[2]) != GST_VIDEO_FORMAT_UNKNOWN;
}

/* As in "float32 [4, 4]". */
static char *
describe_view (CugStridedView *view)
{
  g_autoptr (GEnumClass) types = g_type_class_ref (CUG_TYPE_DATA_TYPE);
  GEnumValue *type = g_enum_get_value (types, cug_strided_view_get_data_type (view));
  GString *text = g_string_new (type->value_nick);
  gsize n_dimensions;
  const gint64 *shape = cug_strided_view_get_shape (view, &n_dimensions);

  g_string_append (text, " [");
  for (gsize i = 0; i < n_dimensions; i++)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, i > 0 ? ", " : "", shape[i]);
  g_string_append_c (text, ']');
  return g_string_free (text, FALSE);
}

static const char *
name_direction (CugPortDirection direction)
{
  return direction == CUG_PORT_DIRECTION_INPUT ? "input" : "output";
}

static CugPort *
find_only_typed_port (CugGraph *graph, CugPortDirection direction, GError **error)
{
  g_autoptr (GPtrArray) ports = cug_graph_get_ports (graph);
  CugPort *typed = NULL, *untyped = NULL;

  for (guint i = 0; i < ports->len; i++)
    {
      CugPort *port = ports->pdata[i];
      g_autoptr (CugBuffer) buffer = cug_port_get_buffer (port);
      g_autoptr (CugStridedView) view = cug_port_get_view (port);

      if (buffer == NULL || cug_port_get_direction (port) != direction)
        continue;

      if (view != NULL && typed != NULL)
        {
          g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                       "there is more than one typed %s: “%s” and “%s”", name_direction (direction),
                       cug_port_get_name (typed), cug_port_get_name (port));
          return NULL;
        }

      if (view != NULL)
        typed = port;
      else if (untyped == NULL)
        untyped = port;
    }

  if (typed != NULL)
    return typed;

  if (untyped != NULL)
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                 "the %s “%s” has no type, since it was made from a buffer and not from a view",
                 name_direction (direction), cug_port_get_name (untyped));
  else
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, "there is no typed %s",
                 name_direction (direction));
  return NULL;
}

gboolean
gst_cug_fit_init (GstCugFit *self, CugGraph *graph, CugPortDirection direction, GError **error)
{
  CugPort *port = find_only_typed_port (graph, direction, error);
  g_autoptr (CugStridedView) view = NULL;
  const gint64 *shape;
  gsize n_dimensions;

  if (port == NULL)
    return FALSE;

  view = cug_port_get_view (port);
  if (!view_is_frame (view))
    {
      g_autofree char *description = describe_view (view);

      g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, "the %s “%s” is %s",
                   name_direction (direction), cug_port_get_name (port), description);
      return FALSE;
    }

  shape = cug_strided_view_get_shape (view, &n_dimensions);
  *self = (GstCugFit){
    .port_name = cug_port_get_name (port),
    .format = find_video_format (shape[2]),
    .width = (int) shape[1],
    .height = (int) shape[0],
    .n_channels = (int) shape[2],
  };
  return TRUE;
}

GstCaps *
gst_cug_fit_to_caps (const GstCugFit *self)
{
  return gst_caps_new_simple ("video/x-raw", "format", G_TYPE_STRING,
                              gst_video_format_to_string (self->format), "width", G_TYPE_INT,
                              self->width, "height", G_TYPE_INT, self->height, NULL);
}
