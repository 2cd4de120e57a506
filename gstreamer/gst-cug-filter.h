/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gst/base/gstbasetransform.h>

/* The element cuggraph. */
#define GST_TYPE_CUG_FILTER (gst_cug_filter_get_type ())
G_DECLARE_FINAL_TYPE (GstCugFilter, gst_cug_filter, GST, CUG_FILTER, GstBaseTransform)
