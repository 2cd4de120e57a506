/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gst/gst.h>

/* Puts a pool of @allocator's memory first in an allocation query, in place of the one that is
 * there. The numbers of buffers and the alignment that the query asks for stay. */
gboolean gst_cug_query_offer_pool (GstQuery *query, GstAllocator *allocator);
