/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_ARCHIVE (cug_archive_get_type ())

CUG_AVAILABLE_IN_1_1
G_DECLARE_FINAL_TYPE (CugArchive, cug_archive, CUG, ARCHIVE, GObject)

CUG_AVAILABLE_IN_1_1
CugArchive *cug_archive_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_1
CugArchive *cug_archive_new_from_file (CugDevice *device,
                                       GFile *file,
                                       GCancellable *cancellable,
                                       GError **error);
CUG_AVAILABLE_IN_1_1
CugArchive *cug_archive_new_from_bytes (CugDevice *device, GBytes *bytes, GError **error);
CUG_AVAILABLE_IN_1_1
GVariant *cug_archive_inspect (GFile *file, GCancellable *cancellable, GError **error);

CUG_AVAILABLE_IN_1_1
CugDevice *cug_archive_get_device (CugArchive *self);
CUG_AVAILABLE_IN_1_1
gboolean
cug_archive_add_graph (CugArchive *self, const char *name, CugGraph *graph, GError **error);
CUG_AVAILABLE_IN_1_1
char **cug_archive_list_graphs (CugArchive *self);
CUG_AVAILABLE_IN_1_1
CugGraph *cug_archive_get_graph (CugArchive *self, const char *name, GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_archive_save (
    CugArchive *self, GFile *file, CugStream *stream, GCancellable *cancellable, GError **error);
CUG_AVAILABLE_IN_1_1
GBytes *cug_archive_to_bytes (CugArchive *self, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_1
void cug_archive_close (CugArchive *self);

CUG_AVAILABLE_IN_1_1
gboolean cug_graph_save (
    CugGraph *self, GFile *file, CugStream *stream, GCancellable *cancellable, GError **error);
CUG_AVAILABLE_IN_1_1
CugGraph *
cug_graph_new_from_file (CugDevice *device, GFile *file, GCancellable *cancellable, GError **error);

CUG_AVAILABLE_IN_1_1
void cug_archive_new_from_file_async (CugDevice *device,
                                      GFile *file,
                                      GCancellable *cancellable,
                                      GFileProgressCallback progress,
                                      gpointer progress_data,
                                      GDestroyNotify progress_destroy,
                                      GAsyncReadyCallback callback,
                                      gpointer user_data);
CUG_AVAILABLE_IN_1_1
CugArchive *cug_archive_new_from_file_finish (GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_1
void cug_archive_new_from_bytes_async (CugDevice *device,
                                       GBytes *bytes,
                                       GCancellable *cancellable,
                                       GFileProgressCallback progress,
                                       gpointer progress_data,
                                       GDestroyNotify progress_destroy,
                                       GAsyncReadyCallback callback,
                                       gpointer user_data);
CUG_AVAILABLE_IN_1_1
CugArchive *cug_archive_new_from_bytes_finish (GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_1
void cug_archive_save_async (CugArchive *self,
                             GFile *file,
                             CugStream *stream,
                             GCancellable *cancellable,
                             GFileProgressCallback progress,
                             gpointer progress_data,
                             GDestroyNotify progress_destroy,
                             GAsyncReadyCallback callback,
                             gpointer user_data);
CUG_AVAILABLE_IN_1_1
gboolean cug_archive_save_finish (CugArchive *self, GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_1
void cug_archive_to_bytes_async (CugArchive *self,
                                 CugStream *stream,
                                 GCancellable *cancellable,
                                 GFileProgressCallback progress,
                                 gpointer progress_data,
                                 GDestroyNotify progress_destroy,
                                 GAsyncReadyCallback callback,
                                 gpointer user_data);
CUG_AVAILABLE_IN_1_1
GBytes *cug_archive_to_bytes_finish (CugArchive *self, GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_1
void cug_graph_new_from_file_async (CugDevice *device,
                                    GFile *file,
                                    GCancellable *cancellable,
                                    GFileProgressCallback progress,
                                    gpointer progress_data,
                                    GDestroyNotify progress_destroy,
                                    GAsyncReadyCallback callback,
                                    gpointer user_data);
CUG_AVAILABLE_IN_1_1
CugGraph *cug_graph_new_from_file_finish (GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_1
void cug_graph_save_async (CugGraph *self,
                           GFile *file,
                           CugStream *stream,
                           GCancellable *cancellable,
                           GFileProgressCallback progress,
                           gpointer progress_data,
                           GDestroyNotify progress_destroy,
                           GAsyncReadyCallback callback,
                           gpointer user_data);
CUG_AVAILABLE_IN_1_1
gboolean cug_graph_save_finish (CugGraph *self, GAsyncResult *result, GError **error);

G_END_DECLS
