/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a file holds, read with no device. */

#include "archive/code/cug-code-check-private.h"
#include "archive/cug-archive.h"
#include "archive/cug-files-private.h"
#include "archive/cug-graph-decoding-private.h"
#include "archive/cug-verifier-private.h"
#include "core/cug-object-private.h"
#include "cug-enums.h"

static GVariant *
count_nodes_by_kind (GVariant *topologies, GError **error)
{
  g_auto (GVariantBuilder) result = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("a{su}"));
  g_autoptr (GHashTable) counts = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) kinds = g_ptr_array_new ();

  for (gsize i = 0; i < g_variant_n_children (topologies); i++)
    {
      g_autoptr (GVariant) nodes = g_variant_get_child_value (topologies, i);

      for (gsize j = 0; j < g_variant_n_children (nodes); j++)
        {
          g_autoptr (GVariant) node = g_variant_get_child_value (nodes, j);
          const CugCodec *codec;
          const char *kind;
          guint count;

          g_variant_get_child (node, 0, "&s", &kind);
          codec = cug_codec_lookup (kind);
          if (codec == NULL)
            return cug_fail_malformed_null (error, "a node is of an unknown kind");

          count = GPOINTER_TO_UINT (g_hash_table_lookup (counts, codec));
          if (g_hash_table_insert (counts, (gpointer) codec, GUINT_TO_POINTER (count + 1)))
            g_ptr_array_add (kinds, (gpointer) codec);
        }
    }

  for (guint i = 0; i < kinds->len; i++)
    g_variant_builder_add (&result, "{su}", ((CugCodec *) kinds->pdata[i])->klass->name,
                           GPOINTER_TO_UINT (g_hash_table_lookup (counts, kinds->pdata[i])));

  return g_variant_builder_end (&result);
}

static gboolean
describe_span (GVariantDict *port, GVariant *spans, guint32 index, GError **error)
{
  g_autoptr (GVariant) view = NULL, shape = NULL, strides = NULL;
  guint64 size;
  guint8 type;

  if (index >= g_variant_n_children (spans))
    return cug_fail_malformed (error, "it refers to a span of memory that it lacks");

  g_variant_get_child (spans, index, CUG_SPAN_FORMAT, NULL, NULL, &size, NULL, &view);
  g_variant_dict_insert (port, "size", "t", size);
  if (view == NULL)
    return TRUE;

  g_variant_get (view, "(y**t)", &type, &shape, &strides, NULL);
  if (!cug_enum_check (CUG_TYPE_DATA_TYPE, type, NULL) ||
      g_variant_n_children (shape) > CUG_MAX_DIMENSIONS ||
      g_variant_n_children (shape) != g_variant_n_children (strides))
    return cug_fail_malformed (error, "a port has a type or a shape that no view has");

  g_variant_dict_insert (port, "type", "s", cug_enum_get_nick (CUG_TYPE_DATA_TYPE, type));
  g_variant_dict_insert_value (port, "shape", shape);
  g_variant_dict_insert_value (port, "strides", strides);
  return TRUE;
}

static GVariant *
describe_port (GVariant *record, GVariant *spans, GError **error)
{
  g_auto (GVariantDict) port = G_VARIANT_DICT_INIT (NULL);
  g_autoptr (GVariant) value = NULL;
  const char *name;
  CugNumber number;
  guint8 direction;

  g_variant_get (record, "(&syv)", &name, &direction, &value);
  g_variant_dict_insert (&port, "name", "s", name);
  g_variant_dict_insert (&port, "direction", "s",
                         direction == CUG_PORT_DIRECTION_INPUT ? "input" : "output");

  if (g_variant_is_of_type (value, G_VARIANT_TYPE_UINT32))
    {
      if (!describe_span (&port, spans, g_variant_get_uint32 (value), error))
        return NULL;
      return g_variant_dict_end (&port);
    }

  if (!cug_number_decode (value, &number))
    return cug_fail_malformed_null (error, "a port has a value of an unknown kind");

  if (number.form == CUG_NUMBER_REAL)
    g_variant_dict_insert (&port, "number", "d", number.as_real);
  else
    g_variant_dict_insert (&port, "number", number.form == CUG_NUMBER_SIGNED ? "x" : "t",
                           number.as_unsigned);
  return g_variant_dict_end (&port);
}

typedef GVariant *(*DescribeFunc) (GVariant *record, GVariant *spans, GError **error);

static GVariant *
describe_each (GVariant *records, DescribeFunc describe, GVariant *spans, GError **error)
{
  g_auto (GVariantBuilder) list = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("aa{sv}"));

  for (gsize i = 0; i < g_variant_n_children (records); i++)
    {
      g_autoptr (GVariant) record = g_variant_get_child_value (records, i);
      GVariant *description = describe (record, spans, error);

      if (description == NULL)
        return NULL;
      g_variant_builder_add_value (&list, description);
    }

  return g_variant_builder_end (&list);
}

static GVariant *
describe_graph (GVariant *record, GVariant *spans, GError **error)
{
  g_auto (GVariantDict) graph = G_VARIANT_DICT_INIT (NULL);
  g_autoptr (GVariant) topologies = NULL, port_records = NULL;
  GVariant *nodes, *ports;
  const char *name;

  g_variant_get (record, "(&s***)", &name, &topologies, &port_records, NULL);
  g_variant_dict_insert (&graph, "name", "s", name);

  nodes = count_nodes_by_kind (topologies, error);
  if (nodes == NULL)
    return NULL;
  g_variant_dict_insert_value (&graph, "nodes", nodes);

  ports = describe_each (port_records, describe_port, spans, error);
  if (ports == NULL)
    return NULL;
  g_variant_dict_insert_value (&graph, "ports", ports);
  return g_variant_dict_end (&graph);
}

static gboolean
describe_memory (GVariantDict *result, const CugContainer *container, GError **error)
{
  g_autoptr (GArray) regions = cug_regions_read (container, error);
  guint64 stored = 0, blank = 0;

  if (regions == NULL)
    return FALSE;

  for (guint i = 0; i < regions->len; i++)
    {
      const CugRegion *region = &g_array_index (regions, CugRegion, i);

      if (cug_region_kind_is_stored (region->kind))
        stored += region->size;
      else if (region->kind == CUG_REGION_BLANK)
        blank += region->size;
    }

  g_variant_dict_insert (result, "memory", "t", stored);
  g_variant_dict_insert (result, "blank-memory", "t", blank);
  return TRUE;
}

static GVariant *
describe_container (const CugContainer *container, GCancellable *cancellable, GError **error)
{
  g_autoptr (CugVerifier) verifier = cug_verifier_start (container, cancellable);
  g_autoptr (GVariant) code = NULL, spans = NULL, records = NULL, result = NULL;
  g_auto (GVariantDict) dict = G_VARIANT_DICT_INIT (NULL);
  const char *device;
  GVariant *graphs;

  g_variant_get (container->manifest, "(&sv(***)**)", &device, &code, NULL, &spans, NULL, NULL,
                 &records);
  if (!cug_verifier_finish (verifier, error) || !cug_code_check (code, container, NULL, error) ||
      !describe_memory (&dict, container, error))
    return NULL;

  graphs = describe_each (records, describe_graph, spans, error);
  if (graphs == NULL)
    return NULL;

  g_variant_dict_insert (&dict, "version", "u", container->version);
  g_variant_dict_insert (&dict, "size", "t", container->size);
  g_variant_dict_insert (&dict, "device", "s", device);
  g_variant_dict_insert_value (&dict, "programs", cug_code_describe (code));
  g_variant_dict_insert_value (&dict, "graphs", graphs);

  /* Once it is serialised, the result no longer refers to the file's mapping. */
  result = g_variant_ref_sink (g_variant_dict_end (&dict));
  g_variant_get_data (result);
  return g_steal_pointer (&result);
}

/**
 * cug_archive_inspect:
 * @file: a `.cug` file
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Says what a file holds, and compares all of it with its checksums. It needs no device, and runs none
 * of the file's code. Later releases may add keys.
 *
 * | Of | Keys |
 * |---|---|
 * | The file | `version`, `size`, `device` (the name of the one that wrote it), `memory` (the bytes that are stored), `blank-memory` (those that loading allocates beside them), `programs`, `graphs` |
 * | A program | `foreign`, `has-source`, `architecture`, `size`, `kernels` |
 * | A graph | `name`, `nodes` (a count for each kind, at any depth), `ports` |
 * | A port | `name`, `direction`, and `number` or `size`; with a type also `type`, `shape` and `strides` |
 *
 * Returns: (transfer full): a dictionary, of the type `a{sv}`
 *
 * Since: 1.1
 */
GVariant *
cug_archive_inspect (GFile *file, GCancellable *cancellable, GError **error)
{
  g_autoptr (CugContainer) container = NULL;
  g_autoptr (GBytes) bytes = NULL;
  GVariant *result = NULL;

  g_return_val_if_fail (G_IS_FILE (file), NULL);

  bytes = cug_file_map (file, cancellable, error);
  if (bytes != NULL)
    container = cug_container_open (bytes, G_VARIANT_TYPE (CUG_MANIFEST_TYPE), error);
  if (container != NULL)
    result = describe_container (container, cancellable, error);

  if (result == NULL)
    cug_file_blame (file, error);
  return result;
}
