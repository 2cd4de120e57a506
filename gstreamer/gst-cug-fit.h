/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>
#include <gst/video/video.h>

/* Which graphs can filter video, and which video. */

#define GST_CUG_FORMATS "{ RGBA, RGB, GRAY8 }"

/* The frames that one port stands for. */
typedef struct
{
  const char *port_name; /* borrowed from the graph */
  GstVideoFormat format;
  int width;
  int height;
  int n_channels;
} GstCugFit;

/* Fails with the reason if the graph has not exactly one typed port in that direction, or if that
 * is no frame. */
gboolean
gst_cug_fit_init (GstCugFit *self, CugGraph *graph, CugPortDirection direction, GError **error);

GstCaps *gst_cug_fit_to_caps (const GstCugFit *self);

/* What graphs would fit, as a sentence. */
const char *gst_cug_fit_get_rule (void);
