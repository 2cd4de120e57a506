/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gst-cug-frame.h"

/* Mapping treats metadata that contradicts the caps as a programming error. */
static gboolean
check_video_meta (GstBuffer *buffer, const GstVideoInfo *info, GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  if (meta == NULL || (meta->format == GST_VIDEO_INFO_FORMAT (info) &&
                       meta->width >= (guint) info->width && meta->height >= (guint) info->height))
    return TRUE;

  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
               "A buffer's GstVideoMeta says %s of %ux%u, but the caps say %s of %dx%d",
               gst_video_format_to_string (meta->format), meta->width, meta->height,
               GST_VIDEO_INFO_NAME (info), info->width, info->height);
  return FALSE;
}

/* Mapping takes the stride of a GstVideoMeta on trust. */
static gboolean
check_rows (const GstVideoFrame *frame, const GstVideoInfo *info, GError **error)
{
  gsize row_size = (gsize) info->width * GST_VIDEO_INFO_COMP_PSTRIDE (info, 0);
  gint64 stride = gst_cug_frame_get_stride (frame);
  gint64 first = gst_cug_frame_get_pixels (frame) - frame->map[0].data;
  gint64 last = first + (info->height - 1) * stride;

  if ((gsize) ABS (stride) >= row_size && MIN (first, last) >= 0 &&
      MAX (first, last) + row_size <= frame->map[0].size)
    return TRUE;

  g_set_error (
      error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "A frame's %zu bytes do not hold %d rows of %zu bytes at the offset %" G_GINT64_FORMAT
      " with the stride %" G_GINT64_FORMAT,
      frame->map[0].size, info->height, row_size, first, stride);
  return FALSE;
}

gboolean
gst_cug_frame_map (
    GstVideoFrame *frame, GstVideoInfo *info, GstBuffer *buffer, GstMapFlags access, GError **error)
{
  if (!check_video_meta (buffer, info, error))
    return FALSE;

  if (!gst_video_frame_map (frame, info, buffer, access | GST_VIDEO_FRAME_MAP_FLAG_NO_REF))
    {
      g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                   "A buffer of %zu bytes cannot be mapped as a frame of %zu bytes",
                   gst_buffer_get_size (buffer), info->size);
      return FALSE;
    }

  if (!check_rows (frame, info, error))
    {
      gst_video_frame_unmap (frame);
      return FALSE;
    }

  return TRUE;
}
