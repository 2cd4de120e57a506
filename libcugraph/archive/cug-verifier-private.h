/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-container-private.h"

/* Compares a file's data with its checksums, on other threads. */
typedef struct _CugVerifier CugVerifier;

CugVerifier *cug_verifier_start (const CugContainer *container, GCancellable *cancellable);

/* A CugStageFunc for uploading the data, which compares each whole piece as it copies it. Our own threads
 * stop at its first call, since they would compete with the upload for the host's memory. */
void cug_verifier_stage (guint8 *chunk, const guint8 *source, gsize size, gpointer verifier);

/* Compares the remaining pieces on this thread too, and fails if any piece is damaged. */
gboolean cug_verifier_finish (CugVerifier *self, GError **error);

/* Stops the threads if they have not finished. */
void cug_verifier_free (CugVerifier *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugVerifier, cug_verifier_free)
