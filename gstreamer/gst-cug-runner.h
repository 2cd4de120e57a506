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

/* The frames come from gst_cug_frame_map(). The device is done with both when this returns. */
gboolean gst_cug_runner_run (GstCugRunner *self,
                             GstVideoFrame *input,
                             GstVideoFrame *output,
                             gboolean may_point,
                             GError **error);
