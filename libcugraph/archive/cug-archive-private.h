/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-archive.h"
#include "archive/cug-save-private.h"

#define CUG_MAIN_GRAPH "main"

CugSave *cug_archive_begin_save (CugArchive *self, CugStream *stream, GError **error);
CugSave *cug_graph_begin_save (CugGraph *self, CugStream *stream, GError **error);

/* Loads @file, or if that is NULL @bytes. */
CugArchive *cug_archive_load (
    CugDevice *device, GFile *file, GBytes *bytes, const CugProgress *progress, GError **error);
CugGraph *
cug_graph_load (CugDevice *device, GFile *file, const CugProgress *progress, GError **error);
