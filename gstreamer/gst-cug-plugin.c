/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gst-cug-debug.h"
#include "gst-cug-filter.h"

GST_DEBUG_CATEGORY (gst_cug_debug);

static gboolean
gst_cug_plugin_init (GstPlugin *plugin)
{
  GST_DEBUG_CATEGORY_INIT (gst_cug_debug, "cuggraph", 0, "Saved graphs as video filters");

  return gst_element_register (plugin, "cuggraph", GST_RANK_NONE, GST_TYPE_CUG_FILTER);
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR,
                   GST_VERSION_MINOR,
                   cuggraph,
                   "Runs saved graphs of libcugraph",
                   gst_cug_plugin_init,
                   PACKAGE_VERSION,
                   "LGPL",
                   PACKAGE,
                   "Unknown package origin")
