/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-container-private.h"

/* Binaries and texts, which several programs may share, are written once and copied once. A blob is
 * known by its offset in the data and its size. */

typedef struct _CugBlobWriter CugBlobWriter;

CugBlobWriter *cug_blob_writer_new (CugPayload *payload);
void cug_blob_writer_free (CugBlobWriter *self);

/* Returns a floating "(tt)". */
GVariant *cug_blob_writer_add (CugBlobWriter *self, GBytes *bytes);

typedef struct _CugBlobReader CugBlobReader;

CugBlobReader *cug_blob_reader_new (const CugContainer *container);
void cug_blob_reader_free (CugBlobReader *self);

/* A copy of a checked blob, followed by a NUL. Any thread may call this. */
GBytes *cug_blob_reader_dup (CugBlobReader *self, guint64 offset, guint64 size);

/* Fails as malformed if the blob lies outside the data, or if the distinct blobs so far would together
 * be larger than the data. */
gboolean cug_blob_reader_check (CugBlobReader *self, guint64 offset, guint64 size, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugBlobReader, cug_blob_reader_free)
