/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "gst-cug-allocator.h"
#include "gst-cug-fit.h"
#include "gst-cug-frame.h"

/* Brings frames to one port of an executable, or takes them from it.
 *
 * | The frame is                     | Way                                             |
 * |----------------------------------|-------------------------------------------------|
 * | Pinned, and laid out as the port | The port points at it, if that is allowed       |
 * | Pinned                           | The device copies it                            |
 * | Pageable, and packed as the port | The library writes or reads it                  |
 * | Pageable                         | The host copies its rows through pinned staging |
 */
typedef struct _GstCugFramePort GstCugFramePort;

GstCugFramePort *gst_cug_frame_port_new (CugGraphExec *exec,
                                         const GstCugFit *fit,
                                         GstCugAllocator *allocator,
                                         GError **error);
void gst_cug_frame_port_free (GstCugFramePort *self);

/* Comes before the launch, for an input and an output alike. */
gboolean gst_cug_frame_port_attach (GstCugFramePort *self,
                                    GstVideoFrame *frame,
                                    gboolean may_point,
                                    CugStream *stream,
                                    GError **error);

/* Comes after the launch, for an output. It waits for the stream, and the frame is then complete. */
gboolean gst_cug_frame_port_collect (GstCugFramePort *self,
                                     GstVideoFrame *frame,
                                     CugStream *stream,
                                     GError **error);
