/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#include <ftw.h>
#include <stdio.h>

CugProgram *
test_compile (const char *source, const CugProgramOptions *options)
{
  CugProgram *program;

  assert_ok (program = cug_program_new_full (test_get_device (), source, options, &error));
  return program;
}

CugKernel *
test_find (CugProgram *program, const char *name)
{
  CugKernel *kernel;

  assert_ok (kernel = cug_program_get_kernel (program, name, &error));
  return kernel;
}

int
test_read_int (CugBuffer *buffer)
{
  g_autoptr (CugBuffer) first = slice_of (buffer, 0, sizeof (int));
  int value;

  test_read (first, &value, sizeof value);
  return value;
}

int
test_evaluate (CugProgram *program, const char *name)
{
  g_autoptr (CugKernel) kernel = test_find (program, name);
  g_autoptr (CugBuffer) result = test_allocate_filled (sizeof (int), 0);

  assert_ok (test_deliver (TEST_ROUTE_STREAM,
                           &(TestLaunch){ kernel, ONE_THREAD, CUG_ARGS (result) }, NULL, &error));
  return test_read_int (result);
}

char *
test_describe (CugKernel *kernel)
{
  g_autoptr (GPtrArray) parameters = cug_kernel_get_parameters (kernel);
  g_auto (GStrv) types = g_new0 (char *, parameters->len + 1);

  for (guint i = 0; i < parameters->len; i++)
    types[i] = cug_parameter_to_string (parameters->pdata[i]);

  return g_strjoinv (", ", types);
}

static gboolean
enqueue (const TestLaunch *launch, CugStream *stream, GError **error)
{
  return cug_kernel_launch (launch->kernel, stream, launch->config, launch->arguments,
                            launch->n_arguments, error);
}

static gboolean
deliver_by_capture (const TestLaunch *launch, GError **failure)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;
  gboolean was_taken = enqueue (launch, CUG_STREAM (builder), failure);

  /* A refusal leaves the capture usable, and no node in it. */
  assert_ok (graph = cug_graph_builder_end (builder, &error));
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, was_taken);
  test_run (graph);
  return was_taken;
}

static gboolean
update (CugKernelNode *node, const TestLaunch *launch, gboolean singly, GError **error)
{
  if (!singly &&
      !cug_kernel_node_set_arguments (node, launch->arguments, launch->n_arguments, error))
    return FALSE;

  for (guint i = 0; singly && i < launch->n_arguments; i++)
    if (!cug_kernel_node_set_argument (node, i, &launch->arguments[i], error))
      return FALSE;

  return cug_kernel_node_set_config (node, launch->config, error);
}

static gboolean
deliver_by_graph (TestRoute route,
                  const TestLaunch *launch,
                  const TestLaunch *first,
                  GError **failure)
{
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  CugKernelNode *node;

  assert_ok (graph = cug_graph_new (test_get_device (), &error));
  node = cug_graph_add_kernel (graph, NULL, 0, first->kernel, first->config, first->arguments,
                               first->n_arguments, route == TEST_ROUTE_NODE ? failure : NULL);
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, node != NULL);
  if (route == TEST_ROUTE_NODE && node == NULL)
    return FALSE;

  g_assert_nonnull (node);
  if (route == TEST_ROUTE_DEFINITION_UPDATE && !update (node, launch, FALSE, failure))
    return FALSE;

  assert_ok (exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  assert_ok (node = CUG_KERNEL_NODE (cug_graph_exec_get_node (exec, CUG_NODE (node), &error)));
  if (route >= TEST_ROUTE_EXECUTABLE_UPDATE &&
      !update (node, launch, route == TEST_ROUTE_SINGLE_UPDATES, failure))
    return FALSE;

  test_launch (exec);
  return TRUE;
}

gboolean
test_deliver (TestRoute route, const TestLaunch *launch, const TestLaunch *before, GError **error)
{
  g_autoptr (CugStream) stream = NULL;

  if (route == TEST_ROUTE_CAPTURE)
    return deliver_by_capture (launch, error);
  if (route != TEST_ROUTE_STREAM)
    return deliver_by_graph (route, launch, route == TEST_ROUTE_NODE ? launch : before, error);

  stream = test_new_stream ();
  return enqueue (launch, stream, error) && cug_stream_synchronize (stream, error);
}

void
test_add_for_routes (const char *path, GTestDataFunc func)
{
  static const char *const names[TEST_N_ROUTES] = {
    "stream", "capture", "node", "definition-update", "executable-update", "single-updates",
  };

  for (TestRoute route = 0; route < TEST_N_ROUTES; route++)
    {
      g_autofree char *full_path = g_strconcat (path, "/", names[route], NULL);

      g_test_add_data_func (full_path, GUINT_TO_POINTER (route), func);
    }
}

TestFolder *
test_folder_new (void)
{
  char *path;

  assert_ok (path = g_dir_make_tmp ("cug-test-XXXXXX", &error));
  return path;
}

static int
remove_entry (const char *path, const struct stat *status, int kind, struct FTW *walk)
{
  g_assert_no_errno (remove (path));
  return 0;
}

void
test_folder_free (TestFolder *self)
{
  nftw (self, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  g_free (self);
}

GFile *
test_folder_write (TestFolder *self, const char *name, const char *contents)
{
  g_autofree char *path = g_build_filename (self, name, NULL);
  g_autofree char *parent = g_path_get_dirname (path);

  g_assert_no_errno (g_mkdir_with_parents (parent, 0700));
  assert_ok (
      g_file_set_contents_full (path, contents, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0700, &error));
  return g_file_new_for_path (path);
}
