/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>
#include <gst/gst.h>

/* The element's child for the number ports of one name. A CugPort cannot be that child: it is no
 * GstObject, which a control binding needs, and it lasts only while the file is loaded. */
#define GST_TYPE_CUG_NUMBER (gst_cug_number_get_type ())
G_DECLARE_FINAL_TYPE (GstCugNumber, gst_cug_number, GST, CUG_NUMBER, GstObject)

GstCugNumber *gst_cug_number_new (const char *name, double saved);

/* Takes a file's value, unless somebody has set the number. */
void gst_cug_number_show_saved (GstCugNumber *self, double saved);

/* Gives @port the number. If nobody has set that, or the port refuses it, the child takes the
 * port's value instead. Of refusals at consecutive frames, only the first is an error. */
gboolean gst_cug_number_apply (GstCugNumber *self, CugPort *port, GError **error);
