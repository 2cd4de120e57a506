/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gst/video/video.h>

/* Is gst_video_frame_map() for a buffer that may be malformed: if it succeeds, each row lies within
 * the mapped memory. The frame has one plane, and takes no reference to @buffer. */
gboolean gst_cug_frame_map (GstVideoFrame *frame,
                            GstVideoInfo *info,
                            GstBuffer *buffer,
                            GstMapFlags access,
                            GError **error);

static inline guint8 *
gst_cug_frame_get_pixels (const GstVideoFrame *frame)
{
  return GST_VIDEO_FRAME_PLANE_DATA (frame, 0);
}

/* It is negative if the rows run upwards. */
static inline gssize
gst_cug_frame_get_stride (const GstVideoFrame *frame)
{
  return GST_VIDEO_FRAME_PLANE_STRIDE (frame, 0);
}
