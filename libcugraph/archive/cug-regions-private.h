/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-manifest-private.h"
#include "archive/cug-verifier-private.h"
#include "memory/cug-buffer-private.h"

/* The regions of a file's memory, and what loading them allocates. */
typedef struct
{
  CugRegionKind kind;
  gboolean is_congruent; /* the low 32 bits of its address must be those of .phase */
  guint64 size;
  guint64 place; /* in the data */
  guint32 phase;
  CugBuffer *buffer;
} CugRegion;

/* Returns the regions, checked against the file and each other. They have no buffers yet. */
GArray *cug_regions_read (const CugContainer *container, GError **error);

/* Gives each region its buffer and its contents, except for the regions of variables. */
gboolean cug_regions_load (GArray *regions,
                           const CugContainer *container,
                           CugVerifier *verifier,
                           CugStream *stream,
                           const CugProgress *progress,
                           GError **error);

/* How much to upload at once, after @size bytes have taken @elapsed. */
guint64 cug_regions_size_next_slab (guint64 size, GTimeSpan elapsed);
