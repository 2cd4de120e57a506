/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-load-private.h"

#include "archive/code/cug-code-check-private.h"
#include "archive/cug-graph-decoding-private.h"
#include "archive/cug-verifier-private.h"
#include "core/cug-stream.h"
#include "graph/cug-graph-private.h"

#define MOST_NAMES_LISTED 16

gboolean
cug_find_graph_name (GPtrArray *names, const char *name, guint *index, GError **error)
{
  g_autoptr (GString) others = NULL;
  g_autofree char *valid = NULL;

  if (g_ptr_array_find_with_equal_func (names, name, g_str_equal, index))
    return TRUE;

  valid = g_utf8_make_valid (name, -1);
  if (names->len == 0)
    return cug_fail (error, INVALID_ARGUMENT, "The archive has no graph “%s”: it has none", valid);

  others = g_string_new (NULL);
  for (guint i = 0; i < MIN (names->len, MOST_NAMES_LISTED); i++)
    g_string_append_printf (others, i > 0 ? ", “%s”" : "“%s”", (char *) names->pdata[i]);
  if (names->len > MOST_NAMES_LISTED)
    g_string_append_printf (others, " and %u more", names->len - MOST_NAMES_LISTED);

  return cug_fail (error, INVALID_ARGUMENT, "The archive has no graph “%s”: its graphs are %s",
                   valid, others->str);
}

static gboolean
read_graph_names (GVariant *records, GPtrArray *names, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);

  if (g_variant_n_children (records) > CUG_MOST_SAVED_GRAPHS)
    return cug_fail_malformed (error, "it has more than %d graphs", CUG_MOST_SAVED_GRAPHS);

  for (gsize i = 0; i < g_variant_n_children (records); i++)
    {
      char *name;

      g_variant_get_child (records, i, "(s***)", &name, NULL, NULL, NULL);
      g_ptr_array_add (names, name);
      if (*name == '\0' || !g_hash_table_add (seen, name))
        return cug_fail_malformed (error, "a graph has no name, or that of another");
    }

  return TRUE;
}

/* Memory is uploaded before all checksums are compared. No code is loaded until they all match. */
static gboolean
load_memory_and_code (CugDecoder *decoder,
                      const CugContainer *container,
                      const CugProgress *progress,
                      GError **error)
{
  g_autoptr (CugVerifier) verifier = cug_verifier_start (container, progress->cancellable);
  g_autoptr (GArray) regions = cug_regions_read (container, error);
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (GVariant) code = NULL;
  g_autoptr (GError) refusal = NULL;

  if (regions == NULL)
    return FALSE;

  decoder->memory = cug_memory_reader_new (container, regions, error);
  if (decoder->memory == NULL)
    return FALSE;

  stream = cug_stream_new (decoder->device, error);
  if (stream == NULL)
    return FALSE;

  /* A damaged binary may look like one for another device, so damage is reported first. */
  g_variant_get_child (container->manifest, CUG_MANIFEST_CODE, "v", &code);
  if (!cug_code_check (code, container, decoder->device, &refusal))
    {
      if (cug_verifier_finish (verifier, error))
        g_propagate_error (error, g_steal_pointer (&refusal));
      return FALSE;
    }

  if (!cug_regions_load (regions, container, verifier, stream, progress, error) ||
      !cug_verifier_finish (verifier, error))
    return FALSE;

  decoder->code = cug_code_load (code, container, decoder->device, progress->cancellable, error);
  return decoder->code != NULL &&
         cug_memory_reader_restore_variables (decoder->memory, decoder->code, stream, error);
}

static void
clear_decoder (CugDecoder *self)
{
  g_clear_pointer (&self->memory, cug_memory_reader_free);
  g_clear_pointer (&self->code, cug_code_free);
  g_clear_pointer (&self->condition_defaults, g_variant_unref);
  g_clear_pointer (&self->conditions, g_hash_table_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugDecoder, clear_decoder)

static GPtrArray *
build_graphs (CugDecoder *decoder,
              GVariant *records,
              GPtrArray *names,
              const char *only,
              GCancellable *cancellable,
              GError **error)
{
  g_autoptr (GPtrArray) graphs = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < names->len; i++)
    {
      g_autoptr (GVariant) record = g_variant_get_child_value (records, i);
      g_autoptr (CugTopology) topology = NULL;

      if (only != NULL && !g_str_equal (only, names->pdata[i]))
        continue;
      if (g_cancellable_set_error_if_cancelled (cancellable, error))
        return NULL;

      topology = cug_graph_record_decode (record, decoder, error);
      if (topology == NULL)
        {
          g_prefix_error (error, "Cannot load graph “%s”: ", (char *) names->pdata[i]);
          return NULL;
        }
      g_ptr_array_add (graphs, cug_topology_get_graph (topology, NULL));
    }

  return g_steal_pointer (&graphs);
}

GPtrArray *
cug_load_graphs (CugDevice *device,
                 GBytes *bytes,
                 const char *only,
                 GPtrArray *names,
                 const CugProgress *progress,
                 GError **error)
{
  g_autoptr (CugContainer) container =
      cug_container_open (bytes, G_VARIANT_TYPE (CUG_MANIFEST_TYPE), error);
  g_auto (CugDecoder) decoder = { .device = device };
  g_autoptr (GPtrArray) graphs = NULL;
  g_autoptr (GVariant) records = NULL;
  gsize total;

  if (container == NULL)
    return NULL;

  total = g_bytes_get_size (container->data);
  records = g_variant_get_child_value (container->manifest, CUG_MANIFEST_GRAPHS);
  if (!read_graph_names (records, names, error))
    return NULL;
  if (only != NULL && !cug_find_graph_name (names, only, NULL, error))
    return NULL;
  if (!cug_progress_report (progress, 0, total, error) ||
      !load_memory_and_code (&decoder, container, progress, error))
    return NULL;

  decoder.condition_defaults =
      g_variant_get_child_value (container->manifest, CUG_MANIFEST_CONDITIONS);
  decoder.conditions = g_hash_table_new_full (NULL, NULL, NULL, g_object_unref);
  graphs = build_graphs (&decoder, records, names, only, progress->cancellable, error);
  if (graphs == NULL || !cug_progress_report (progress, total, total, error))
    return NULL;

  return g_steal_pointer (&graphs);
}
