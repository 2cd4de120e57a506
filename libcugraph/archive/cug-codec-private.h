/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/code/cug-code-writer-private.h"
#include "archive/cug-memory-reader-private.h"
#include "archive/cug-memory-writer-private.h"

/* How each kind of operation is saved and loaded. A kind with no codec is refused. */

typedef struct
{
  CugMemoryWriter *memory;
  CugCodeWriter *code;
  GHashTable *condition_indices;
  GArray *condition_defaults;
  const CugVertex *vertex; /* whose operation is being encoded */
} CugEncoder;

typedef struct
{
  CugDevice *device;
  CugMemoryReader *memory;
  CugCode *code;
  GVariant *condition_defaults;
  GHashTable *conditions; /* by index */
} CugDecoder;

guint32 cug_encoder_add_condition (CugEncoder *self, CugCondition *condition);
CugCondition *cug_decoder_get_condition (CugDecoder *self, guint32 index, GError **error);

typedef struct _CugCodec CugCodec;

struct _CugCodec
{
  const CugOperationClass *klass;
  const char *type; /* of its records */
  guint least_bodies;
  guint most_bodies;

  /* Returns a floating reference. */
  GVariant *(*encode) (const CugOperation *operation, CugEncoder *encoder, GError **error);

  /* Checks what the operation's own check takes for granted, and returns a copy. */
  CugOperation *(*decode) (const CugCodec *self,
                           GVariant *record,
                           CugDecoder *decoder,
                           GError **error);

  const CugCodec *next;
};

void cug_codec_register (CugCodec *self);

/* Finds a codec by the name of its operation's class. Returns NULL if there is none. */
const CugCodec *cug_codec_lookup (const char *name);

/* Defines a codec, and registers it as the program or library is loaded. */
#define CUG_DEFINE_CODEC(name, ...)                                                                \
  __attribute__ ((constructor)) static void name##_codec_register (void)                           \
  {                                                                                                \
    static CugCodec codec = { __VA_ARGS__ };                                                       \
    cug_codec_register (&codec);                                                                   \
  }
