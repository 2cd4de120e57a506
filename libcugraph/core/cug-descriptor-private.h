/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-context-private.h"

/* What one process sends to another to share something: a header that says what it is and whose,
 * the driver's data, and a checksum. It is only ever read while its writer runs. */
typedef enum
{
  CUG_DESCRIPTOR_EVENT,
  CUG_DESCRIPTOR_POOL,
  CUG_DESCRIPTOR_BUFFER,
  CUG_N_DESCRIPTORS
} CugDescriptorKind;

GBytes *
cug_descriptor_new (CugDescriptorKind kind, CugContext *context, gconstpointer data, gsize size);
gboolean cug_descriptor_read (GBytes *descriptor,
                              CugDescriptorKind kind,
                              CugContext *context,
                              gpointer data,
                              gsize size,
                              GError **error);
