/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gst-cug-pools.h"

#include <gst/video/video.h>

static void
offer_allocator (GstQuery *query, GstAllocator *allocator, GstAllocationParams *params)
{
  gst_allocation_params_init (params);
  if (gst_query_get_n_allocation_params (query) == 0)
    {
      gst_query_add_allocation_param (query, allocator, params);
      return;
    }

  gst_query_parse_nth_allocation_param (query, 0, NULL, params);
  gst_query_set_nth_allocation_param (query, 0, allocator, params);
}

gboolean
gst_cug_query_offer_pool (GstQuery *query, GstAllocator *allocator)
{
  g_autoptr (GstBufferPool) pool = NULL;
  GstAllocationParams params;
  guint min_buffers, max_buffers;
  GstStructure *config;
  GstVideoInfo info;
  GstCaps *caps;

  gst_query_parse_allocation (query, &caps, NULL);
  if (caps == NULL || !gst_video_info_from_caps (&info, caps))
    return FALSE;

  offer_allocator (query, allocator, &params);
  if (gst_query_get_n_allocation_pools (query) == 0)
    gst_query_add_allocation_pool (query, NULL, info.size, 0, 0);
  gst_query_parse_nth_allocation_pool (query, 0, NULL, NULL, &min_buffers, &max_buffers);

  pool = gst_video_buffer_pool_new ();
  config = gst_buffer_pool_get_config (pool);
  gst_buffer_pool_config_set_params (config, caps, info.size, min_buffers, max_buffers);
  gst_buffer_pool_config_set_allocator (config, allocator, &params);
  if (!gst_buffer_pool_set_config (pool, config))
    return FALSE;

  gst_query_set_nth_allocation_pool (query, 0, pool, info.size, min_buffers, max_buffers);
  return TRUE;
}
