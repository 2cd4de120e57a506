/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-container-private.h"

/* Compares a file's data with its checksums on other threads, while the caller uploads it. */
typedef struct _CugVerifier CugVerifier;

CugVerifier *cug_verifier_start (const CugContainer *container, GCancellable *cancellable);

/* Compares the remaining pieces on this thread too, and fails if any piece is damaged. */
gboolean cug_verifier_finish (CugVerifier *self, GError **error);

/* Stops the threads if they have not finished. */
void cug_verifier_free (CugVerifier *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugVerifier, cug_verifier_free)
