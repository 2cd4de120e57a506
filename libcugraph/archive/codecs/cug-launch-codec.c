/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Launches of our kernels and of other code's. */

#include "archive/cug-codec-private.h"
#include "kernel/cug-arguments.h"
#include "kernel/cug-launch-access-private.h"
#include "kernel/cug-launch-words-private.h"
#include "kernel/cug-program-private.h"

#define CONFIG_TYPE "(uuuuuuuuuub)"
#define INHERITED_TYPE "(uuubii)"
#define EXTRA_TYPE "(uyy)"
#define LAUNCH_TYPE "(u" CONFIG_TYPE "m" INHERITED_TYPE "avba" EXTRA_TYPE ")"
#define LAUNCH_FORMAT "(u@" CONFIG_TYPE "m@" INHERITED_TYPE "@avb@a" EXTRA_TYPE ")"

/* An argument's type says what it is. */
#define BYTES_TYPE "(aya" CUG_RELOCATION_TYPE ")"
#define MEMORY_TYPE "u"
#define CONDITION_TYPE "(u)"
#define NUMBER_PORT_TYPE "(st)"

/* A file stores an extra operand's tag as its index here. */
static const CugOperandTag extra_tags[] = {
  CUG_OPERAND_SUSPECTED,
  CUG_OPERAND_DECLARED,
  CUG_OPERAND_IMPLIED,
  CUG_OPERAND_NAMED,
};

G_STATIC_ASSERT (CUG_ACCESS_READ == 1 && CUG_ACCESS_WRITE == 2);

static const CugParameter *
get_launch_parameter (const CugLaunch *self, guint index)
{
  return &g_array_index (self->parameters, CugParameter, index);
}

static guint
get_first_extra (const CugLaunch *self)
{
  return 1 + self->parameters->len;
}

/* A word that is an address gets a relocation, and is stored as 0. @owner is the operand that it is
 * known to point into, or 0. */
static gboolean
encode_argument_word (const CugLaunch *self,
                      guint owner,
                      guint64 place,
                      guint64 *word,
                      CugEncoder *encoder,
                      GVariantBuilder *relocations,
                      GError **error)
{
  guint64 offset;
  guint32 span;

  if (owner != 0)
    {
      if (!cug_memory_writer_add (encoder->memory, &self->operands[owner], &span, error))
        return FALSE;
      offset = *word - self->operands[owner].address;
    }
  else if (self->is_declared)
    {
      return TRUE;
    }
  else if (!cug_memory_writer_add_pointee (encoder->memory, *word, &span, &offset))
    {
      if (!cug_memory_writer_is_address (encoder->memory, *word))
        return TRUE;
      return cug_fail (error, NOT_SUPPORTED,
                       "It holds an address of memory that no node names: list all that the "
                       "kernel uses with declare_access()");
    }

  g_variant_builder_add (relocations, CUG_RELOCATION_TYPE, place, span, offset);
  *word = 0;
  return TRUE;
}

static GVariant *
encode_argument_bytes (const CugLaunch *self, guint index, CugEncoder *encoder, GError **error)
{
  g_auto (GVariantBuilder) relocations =
      G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("a" CUG_RELOCATION_TYPE));
  gsize size = get_launch_parameter (self, index)->size;
  g_autofree guint64 *words = g_memdup2 (cug_launch_get_pointers (self)[index], size);

  for (guint i = 0; cug_launch_may_hold_addresses (self, index) && i < size / sizeof *words; i++)
    if (!encode_argument_word (self, cug_launch_get_owner (self, index, i), i * sizeof *words,
                               &words[i], encoder, &relocations, error))
      return NULL;

  return g_variant_new ("(@ay@a" CUG_RELOCATION_TYPE ")",
                        g_variant_new_fixed_array (G_VARIANT_TYPE_BYTE, words, size, 1),
                        g_variant_builder_end (&relocations));
}

static GVariant *
encode_argument (const CugLaunch *self, guint index, CugEncoder *encoder, GError **error)
{
  const CugOperand *operand = &self->operands[1 + index];
  guint32 span;

  if (operand->tag == CUG_OPERAND_CONDITION)
    return g_variant_new (CONDITION_TYPE, cug_encoder_add_condition (encoder, operand->object));
  if (operand->tag == CUG_OPERAND_NUMBER_PORT)
    return g_variant_new (NUMBER_PORT_TYPE, g_quark_to_string (operand->port), operand->address);
  if (!cug_operand_is_memory (operand))
    return encode_argument_bytes (self, index, encoder, error);
  if (!cug_memory_writer_add (encoder->memory, operand, &span, error))
    return NULL;

  return g_variant_new (MEMORY_TYPE, span);
}

static gboolean
encode_extras (const CugLaunch *self, CugEncoder *encoder, GVariantBuilder *extras, GError **error)
{
  if (self->operation.n_operands - get_first_extra (self) > CUG_MOST_SAVED_OPERANDS)
    return cug_fail (error, NOT_SUPPORTED,
                     "A file holds at most %d declared buffers for a kernel: declare fewer and "
                     "larger ones",
                     CUG_MOST_SAVED_OPERANDS);

  for (guint i = get_first_extra (self); i < self->operation.n_operands; i++)
    {
      const CugOperand *operand = &self->operands[i];
      guint8 tag = 0;
      guint32 span;

      if (!cug_memory_writer_add (encoder->memory, operand, &span, error))
        return FALSE;

      while (extra_tags[tag] != operand->tag)
        tag++;
      g_variant_builder_add (extras, EXTRA_TYPE, span, operand->access, tag);
    }

  return TRUE;
}

/* Whether the kernel's access is undeclared, or includes memory that no argument leads to. */
static gboolean
may_follow_addresses (const CugLaunch *self)
{
  for (guint i = get_first_extra (self); i < self->operation.n_operands; i++)
    if (self->operands[i].tag == CUG_OPERAND_DECLARED && !cug_launch_has_word_of (self, i))
      return TRUE;

  return !self->is_declared;
}

static void
suspect_address_tables (const CugLaunch *self, CugEncoder *encoder)
{
  if (!may_follow_addresses (self))
    return;

  for (guint i = 1; i < self->operation.n_operands; i++)
    {
      const CugParameter *parameter =
          i < get_first_extra (self) ? get_launch_parameter (self, i - 1) : NULL;
      gboolean holds_numbers = parameter != NULL &&
                               cug_parameter_kind_is_plain (parameter->target_kind) &&
                               !cug_parameter_has_wide_integers (parameter);

      if (cug_operand_is_memory (&self->operands[i]) && !holds_numbers)
        cug_memory_writer_suspect (encoder->memory, &self->operands[i], encoder->vertex);
    }
}

/* Only a compiler can tell, so a program from a binary is taken to use no textures. */
static gboolean
takes_texture (const CugLaunch *self)
{
  const CugKernel *kernel = cug_launch_get_kernel (self);

  if (kernel->program == NULL || kernel->program->source == NULL ||
      !kernel->function->uses_textures)
    return FALSE;

  for (guint i = 0; i < self->parameters->len; i++)
    if (cug_launch_may_hold_addresses (self, i) ||
        cug_parameter_has_wide_integers (get_launch_parameter (self, i)))
      return TRUE;

  return FALSE;
}

static GVariant *
encode_config (const CugLaunchConfig *config)
{
  return g_variant_new (CONFIG_TYPE, config->grid_x, config->grid_y, config->grid_z,
                        config->block_x, config->block_y, config->block_z, config->shared_memory,
                        config->cluster_x, config->cluster_y, config->cluster_z,
                        config->cooperative != FALSE);
}

static GVariant *
encode_inherited (const CugInheritedAttributes *inherited)
{
  return g_variant_new (INHERITED_TYPE, inherited->cluster[0], inherited->cluster[1],
                        inherited->cluster[2], inherited->cooperative != FALSE, inherited->priority,
                        inherited->cluster_policy);
}

static GVariant *
encode_launch (const CugOperation *operation, CugEncoder *encoder, GError **error)
{
  g_auto (GVariantBuilder) arguments = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("av"));
  g_auto (GVariantBuilder) extras = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("a" EXTRA_TYPE));
  const CugLaunch *self = (const CugLaunch *) operation;
  guint kernel;

  if (takes_texture (self))
    return cug_fail_null (error, NOT_SUPPORTED,
                          "It may use a texture or a surface, whose memory no node names: read a "
                          "buffer instead");
  if (!cug_code_writer_add_kernel (encoder->code, cug_launch_get_kernel (self), &kernel, error))
    return NULL;

  for (guint i = 0; i < self->parameters->len; i++)
    {
      GVariant *argument = encode_argument (self, i, encoder, error);

      if (argument == NULL)
        {
          cug_launch_blame (self, i, error);
          return NULL;
        }
      g_variant_builder_add (&arguments, "v", argument);
    }

  if (!encode_extras (self, encoder, &extras, error))
    return NULL;

  suspect_address_tables (self, encoder);
  return g_variant_new (LAUNCH_FORMAT, kernel, encode_config (&self->config),
                        self->is_foreign ? encode_inherited (&self->inherited) : NULL,
                        g_variant_builder_end (&arguments), self->is_declared != FALSE,
                        g_variant_builder_end (&extras));
}

static gboolean
decode_argument_bytes (
    CugLaunch *self, guint index, GVariant *record, CugDecoder *decoder, GError **error)
{
  g_autoptr (GVariant) bytes = NULL, relocations = NULL;
  gpointer storage = cug_launch_get_pointers (self)[index];
  gsize size = get_launch_parameter (self, index)->size;

  g_variant_get (record, "(**)", &bytes, &relocations);
  if (g_variant_get_size (bytes) != size)
    return cug_fail (error, NOT_SUPPORTED,
                     "It had %zu bytes where the file was saved, and has %zu on this device",
                     g_variant_get_size (bytes), size);

  g_variant_store (bytes, storage);
  return cug_memory_reader_relocate (decoder->memory, relocations, !self->is_declared, storage,
                                     size, error);
}

static gboolean
decode_number_port (CugLaunch *self, guint index, GVariant *record, GError **error)
{
  const CugParameter *parameter = get_launch_parameter (self, index);
  CugOperand *operand = &self->operands[1 + index];
  const char *name;

  if (parameter->kind != CUG_PARAMETER_KIND_SCALAR || parameter->size > sizeof operand->address)
    return cug_fail_malformed (error, "a number port is passed where no number is taken");

  g_variant_get (record, "(&st)", &name, &operand->address);
  operand->tag = CUG_OPERAND_NUMBER_PORT;
  operand->port = g_quark_from_string (name);
  return TRUE;
}

/* Objects go through the conversion that a caller's arguments do. */
static gboolean
decode_argument (
    CugLaunch *self, guint index, GVariant *record, CugDecoder *decoder, GError **error)
{
  const char *type = g_variant_get_type_string (record);
  CugOperand operand = { 0 };
  guint32 number;

  if (g_str_equal (type, BYTES_TYPE))
    {
      if (!decode_argument_bytes (self, index, record, decoder, error))
        return cug_launch_blame (self, index, error);
      return TRUE;
    }
  if (g_str_equal (type, NUMBER_PORT_TYPE))
    return decode_number_port (self, index, record, error);
  if (!g_str_equal (type, MEMORY_TYPE) && !g_str_equal (type, CONDITION_TYPE))
    return cug_fail_malformed (error, "a kernel has an argument of an unknown kind");

  g_variant_get (record, type, &number);
  if (g_str_equal (type, CONDITION_TYPE))
    operand.object = cug_decoder_get_condition (decoder, number, error);
  else if (!cug_memory_reader_get (decoder->memory, number, CUG_ACCESS_READ, &operand, error))
    return FALSE;

  return operand.object != NULL &&
         cug_launch_set_argument (self, index, CUG_ARG ((CugBuffer *) operand.object), error);
}

static CugOperation *
decode_extras (const CugLaunch *self, GVariant *list, CugDecoder *decoder, GError **error)
{
  gsize count = g_variant_n_children (list);
  g_autofree CugOperand *extras = NULL;

  if (count > CUG_MOST_SAVED_OPERANDS)
    return cug_fail_malformed_null (error, "a kernel has more than %d declared buffers",
                                    CUG_MOST_SAVED_OPERANDS);

  extras = g_new (CugOperand, count);
  for (gsize i = 0; i < count; i++)
    {
      guint8 access, tag;
      guint32 span;

      g_variant_get_child (list, i, EXTRA_TYPE, &span, &access, &tag);
      if (access == 0 || access > CUG_ACCESS_READ_WRITE || tag >= G_N_ELEMENTS (extra_tags))
        return cug_fail_malformed_null (error, "a kernel uses a buffer in an unknown way");
      if (!cug_memory_reader_get (decoder->memory, span, access, &extras[i], error))
        return NULL;
      extras[i].tag = extra_tags[tag];
    }

  return cug_launch_copy_with_extras (self, extras, count, error);
}

static CugLaunch *
new_blank_launch (CugKernel *kernel, GVariant *config_record, GError **error)
{
  g_autofree CugLaunch *sketch = NULL;
  CugLaunchConfig config = { 0 };
  CugLaunchShape shape;

  if (!cug_launch_measure (&shape, kernel, 0, error))
    return NULL;

  g_variant_get (config_record, CONFIG_TYPE, &config.grid_x, &config.grid_y, &config.grid_z,
                 &config.block_x, &config.block_y, &config.block_z, &config.shared_memory,
                 &config.cluster_x, &config.cluster_y, &config.cluster_z, &config.cooperative);
  sketch = g_malloc (shape.size);
  cug_launch_init (sketch, &shape, &config);
  return cug_operation_copy (&sketch->operation, error);
}

static CugOperation *
decode_launch (const CugCodec *codec, GVariant *record, CugDecoder *decoder, GError **error)
{
  g_autoptr (GVariant) config = NULL, inherited = NULL, arguments = NULL, extras = NULL;
  g_autoptr (CugOperation) operation = NULL;
  gboolean is_declared;
  CugKernel *kernel;
  CugLaunch *self;
  guint32 index;

  g_variant_get (record, LAUNCH_FORMAT, &index, &config, &inherited, &arguments, &is_declared,
                 &extras);
  kernel = cug_code_get_kernel (decoder->code, index, error);
  if (kernel == NULL)
    return NULL;

  self = new_blank_launch (kernel, config, error);
  operation = (CugOperation *) self;
  if (self == NULL || !cug_launch_check_count (self, g_variant_n_children (arguments), error))
    return NULL;

  self->is_declared = is_declared;
  self->is_foreign = inherited != NULL;
  if (inherited != NULL)
    g_variant_get (inherited, INHERITED_TYPE, &self->inherited.cluster[0],
                   &self->inherited.cluster[1], &self->inherited.cluster[2],
                   &self->inherited.cooperative, &self->inherited.priority,
                   &self->inherited.cluster_policy);

  for (guint i = 0; i < self->parameters->len; i++)
    {
      g_autoptr (GVariant) argument = NULL;

      g_variant_get_child (arguments, i, "v", &argument);
      if (!decode_argument (self, i, argument, decoder, error))
        return NULL;
    }

  return decode_extras (self, extras, decoder, error);
}

CUG_DEFINE_CODEC (launch,
                  .klass = &cug_launch_class,
                  .type = LAUNCH_TYPE,
                  .encode = encode_launch,
                  .decode = decode_launch)
