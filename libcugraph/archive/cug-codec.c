/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-codec-private.h"

#include "kernel/cug-condition.h"

/* This list is complete before any other code runs, and so needs no lock. */
static const CugCodec *codecs;

void
cug_codec_register (CugCodec *self)
{
  self->next = codecs;
  codecs = self;
}

const CugCodec *
cug_codec_lookup (const char *name)
{
  const CugCodec *codec = codecs;

  while (codec != NULL && !g_str_equal (codec->klass->name, name))
    codec = codec->next;

  return codec;
}

guint32
cug_encoder_add_condition (CugEncoder *self, CugCondition *condition)
{
  guint32 default_value = cug_condition_get_default_value (condition);
  gpointer index;

  if (g_hash_table_lookup_extended (self->condition_indices, condition, NULL, &index))
    return GPOINTER_TO_UINT (index);

  g_hash_table_insert (self->condition_indices, condition,
                       GUINT_TO_POINTER (self->condition_defaults->len));
  g_array_append_val (self->condition_defaults, default_value);
  return self->condition_defaults->len - 1;
}

CugCondition *
cug_decoder_get_condition (CugDecoder *self, guint32 index, GError **error)
{
  CugCondition *condition = g_hash_table_lookup (self->conditions, GUINT_TO_POINTER (index));
  guint32 default_value;

  if (condition != NULL)
    return condition;
  if (index >= g_variant_n_children (self->condition_defaults))
    return cug_fail_malformed_null (error, "it refers to a condition that it lacks");

  g_variant_get_child (self->condition_defaults, index, "u", &default_value);
  condition = cug_condition_new (default_value);
  g_hash_table_insert (self->conditions, GUINT_TO_POINTER (index), condition);
  return condition;
}
