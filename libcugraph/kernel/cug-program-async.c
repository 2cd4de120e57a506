/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Programs that are compiled, linked and loaded on another thread. */

#include "kernel/cug-program-private.h"

#include "core/cug-async-private.h"
#include "core/cug-worker-task-private.h"

static void
return_loaded_program (GTask *task, CugProgram *program)
{
  GError *error = NULL;

  if (g_initable_init (G_INITABLE (program), NULL, &error))
    g_task_return_pointer (task, g_object_ref (program), g_object_unref);
  else
    g_task_return_error (task, error);
}

static void
load_program_in_thread (GTask *task, gpointer source, gpointer program, GCancellable *cancellable)
{
  return_loaded_program (task, program);
}

static void
link_programs_in_thread (GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  GPtrArray *parts = data;
  GError *error = NULL;
  g_autoptr (CugProgram) program =
      cug_program_prepare_link ((CugProgram **) parts->pdata, parts->len, &error);

  if (program != NULL)
    return_loaded_program (task, program);
  else
    g_task_return_error (task, error);
}

static void
start_program_task (GTask *task, GTaskThreadFunc func, gpointer data, GDestroyNotify destroy)
{
  GError *error = NULL;

  g_task_set_task_data (task, data, destroy);
  g_task_set_return_on_cancel (task, TRUE);
  if (cug_thread_check (&error))
    g_task_run_in_thread (task, func);
  else
    g_task_return_error (task, error);
}

/**
 * cug_program_new_async:
 * @device: the device
 * @source: CUDA C++
 * @options: (nullable): how to compile it
 * @cancellable: (nullable): ends the wait, though not the work
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Compiles source code on another thread.
 *
 * Since: 1.0
 */
void
cug_program_new_async (CugDevice *device,
                       const char *source,
                       const CugProgramOptions *options,
                       GCancellable *cancellable,
                       GAsyncReadyCallback callback,
                       gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (CUG_IS_DEVICE (device));
  g_return_if_fail (source != NULL);

  task = cug_task_new (NULL, cancellable, callback, user_data, cug_program_new_async);
  start_program_task (task, load_program_in_thread,
                      cug_program_prepare (device, source, NULL, options), g_object_unref);
}

/**
 * cug_program_new_finish:
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [func@Program.new_async].
 *
 * Returns: (transfer full): the program
 *
 * Since: 1.0
 */
CugProgram *
cug_program_new_finish (GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (NULL, result, cug_program_new_async, error);
}

/**
 * cug_program_new_from_file_async:
 * @device: the device
 * @file: a file of CUDA C++
 * @options: (nullable): how to compile it
 * @cancellable: (nullable): ends the wait, though not the work
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Is [ctor@Program.new_from_file] on another thread.
 *
 * Since: 1.0
 */
void
cug_program_new_from_file_async (CugDevice *device,
                                 GFile *file,
                                 const CugProgramOptions *options,
                                 GCancellable *cancellable,
                                 GAsyncReadyCallback callback,
                                 gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (CUG_IS_DEVICE (device));
  g_return_if_fail (G_IS_FILE (file));

  task = cug_task_new (NULL, cancellable, callback, user_data, cug_program_new_from_file_async);
  start_program_task (task, load_program_in_thread,
                      cug_program_prepare (device, NULL, file, options), g_object_unref);
}

/**
 * cug_program_new_from_file_finish:
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [func@Program.new_from_file_async].
 *
 * Returns: (transfer full): the program
 *
 * Since: 1.0
 */
CugProgram *
cug_program_new_from_file_finish (GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (NULL, result, cug_program_new_from_file_async, error);
}

/**
 * cug_program_new_from_binary_async:
 * @device: the device
 * @binary: compiled code
 * @options: (nullable): options, of which only `relocatable` applies
 * @cancellable: (nullable): ends the wait, though not the work
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Is [ctor@Program.new_from_binary_full] on another thread.
 *
 * Since: 1.0
 */
void
cug_program_new_from_binary_async (CugDevice *device,
                                   GBytes *binary,
                                   const CugProgramOptions *options,
                                   GCancellable *cancellable,
                                   GAsyncReadyCallback callback,
                                   gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  GError *error = NULL;
  CugProgram *program;

  g_return_if_fail (CUG_IS_DEVICE (device));
  g_return_if_fail (binary != NULL);

  task = cug_task_new (NULL, cancellable, callback, user_data, cug_program_new_from_binary_async);
  program = cug_program_prepare_binary (device, binary, options, &error);
  if (program != NULL)
    start_program_task (task, load_program_in_thread, program, g_object_unref);
  else
    g_task_return_error (task, error);
}

/**
 * cug_program_new_from_binary_finish:
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [func@Program.new_from_binary_async].
 *
 * Returns: (transfer full): the program
 *
 * Since: 1.0
 */
CugProgram *
cug_program_new_from_binary_finish (GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (NULL, result, cug_program_new_from_binary_async, error);
}

/**
 * cug_program_link_async:
 * @programs: (array length=n_programs): relocatable programs of one device
 * @n_programs: the length of @programs
 * @cancellable: (nullable): ends the wait, though not the work
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Is [ctor@Program.link] on another thread.
 *
 * Since: 1.0
 */
void
cug_program_link_async (CugProgram *const *programs,
                        gsize n_programs,
                        GCancellable *cancellable,
                        GAsyncReadyCallback callback,
                        gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  g_autoptr (GPtrArray) parts = g_ptr_array_new_with_free_func (g_object_unref);

  for (gsize i = 0; i < n_programs; i++)
    {
      g_return_if_fail (CUG_IS_PROGRAM (programs[i]));
      g_ptr_array_add (parts, g_object_ref (programs[i]));
    }

  task = cug_task_new (NULL, cancellable, callback, user_data, cug_program_link_async);
  start_program_task (task, link_programs_in_thread, g_steal_pointer (&parts),
                      (GDestroyNotify) g_ptr_array_unref);
}

/**
 * cug_program_link_finish: (constructor)
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [func@Program.link_async].
 *
 * Returns: (transfer full): the program
 *
 * Since: 1.0
 */
CugProgram *
cug_program_link_finish (GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (NULL, result, cug_program_link_async, error);
}
