/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-python-private.h"

/* Other libraries' tensors, and the streams that they are used on. */

/* Is cug_strided_view_new_from_dlpack(), and needs no GIL. With @opaque, elements of a type that no
 * view has are viewed as bytes. */
CugStridedView *cug_python_import_dlpack (
    CugDevice *device, gpointer managed, CugDLPackFlavor flavor, gboolean opaque, GError **error);

/* DLPack's table of C functions, with which a tensor is read without running Python. */
typedef struct _CugPythonExchange CugPythonExchange;

/* Returns NULL, and sets no exception, unless the object is a tensor that its table describes. */
const CugPythonExchange *cug_python_find_exchange (PyObject *object);

typedef struct
{
  guint64 address;
  guint64 layout; /* a hash of its type, shape and strides; 0 if it has no table */
} CugPythonPlace;

gboolean cug_python_read_tensor_place (PyObject *tensor, CugPythonPlace *place);

/* The stream on which a tensor's library enqueues its work. Host memory has none. */
typedef struct
{
  gboolean exists;
  guint64 handle;
} CugPythonProducer;

/* Returns a reference to a view that later calls share, or NULL with no exception set if the tensor
 * is unusual or wrong. */
CugStridedView *cug_python_dup_tensor_view (const CugPythonExchange *exchange,
                                            PyObject *tensor,
                                            CugDevice *device,
                                            CugPythonProducer *producer);

/* Orders @stream after the work of @producer, unless it only records. */
gboolean cug_python_follow_producer (CugStream *stream, CugPythonProducer producer);

/* Drops the wrappers that cug_python_get_stream() has kept. */
void cug_python_forget_streams (void);
