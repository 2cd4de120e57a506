/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "gst-cug-frame-port.h"

/* One graph of a file, ready to turn frames of one kind into frames of another. */
typedef struct
{
  CugGraphExec *exec;
  CugStream *stream;
  GPtrArray *number_ports;

  GstCaps *input_caps;
  GstCaps *output_caps;
  GstCugFramePort *input;
  GstCugFramePort *output;
} GstCugRunner;

/* Gives a runner for each graph of the file that fits, and fails if none does. They share a stream
 * and a workspace, so use one at a time. */
GPtrArray *gst_cug_runners_load (const char *path,
                                 CugDevice *device,
                                 GstCugAllocator *allocator,
                                 GError **error);

/* The first that takes @input and gives @output, or NULL. */
GstCugRunner *gst_cug_runners_find (GPtrArray *runners, GstCaps *input, GstCaps *output);

/* What the other pad can have, if the pad of @direction has @caps. */
GstCaps *
gst_cug_runners_transform_caps (GPtrArray *runners, GstPadDirection direction, GstCaps *caps);

/* The device is done with both frames when this returns. */
gboolean gst_cug_runner_run (GstCugRunner *self,
                             GstVideoFrame *input,
                             GstVideoFrame *output,
                             gboolean may_point,
                             GError **error);
