/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_COMMUNICATOR (cug_communicator_get_type ())

CUG_AVAILABLE_IN_1_1
G_DECLARE_FINAL_TYPE (CugCommunicator, cug_communicator, CUG, COMMUNICATOR, GObject)

CUG_AVAILABLE_IN_1_1
GBytes *cug_communicator_generate_id (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_1
CugCommunicator *cug_communicator_new (
    CugDevice *device, GBytes *id, int rank, int size, GCancellable *cancellable, GError **error);
CUG_AVAILABLE_IN_1_1
void cug_communicator_new_async (CugDevice *device,
                                 GBytes *id,
                                 int rank,
                                 int size,
                                 GCancellable *cancellable,
                                 GAsyncReadyCallback callback,
                                 gpointer user_data);
CUG_AVAILABLE_IN_1_1
CugCommunicator *cug_communicator_new_finish (GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_1
CugCommunicator *cug_communicator_new_from_handle (CugDevice *device,
                                                   guint64 handle,
                                                   GObject *owner,
                                                   GError **error);

CUG_AVAILABLE_IN_1_1
CugDevice *cug_communicator_get_device (CugCommunicator *self);
CUG_AVAILABLE_IN_1_1
int cug_communicator_get_rank (CugCommunicator *self);
CUG_AVAILABLE_IN_1_1
int cug_communicator_get_size (CugCommunicator *self);
CUG_AVAILABLE_IN_1_1
guint64 cug_communicator_get_handle (CugCommunicator *self);
CUG_AVAILABLE_IN_1_1
void cug_communicator_abort (CugCommunicator *self);
CUG_AVAILABLE_IN_1_1
void cug_communicator_close (CugCommunicator *self);

CUG_AVAILABLE_IN_1_1
gboolean cug_communicator_all_reduce (CugCommunicator *self,
                                      CugStridedView *source,
                                      CugStridedView *destination,
                                      CugReduction reduction,
                                      CugStream *stream,
                                      GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_communicator_reduce (CugCommunicator *self,
                                  CugStridedView *source,
                                  CugStridedView *destination,
                                  CugReduction reduction,
                                  int root,
                                  CugStream *stream,
                                  GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_communicator_broadcast (CugCommunicator *self,
                                     CugStridedView *source,
                                     CugStridedView *destination,
                                     int root,
                                     CugStream *stream,
                                     GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_communicator_all_gather (CugCommunicator *self,
                                      CugStridedView *source,
                                      CugStridedView *destination,
                                      CugStream *stream,
                                      GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_communicator_reduce_scatter (CugCommunicator *self,
                                          CugStridedView *source,
                                          CugStridedView *destination,
                                          CugReduction reduction,
                                          CugStream *stream,
                                          GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_communicator_exchange (CugCommunicator *self,
                                    CugStridedView *source,
                                    int to_rank,
                                    CugStridedView *destination,
                                    int from_rank,
                                    CugStream *stream,
                                    GError **error);

G_END_DECLS
