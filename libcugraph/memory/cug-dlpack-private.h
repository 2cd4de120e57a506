/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* The structs of DLPack 1, whose layout is a standard. */

enum
{
  CUG_DLPACK_CPU = 1,
  CUG_DLPACK_CUDA = 2,
  CUG_DLPACK_CUDA_HOST = 3,
  CUG_DLPACK_OTHER = 12,
  CUG_DLPACK_CUDA_MANAGED = 13,
};

enum
{
  CUG_DLPACK_INT,
  CUG_DLPACK_UINT,
  CUG_DLPACK_FLOAT,
  CUG_DLPACK_BFLOAT = 4,
  CUG_DLPACK_COMPLEX,
  CUG_DLPACK_BOOL,
  CUG_DLPACK_FLOAT8_E4M3FN = 10, /* from DLPack 1.1 on */
  CUG_DLPACK_FLOAT8_E5M2 = 12,
};

#define CUG_DLPACK_READ_ONLY 1

typedef struct
{
  gpointer data;
  gint32 device_type;
  gint32 device_id;
  gint32 n_dimensions;
  guint8 code;
  guint8 bits;
  guint16 lanes;
  gint64 *shape;
  gint64 *strides; /* in elements; NULL for row-major */
  guint64 byte_offset;
} CugDLTensor;

typedef struct
{
  CugDLTensor tensor;
  gpointer manager;
  GDestroyNotify deleter;
} CugDLManagedTensor;

typedef struct
{
  guint32 major;
  guint32 minor;
  gpointer manager;
  GDestroyNotify deleter;
  guint64 flags;
  CugDLTensor tensor;
} CugDLManagedTensorVersioned;
