/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-save-private.h"

#include "archive/cug-graph-encoding-private.h"
#include "archive/cug-whole-file-private.h"
#include "core/cug-stream-private.h"
#include "core/cug-wait-private.h"
#include "graph/cug-graph-private.h"

/* How long a wait for the stream goes without a look at the cancellable, in microseconds. */
#define POLL_INTERVAL 1000

struct _CugSave
{
  CugDevice *device;
  CugEvent *event;
  GPtrArray *names;
  GPtrArray *snapshots;

  const CugProgress *progress;
  CugPayload *payload;
  CugEncoder encoder;
  GVariant *manifest;
};

CugSave *
cug_save_new (CugDevice *device, CugStream *stream, GError **error)
{
  CugEvent *event;
  CugSave *self;

  if (cug_stream_get_running_timeline (stream, error) == NULL)
    return NULL;
  if (stream->device->context->handle != device->context->handle)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "The stream belongs to another device than the graphs");

  event = cug_stream_record (stream, error);
  if (event == NULL)
    return NULL;

  self = g_new (CugSave, 1);
  *self = (CugSave){
    .device = g_object_ref (device),
    .event = event,
    .names = g_ptr_array_new_with_free_func (g_free),
    .snapshots = g_ptr_array_new_with_free_func (cug_lifetime_unhold),
    .payload = cug_payload_new (),
    .encoder.condition_indices = g_hash_table_new (NULL, NULL),
    .encoder.condition_defaults = g_array_new (FALSE, FALSE, sizeof (guint32)),
  };
  return self;
}

void
cug_save_free (CugSave *self)
{
  g_clear_pointer (&self->manifest, g_variant_unref);
  g_clear_pointer (&self->encoder.memory, cug_memory_writer_free);
  g_clear_pointer (&self->encoder.code, cug_code_writer_free);
  g_hash_table_unref (self->encoder.condition_indices);
  g_array_unref (self->encoder.condition_defaults);
  cug_payload_free (self->payload);
  g_ptr_array_unref (self->names);
  g_ptr_array_unref (self->snapshots);
  g_object_unref (self->event);
  g_object_unref (self->device);
  g_free (self);
}

gboolean
cug_save_add_graph (CugSave *self, const char *name, CugGraph *graph, GError **error)
{
  CugTopology *topology = cug_graph_get_definition (graph, error);

  if (topology == NULL)
    return FALSE;

  g_ptr_array_add (self->names, g_strdup (name));
  g_ptr_array_add (self->snapshots, cug_topology_snapshot (topology));
  return TRUE;
}

static gboolean
wait_for_stream (CugSave *self, GError **error)
{
  GCancellable *cancellable = self->progress->cancellable;

  while (cancellable != NULL && !cug_event_is_done (self->event, NULL) &&
         !g_cancellable_is_cancelled (cancellable) && !cug_context_is_lost (self->device->context))
    {
      if (!cug_wait_check (error))
        return FALSE;
      g_usleep (POLL_INTERVAL);
    }

  return !g_cancellable_set_error_if_cancelled (cancellable, error) &&
         cug_event_synchronize (self->event, error);
}

static GVariant *
encode_graphs (CugSave *self, GError **error)
{
  g_auto (GVariantBuilder) graphs = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("a" CUG_GRAPH_TYPE));

  for (guint i = 0; i < self->names->len; i++)
    {
      const char *name = self->names->pdata[i];
      GVariant *record =
          cug_graph_record_encode (name, self->snapshots->pdata[i], &self->encoder, error);

      if (record == NULL)
        {
          g_prefix_error (error, "Cannot save graph “%s”: ", name);
          return NULL;
        }
      g_variant_builder_add_value (&graphs, record);
    }

  return g_variant_ref_sink (g_variant_builder_end (&graphs));
}

static gboolean
make_manifest (CugSave *self, const CugProgress *progress, GError **error)
{
  const GArray *defaults = self->encoder.condition_defaults;
  g_auto (CugScope) scope = { 0 };
  g_autoptr (GVariant) graphs = NULL;
  GVariant *memory, *conditions;

  self->progress = progress;
  if (!wait_for_stream (self, error) || !cug_scope_enter (&scope, self->device->context, error))
    return FALSE;

  self->encoder.memory = cug_memory_writer_new (self->device, self->payload, self->snapshots);
  self->encoder.code = cug_code_writer_new (self->device, self->payload);
  graphs = encode_graphs (self, error);
  if (graphs == NULL)
    return FALSE;

  memory = cug_memory_writer_end (self->encoder.memory,
                                  cug_code_writer_get_variables (self->encoder.code), error);
  if (memory == NULL)
    return FALSE;

  conditions = g_variant_new_fixed_array (G_VARIANT_TYPE_UINT32, defaults->data, defaults->len,
                                          sizeof (guint32));
  self->manifest =
      g_variant_new ("(sv***)", cug_device_get_name (self->device),
                     cug_code_writer_end (self->encoder.code), memory, conditions, graphs);
  g_variant_ref_sink (self->manifest);
  return TRUE;
}

static gboolean
write_container (GOutputStream *output, gpointer data, GError **error)
{
  CugSave *self = data;

  return cug_container_write (self->manifest, self->payload, output, self->progress, error);
}

gboolean
cug_save_to_file (CugSave *self, GFile *file, const CugProgress *progress, GError **error)
{
  return make_manifest (self, progress, error) &&
         cug_file_write_whole (file, write_container, self, progress->cancellable, error);
}

GBytes *
cug_save_to_bytes (CugSave *self, const CugProgress *progress, GError **error)
{
  g_autoptr (GOutputStream) output = NULL;
  g_autofree gpointer data = NULL;
  gsize size;

  if (!make_manifest (self, progress, error))
    return NULL;

  size = cug_container_measure (self->manifest, self->payload);
  data = g_try_malloc (size);
  if (data == NULL)
    return cug_fail_null (error, OUT_OF_MEMORY,
                          "The host has no room for %zu bytes: save to a file instead", size);

  output = g_memory_output_stream_new (data, size, NULL, NULL);
  if (!write_container (output, self, error))
    return NULL;

  return g_bytes_new_take (g_steal_pointer (&data), size);
}
