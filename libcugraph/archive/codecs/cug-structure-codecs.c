/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Nodes that only order or contain others. */

#include "archive/cug-codec-private.h"
#include "graph/model/cug-structure-private.h"
#include "kernel/cug-condition.h"

/* Whether the node reads its condition from memory; then the index of that span, or of the condition. */
#define CONDITIONAL_TYPE "(bu)"

static GVariant *
encode_nothing (const CugOperation *operation, CugEncoder *encoder, GError **error)
{
  return g_variant_new ("()");
}

static CugOperation *
new_structure (const CugCodec *codec, CugCondition *condition, GError **error)
{
  CugStructure structure;

  if (!cug_structure_init (&structure, codec->klass, condition, error))
    return NULL;

  return cug_operation_copy (&structure.operation, error);
}

static CugOperation *
decode_nothing (const CugCodec *codec, GVariant *record, CugDecoder *decoder, GError **error)
{
  return new_structure (codec, NULL, error);
}

static GVariant *
encode_conditional (const CugOperation *operation, CugEncoder *encoder, GError **error)
{
  CugOperand value = operation->operands[CUG_CONDITION_VALUE];
  guint32 span;

  if (!cug_conditional_reads_memory (operation))
    return g_variant_new (
        CONDITIONAL_TYPE, FALSE,
        cug_encoder_add_condition (encoder, cug_conditional_get_condition (operation)));

  value.object = NULL;
  if (!cug_memory_writer_add (encoder->memory, &value, &span, error))
    return NULL;

  return g_variant_new (CONDITIONAL_TYPE, TRUE, span);
}

static CugOperation *
decode_conditional (const CugCodec *codec, GVariant *record, CugDecoder *decoder, GError **error)
{
  g_autoptr (CugCondition) condition = NULL;
  gboolean reads_memory;
  CugOperand value;
  guint32 index;

  g_variant_get (record, CONDITIONAL_TYPE, &reads_memory, &index);
  if (!reads_memory)
    g_set_object (&condition, cug_decoder_get_condition (decoder, index, error));
  else if (cug_memory_reader_get (decoder->memory, index, CUG_ACCESS_READ, &value, error))
    condition = cug_condition_new_from_buffer (cug_operand_get_buffer (&value), error);

  return condition != NULL ? new_structure (codec, condition, error) : NULL;
}

#define DEFINE_PLAIN_CODEC(name, n_bodies)                                                         \
  CUG_DEFINE_CODEC (name, .klass = &cug_##name##_class, .type = "()", .least_bodies = (n_bodies),  \
                    .most_bodies = (n_bodies), .encode = encode_nothing, .decode = decode_nothing)

#define DEFINE_CONDITIONAL_CODEC(name, most)                                                       \
  CUG_DEFINE_CODEC (name, .klass = &cug_##name##_class.operation, .type = CONDITIONAL_TYPE,        \
                    .least_bodies = 1, .most_bodies = (most), .encode = encode_conditional,        \
                    .decode = decode_conditional)

DEFINE_PLAIN_CODEC (empty, 0)
DEFINE_PLAIN_CODEC (child, 1)
DEFINE_CONDITIONAL_CODEC (if, 2)
DEFINE_CONDITIONAL_CODEC (while, 1)
DEFINE_CONDITIONAL_CODEC (switch, CUG_MAX_NODES)
