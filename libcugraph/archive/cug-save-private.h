/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-container-private.h"
#include "core/cug-event.h"
#include "graph/model/cug-topology-private.h"

/* One saving: graphs as they were when it began, and a point in a stream. Any thread may finish it. */
typedef struct _CugSave CugSave;

/* Fails if @stream is capturing, or belongs to another device. */
CugSave *cug_save_new (CugDevice *device, CugStream *stream, GError **error);
void cug_save_free (CugSave *self);

gboolean cug_save_add_graph (CugSave *self, const char *name, CugGraph *graph, GError **error);

/* Each first waits until the stream has reached that point. Call only one of them, once. */
gboolean cug_save_to_file (CugSave *self, GFile *file, const CugProgress *progress, GError **error);
GBytes *cug_save_to_bytes (CugSave *self, const CugProgress *progress, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugSave, cug_save_free)
