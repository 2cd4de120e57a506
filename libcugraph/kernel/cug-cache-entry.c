/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-cache-entry-private.h"

/* An entry is a SHA-256 digest and then a GVariant. Text is kept as bytes, since neither a path nor
 * a compiler's log need be UTF-8. */
#define DIGEST_SIZE 32
#define PARAMETER_TYPE "(uuuuub)"
#define SYMBOL_TYPE "(ayayma" PARAMETER_TYPE "u)"
#define ENTRY_TYPE "(aymaya" SYMBOL_TYPE "a" SYMBOL_TYPE "aayb" CUG_CACHE_INPUTS_TYPE ")"

/* Raise the number when a field's meaning changes. */
#define FORMAT "1 " ENTRY_TYPE " " G_STRINGIFY (G_BYTE_ORDER)

enum
{
  FIELD_IMAGE,
  FIELD_LOG,
  FIELD_KERNELS,
  FIELD_VARIABLES,
  FIELD_INCLUDES,
  FIELD_HAS_MUTABLE_GLOBALS,
  FIELD_INPUTS,
  N_FIELDS
};

static void
compute_entry_digest (const char *key, const guint8 *payload, gsize size, guint8 *digest)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  gsize digest_size = DIGEST_SIZE;

  g_checksum_update (checksum, (const guchar *) FORMAT, -1);
  g_checksum_update (checksum, (const guchar *) key, -1);
  g_checksum_update (checksum, payload, (gssize) size);
  g_checksum_get_digest (checksum, digest, &digest_size);
}

static GVariant *
encode_parameters (GArray *parameters)
{
  GVariantBuilder list;

  if (parameters == NULL)
    return NULL;

  g_variant_builder_init (&list, G_VARIANT_TYPE ("a" PARAMETER_TYPE));
  for (guint i = 0; i < parameters->len; i++)
    {
      const CugParameter *parameter = &g_array_index (parameters, CugParameter, i);

      g_variant_builder_add (&list, PARAMETER_TYPE, parameter->kind, parameter->target_kind,
                             parameter->data_type, parameter->size, parameter->alignment,
                             parameter->is_const);
    }

  return g_variant_builder_end (&list);
}

static GArray *
decode_parameters (GVariant *list)
{
  GArray *parameters;
  CugParameter parameter;
  GVariantIter iter;

  if (list == NULL)
    return NULL;

  parameters = g_array_new (FALSE, FALSE, sizeof parameter);
  g_variant_iter_init (&iter, list);
  while (g_variant_iter_next (&iter, PARAMETER_TYPE, &parameter.kind, &parameter.target_kind,
                              &parameter.data_type, &parameter.size, &parameter.alignment,
                              &parameter.is_const))
    g_array_append_val (parameters, parameter);

  return parameters;
}

static GVariant *
encode_symbols (GPtrArray *symbols)
{
  GVariantBuilder list;

  g_variant_builder_init (&list, G_VARIANT_TYPE ("a" SYMBOL_TYPE));
  for (guint i = 0; i < symbols->len; i++)
    {
      const CugSymbol *symbol = symbols->pdata[i];

      g_variant_builder_add (&list, "(^ay^aym@a" PARAMETER_TYPE "u)", symbol->name, symbol->symbol,
                             encode_parameters (symbol->parameters), symbol->traits);
    }

  return g_variant_builder_end (&list);
}

static void
decode_symbols (GVariant *list, GPtrArray *symbols)
{
  for (gsize i = 0; i < g_variant_n_children (list); i++)
    {
      g_autofree char *name = NULL;
      g_autofree char *symbol = NULL;
      g_autoptr (GVariant) parameters = NULL;
      CugSymbol *decoded;
      guint32 traits;

      g_variant_get_child (list, i, "(^ay^aym@a" PARAMETER_TYPE "u)", &name, &symbol, &parameters,
                           &traits);
      decoded = cug_symbol_new (name, symbol, decode_parameters (parameters));
      decoded->traits = traits;
      g_ptr_array_add (symbols, decoded);
    }
}

GBytes *
cug_cache_entry_encode (const char *key, const CugBinary *binary, GVariant *inputs)
{
  GVariant *log = binary->log != NULL ? g_variant_new_bytestring (binary->log) : NULL;
  GVariant *fields[N_FIELDS] = {
    [FIELD_IMAGE] = g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING, binary->image, TRUE),
    [FIELD_LOG] = g_variant_new_maybe (G_VARIANT_TYPE_BYTESTRING, log),
    [FIELD_KERNELS] = encode_symbols (binary->kernels),
    [FIELD_VARIABLES] = encode_symbols (binary->variables),
    [FIELD_INCLUDES] = g_variant_new_bytestring_array (
        (const char *const *) binary->includes->pdata, binary->includes->len),
    [FIELD_HAS_MUTABLE_GLOBALS] = g_variant_new_boolean (binary->has_mutable_globals != FALSE),
    [FIELD_INPUTS] = inputs,
  };
  g_autoptr (GVariant) payload = g_variant_ref_sink (g_variant_new_tuple (fields, N_FIELDS));
  gsize size = g_variant_get_size (payload);
  guint8 *entry = g_malloc (DIGEST_SIZE + size);

  g_variant_store (payload, entry + DIGEST_SIZE);
  compute_entry_digest (key, entry + DIGEST_SIZE, size, entry);
  return g_bytes_new_take (entry, DIGEST_SIZE + size);
}

static CugBinary *
decode_binary (GVariant *payload)
{
  g_autoptr (GVariant) image = g_variant_get_child_value (payload, FIELD_IMAGE);
  g_autoptr (GVariant) kernels = g_variant_get_child_value (payload, FIELD_KERNELS);
  g_autoptr (GVariant) variables = g_variant_get_child_value (payload, FIELD_VARIABLES);
  g_autoptr (GVariant) log = NULL;
  g_autofree char **includes = NULL;
  CugBinary *binary = cug_binary_new ();

  /* As the first field, the image is as well aligned as the entry. */
  binary->image = g_variant_get_data_as_bytes (image);
  decode_symbols (kernels, binary->kernels);
  decode_symbols (variables, binary->variables);
  g_variant_get_child (payload, FIELD_HAS_MUTABLE_GLOBALS, "b", &binary->has_mutable_globals);

  g_variant_get_child (payload, FIELD_LOG, "m@ay", &log);
  if (log != NULL)
    binary->log = g_variant_dup_bytestring (log, NULL);

  g_variant_get_child (payload, FIELD_INCLUDES, "^aay", &includes);
  for (gsize i = 0; includes[i] != NULL; i++)
    g_ptr_array_add (binary->includes, includes[i]);

  return binary;
}

CugBinary *
cug_cache_entry_decode (const char *key, GBytes *entry, GVariant **inputs)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (entry, &size);
  g_autoptr (GBytes) bytes = NULL;
  g_autoptr (GVariant) payload = NULL;
  guint8 digest[DIGEST_SIZE];

  if (size <= DIGEST_SIZE)
    return NULL;

  compute_entry_digest (key, data + DIGEST_SIZE, size - DIGEST_SIZE, digest);
  if (memcmp (digest, data, DIGEST_SIZE) != 0)
    return NULL;

  bytes = g_bytes_new_from_bytes (entry, DIGEST_SIZE, size - DIGEST_SIZE);
  payload =
      g_variant_ref_sink (g_variant_new_from_bytes (G_VARIANT_TYPE (ENTRY_TYPE), bytes, FALSE));
  *inputs = g_variant_get_child_value (payload, FIELD_INPUTS);
  return decode_binary (payload);
}
