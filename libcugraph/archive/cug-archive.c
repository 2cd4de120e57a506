/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-archive-private.h"

#include "archive/cug-files-private.h"
#include "archive/cug-load-private.h"
#include "archive/cug-manifest-private.h"
#include "core/cug-object-private.h"
#include "core/cug-releases-private.h"
#include "core/cug-stream.h"
#include "graph/cug-graph-private.h"

/**
 * CugArchive:
 *
 * Named graphs that are saved together, with their memory and their code, and that any language loads
 * again with no compiler and without the libraries that they were captured from. Graphs that share
 * memory, such as one model's for several sizes, store it once and share it after loading.
 *
 * ```c
 * g_autoptr (CugArchive) archive = cug_archive_new (device, &error);
 * g_autoptr (GFile) file = g_file_new_for_path ("model.cug");
 *
 * cug_archive_add_graph (archive, "forward", graph, &error);
 * cug_archive_save (archive, file, stream, NULL, &error);
 * ```
 *
 * For one graph, [method@Graph.save] and [ctor@Graph.new_from_file] are shorter. To save another
 * library's kernels, call [func@keep_foreign_code] before that library runs.
 *
 * **A file holds code, so loading one is running it.** Its checksums find damage, and not malice.
 *
 * See [Saving graphs](saving.html).
 *
 * Since: 1.1
 */
struct _CugArchive
{
  GObject parent_instance;

  CugDevice *device;

  GMutex lock;
  GPtrArray *names; /* both are NULL once it is closed */
  GPtrArray *graphs;
};

G_DEFINE_FINAL_TYPE (CugArchive, cug_archive, G_TYPE_OBJECT)

static void
cug_archive_finalize (GObject *object)
{
  CugArchive *self = CUG_ARCHIVE (object);

  g_clear_pointer (&self->names, g_ptr_array_unref);
  g_clear_pointer (&self->graphs, g_ptr_array_unref);
  g_clear_object (&self->device);
  g_mutex_clear (&self->lock);

  G_OBJECT_CLASS (cug_archive_parent_class)->finalize (object);
}

static void
cug_archive_class_init (CugArchiveClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_archive_finalize;

  /**
   * CugArchive:device:
   *
   * The device of its graphs; the default one if none is given.
   *
   * Since: 1.1
   */
  cug_class_add_device (klass, G_STRUCT_OFFSET (CugArchive, device));
}

static void
cug_archive_init (CugArchive *self)
{
  g_mutex_init (&self->lock);
  self->names = g_ptr_array_new_with_free_func (g_free);
  self->graphs = g_ptr_array_new_with_free_func (g_object_unref);
}

static GMutexLocker *
lock_open_archive (CugArchive *self, GError **error)
{
  g_autoptr (GMutexLocker) locker = NULL;

  g_return_val_if_fail (CUG_IS_ARCHIVE (self), NULL);

  if (!cug_thread_check (error) || cug_device_resolve (&self->device, error) == NULL)
    return NULL;

  locker = g_mutex_locker_new (&self->lock);
  if (self->names == NULL)
    return cug_fail_null (error, CLOSED, "The archive was closed");

  return g_steal_pointer (&locker);
}

/**
 * cug_archive_new:
 * @device: the device of its graphs
 * @error: return location for an error
 *
 * Makes an empty archive.
 *
 * Returns: (transfer full): the archive
 *
 * Since: 1.1
 */
CugArchive *
cug_archive_new (CugDevice *device, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  if (cug_device_resolve (&device, error) == NULL)
    return NULL;

  return g_object_new (CUG_TYPE_ARCHIVE, "device", device, NULL);
}

static GPtrArray *
load_graphs_from (CugDevice *device,
                  GFile *file,
                  GBytes *given,
                  const char *only,
                  GPtrArray *names,
                  const CugProgress *progress,
                  GError **error)
{
  g_autoptr (GBytes) bytes =
      file != NULL ? cug_file_map (file, progress->cancellable, error) : g_bytes_ref (given);
  GPtrArray *graphs = NULL;

  if (bytes != NULL && cug_device_resolve (&device, error) != NULL)
    graphs = cug_load_graphs (device, bytes, only, names, progress, error);
  if (graphs == NULL && file != NULL)
    cug_file_blame (file, error);

  return graphs;
}

CugArchive *
cug_archive_load (
    CugDevice *device, GFile *file, GBytes *bytes, const CugProgress *progress, GError **error)
{
  g_autoptr (CugArchive) self = g_object_new (CUG_TYPE_ARCHIVE, "device", device, NULL);
  GPtrArray *graphs = load_graphs_from (device, file, bytes, NULL, self->names, progress, error);

  if (graphs == NULL)
    return NULL;

  g_ptr_array_extend_and_steal (self->graphs, graphs);
  return g_steal_pointer (&self);
}

/**
 * cug_archive_new_from_file:
 * @device: the device to load it on
 * @file: a `.cug` file
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Loads the graphs of a file, with their memory and their code. The file is not needed afterwards.
 * A pipe or a device is refused: read it, and use [ctor@Archive.new_from_bytes].
 *
 * A file that is cut short, damaged or of another format fails with
 * %CUG_CUDA_ERROR_INVALID_ARGUMENT. One of a newer version, or with kernels for another GPU, fails
 * with %CUG_CUDA_ERROR_NOT_SUPPORTED. None of its code has been loaded then.
 *
 * Returns: (transfer full): the archive
 *
 * Since: 1.1
 */
CugArchive *
cug_archive_new_from_file (CugDevice *device,
                           GFile *file,
                           GCancellable *cancellable,
                           GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);
  g_return_val_if_fail (G_IS_FILE (file), NULL);

  return cug_archive_load (device, file, NULL, &(CugProgress){ .cancellable = cancellable }, error);
}

/**
 * cug_archive_new_from_bytes:
 * @device: the device to load it on
 * @bytes: the contents of a `.cug` file
 * @error: return location for an error
 *
 * Is [ctor@Archive.new_from_file] for bytes.
 *
 * Returns: (transfer full): the archive
 *
 * Since: 1.1
 */
CugArchive *
cug_archive_new_from_bytes (CugDevice *device, GBytes *bytes, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);
  g_return_val_if_fail (bytes != NULL, NULL);

  return cug_archive_load (device, NULL, bytes, &(CugProgress){ 0 }, error);
}

/**
 * cug_archive_get_device:
 * @self: an archive
 *
 * Gets the device of its graphs.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.1
 */
CugDevice *
cug_archive_get_device (CugArchive *self)
{
  g_return_val_if_fail (CUG_IS_ARCHIVE (self), NULL);

  cug_device_resolve (&self->device, NULL);
  return self->device;
}

/**
 * cug_archive_add_graph:
 * @self: an archive
 * @name: a name that no other of its graphs has; [ctor@Graph.new_from_file] loads `main`
 * @graph: a graph of the archive's device
 * @error: return location for an error
 *
 * Adds a graph, which is not copied: each saving takes it as it is then.
 *
 * Returns: whether it did
 *
 * Since: 1.1
 */
gboolean
cug_archive_add_graph (CugArchive *self, const char *name, CugGraph *graph, GError **error)
{
  g_autoptr (GMutexLocker) locker = NULL;
  CugTopology *topology;

  g_return_val_if_fail (name != NULL, FALSE);
  g_return_val_if_fail (CUG_IS_GRAPH (graph), FALSE);

  topology = cug_graph_get_definition (graph, error);
  if (topology == NULL)
    return FALSE;

  locker = lock_open_archive (self, error);
  if (locker == NULL)
    return FALSE;

  if (*name == '\0' || !g_utf8_validate (name, -1, NULL))
    return cug_fail (error, INVALID_ARGUMENT,
                     "A graph's name must be text in UTF-8, and not empty");
  if (g_ptr_array_find_with_equal_func (self->names, name, g_str_equal, NULL))
    return cug_fail (error, INVALID_ARGUMENT, "The archive has a graph “%s” already", name);
  if (self->names->len == CUG_MOST_SAVED_GRAPHS)
    return cug_fail (error, INVALID_ARGUMENT, "An archive has at most %d graphs",
                     CUG_MOST_SAVED_GRAPHS);
  if (topology->lifetime.context->handle != self->device->context->handle)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The graph belongs to another device than the archive");

  g_ptr_array_add (self->names, g_strdup (name));
  g_ptr_array_add (self->graphs, g_object_ref (graph));
  return TRUE;
}

/**
 * cug_archive_list_graphs:
 * @self: an archive
 *
 * Lists the names of its graphs, in the order in which they were added.
 *
 * Returns: (transfer full): the names; none if it is closed
 *
 * Since: 1.1
 */
char **
cug_archive_list_graphs (CugArchive *self)
{
  g_autoptr (GMutexLocker) locker = lock_open_archive (self, NULL);
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  for (guint i = 0; locker != NULL && i < self->names->len; i++)
    g_strv_builder_add (names, self->names->pdata[i]);

  return g_strv_builder_end (names);
}

/**
 * cug_archive_get_graph:
 * @self: an archive
 * @name: the graph's name
 * @error: return location for an error
 *
 * Gets one of its graphs, which outlasts the archive.
 *
 * Returns: (transfer full): the graph; the same one each time
 *
 * Since: 1.1
 */
CugGraph *
cug_archive_get_graph (CugArchive *self, const char *name, GError **error)
{
  g_autoptr (GMutexLocker) locker = NULL;
  guint index;

  g_return_val_if_fail (name != NULL, NULL);

  locker = lock_open_archive (self, error);
  if (locker == NULL || !cug_find_graph_name (self->names, name, &index, error))
    return NULL;

  return g_object_ref (self->graphs->pdata[index]);
}

CugSave *
cug_archive_begin_save (CugArchive *self, CugStream *stream, GError **error)
{
  g_autoptr (GMutexLocker) locker = lock_open_archive (self, error);
  g_autoptr (GPtrArray) names = NULL, graphs = NULL;
  g_autoptr (CugSave) save = NULL;

  if (locker == NULL)
    return NULL;

  names = g_ptr_array_copy (self->names, (GCopyFunc) (GCallback) g_strdup, NULL);
  graphs = g_ptr_array_copy (self->graphs, (GCopyFunc) (GCallback) g_object_ref, NULL);
  g_clear_pointer (&locker, g_mutex_locker_free);

  save = cug_save_new (self->device, stream, error);
  if (save == NULL)
    return NULL;

  for (guint i = 0; i < names->len; i++)
    if (!cug_save_add_graph (save, names->pdata[i], graphs->pdata[i], error))
      {
        g_prefix_error (error, "Cannot save graph “%s”: ", (char *) names->pdata[i]);
        return NULL;
      }

  return g_steal_pointer (&save);
}

/**
 * cug_archive_save:
 * @self: an archive
 * @file: where it goes; by custom the name ends in `.cug`
 * @stream: a stream that is not capturing
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Waits for @stream, and writes the graphs with their code and the memory that they use. It changes
 * nothing in the process. The file is written whole or not at all.
 *
 * A node that could not be restored fails with %CUG_CUDA_ERROR_NOT_SUPPORTED, its name and the cure.
 *
 * Returns: whether it did
 *
 * Since: 1.1
 */
gboolean
cug_archive_save (
    CugArchive *self, GFile *file, CugStream *stream, GCancellable *cancellable, GError **error)
{
  g_autoptr (CugSave) save = NULL;

  g_return_val_if_fail (G_IS_FILE (file), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  save = cug_archive_begin_save (self, stream, error);
  return save != NULL &&
         cug_save_to_file (save, file, &(CugProgress){ .cancellable = cancellable }, error);
}

/**
 * cug_archive_to_bytes:
 * @self: an archive
 * @stream: a stream that is not capturing
 * @error: return location for an error
 *
 * Is [method@Archive.save] into memory.
 *
 * Returns: (transfer full): what the file would hold
 *
 * Since: 1.1
 */
GBytes *
cug_archive_to_bytes (CugArchive *self, CugStream *stream, GError **error)
{
  g_autoptr (CugSave) save = NULL;

  g_return_val_if_fail (CUG_IS_STREAM (stream), NULL);

  save = cug_archive_begin_save (self, stream, error);
  return save != NULL ? cug_save_to_bytes (save, &(CugProgress){ 0 }, error) : NULL;
}

/**
 * cug_archive_close:
 * @self: an archive
 *
 * Lets go of its graphs, which stay open. Later calls fail with %CUG_CUDA_ERROR_CLOSED.
 *
 * Since: 1.1
 */
void
cug_archive_close (CugArchive *self)
{
  GMutexLocker *locker = lock_open_archive (self, NULL);
  GPtrArray *graphs;

  if (locker == NULL)
    return;

  g_clear_pointer (&self->names, g_ptr_array_unref);
  graphs = g_steal_pointer (&self->graphs);
  g_mutex_locker_free (locker);

  g_ptr_array_unref (graphs);
  cug_releases_run ();
}

CugSave *
cug_graph_begin_save (CugGraph *self, CugStream *stream, GError **error)
{
  CugTopology *topology = cug_graph_get_definition (self, error);
  g_autoptr (CugSave) save = NULL;

  if (topology == NULL)
    return NULL;

  save = cug_save_new (topology->device, stream, error);
  if (save == NULL || !cug_save_add_graph (save, CUG_MAIN_GRAPH, self, error))
    return NULL;

  return g_steal_pointer (&save);
}

/**
 * cug_graph_save:
 * @self: a graph
 * @file: where it goes; by custom the name ends in `.cug`
 * @stream: a stream that is not capturing
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Is [method@Archive.save] for an archive with this graph alone, named `main`.
 *
 * Returns: whether it did
 *
 * Since: 1.1
 */
gboolean
cug_graph_save (
    CugGraph *self, GFile *file, CugStream *stream, GCancellable *cancellable, GError **error)
{
  g_autoptr (CugSave) save = NULL;

  g_return_val_if_fail (CUG_IS_GRAPH (self), FALSE);
  g_return_val_if_fail (G_IS_FILE (file), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  save = cug_graph_begin_save (self, stream, error);
  return save != NULL &&
         cug_save_to_file (save, file, &(CugProgress){ .cancellable = cancellable }, error);
}

CugGraph *
cug_graph_load (CugDevice *device, GFile *file, const CugProgress *progress, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) graphs =
      load_graphs_from (device, file, NULL, CUG_MAIN_GRAPH, names, progress, error);

  return graphs != NULL ? g_object_ref (graphs->pdata[0]) : NULL;
}

/**
 * cug_graph_new_from_file:
 * @device: the device to load it on
 * @file: a `.cug` file
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Is [ctor@Archive.new_from_file] for the graph named `main`.
 *
 * Returns: (transfer full): the graph
 *
 * Since: 1.1
 */
CugGraph *
cug_graph_new_from_file (CugDevice *device, GFile *file, GCancellable *cancellable, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);
  g_return_val_if_fail (G_IS_FILE (file), NULL);

  return cug_graph_load (device, file, &(CugProgress){ .cancellable = cancellable }, error);
}
