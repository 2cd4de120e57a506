/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-values-private.h"

/* The methods of kernels, graphs, executables and nodes. */

static const CugLaunchConfig *
get_config (PyObject *object)
{
  gpointer config = cug_python_peek_boxed (object, CUG_TYPE_LAUNCH_CONFIG);

  return config != NULL ? config : cug_python_raise_type ("config", "a Cug.LaunchConfig", object);
}

CUG_DEFINE_METHOD (launch_kernel, "launch", 2, "stream", "config", "arguments")
{
  CugKernel *kernel = cug_python_get_object (self, CUG_TYPE_KERNEL, "self");
  g_autoptr (PyObject) keeper = NULL;
  CUG_DECLARE_VALUES (arguments, .kernel = kernel);
  const CugLaunchConfig *config;
  CugStream *stream;

  if (kernel == NULL || (stream = cug_python_get_stream (given[0], self, &keeper)) == NULL ||
      (config = get_config (given[1])) == NULL)
    return NULL;

  arguments.stream = keeper != NULL ? keeper : given[0];
  if (!cug_python_values_set_arguments (&arguments, given[2]))
    return NULL;

  return CUG_CALL (
      cug_kernel_launch (kernel, stream, config, arguments.values, arguments.n_values, &error));
}

PyMethodDef cug_python_kernel_methods[] = {
  CUG_METHOD (launch_kernel,
              "launch",
              ", stream, config, arguments=()",
              "Launches the kernel, with each argument converted to its parameter's type."),
  { NULL },
};

CUG_DEFINE_METHOD (launch_graph, "launch", 1, "stream")
{
  CugGraphExec *exec = cug_python_get_object (self, CUG_TYPE_GRAPH_EXEC, "self");
  g_autoptr (PyObject) keeper = NULL;
  g_autoptr (PyObject) done = NULL;
  CugStream *stream;

  if (exec == NULL || (stream = cug_python_get_stream (given[0], self, &keeper)) == NULL)
    return NULL;

  done = CUG_CALL (cug_graph_exec_launch (exec, stream, &error));
  if (done != NULL && cug_python_has_claims (exec))
    return cug_python_call_helper (CUG_CLAIMS_MODULE, "note_launch", self,
                                   keeper != NULL ? keeper : given[0]);

  return g_steal_pointer (&done);
}

CUG_DEFINE_METHOD (get_node, "get_node", 1, "node")
{
  CugGraphExec *exec = cug_python_get_object (self, CUG_TYPE_GRAPH_EXEC, "self");
  g_autoptr (PyObject) own_node = NULL;
  CugNode *node;

  if (exec == NULL || (node = cug_python_get_object (given[0], CUG_TYPE_NODE, "node")) == NULL)
    return NULL;

  own_node = CUG_CALL_FOR_OBJECT (cug_graph_exec_get_node (exec, node, &error), FALSE);
  if (own_node != NULL && cug_python_has_claims (exec) && CUG_IS_HOST_NODE (node))
    return cug_python_call_helper (CUG_CLAIMS_MODULE, "note_host_node", own_node, self);

  return g_steal_pointer (&own_node);
}

PyMethodDef cug_python_graph_exec_methods[] = {
  CUG_METHOD (launch_graph, "launch", ", stream", "Launches the graph."),
  CUG_METHOD (get_node, "get_node", ", node", "Gets the executable's own form of a node."),
  { NULL },
};

CUG_DEFINE_METHOD (add_kernel, "add_kernel", 3, "after", "kernel", "config", "arguments")
{
  CugGraph *graph = cug_python_get_object (self, CUG_TYPE_GRAPH, "self");
  g_auto (CugPythonNodes) after = { 0 };
  CUG_DECLARE_VALUES (arguments);
  const CugLaunchConfig *config;

  if (graph == NULL || !cug_python_nodes_init (&after, given[0]) ||
      (arguments.kernel = cug_python_get_object (given[1], CUG_TYPE_KERNEL, "kernel")) == NULL ||
      (config = get_config (given[2])) == NULL ||
      !cug_python_values_set_arguments (&arguments, given[3]))
    return NULL;

  return CUG_CALL_FOR_OBJECT (cug_graph_add_kernel (graph, after.nodes, after.n_nodes,
                                                    arguments.kernel, config, arguments.values,
                                                    arguments.n_values, &error),
                              FALSE);
}

CUG_DEFINE_METHOD (add_memset, "add_memset", 3, "after", "destination", "value", "width")
{
  CugGraph *graph = cug_python_get_object (self, CUG_TYPE_GRAPH, "self");
  g_auto (CugPythonNodes) after = { 0 };
  g_auto (CugPythonFill) fill = { 0 };
  g_auto (CugPythonMemory) destination = { .subject = self, .role = "destination" };
  CugBuffer *buffer;

  if (graph == NULL || !cug_python_nodes_init (&after, given[0]) ||
      (buffer = cug_python_memory_get (&destination, given[1], CUG_TYPE_BUFFER)) == NULL ||
      !cug_python_fill_init (&fill, given[2], given[3], 1))
    return NULL;

  return CUG_CALL_FOR_OBJECT (fill.pattern != NULL
                                  ? cug_graph_add_memset_pattern (graph, after.nodes, after.n_nodes,
                                                                  buffer, fill.pattern, &error)
                                  : cug_graph_add_memset (graph, after.nodes, after.n_nodes, buffer,
                                                          fill.integer, fill.width, &error),
                              FALSE);
}

CUG_DEFINE_METHOD (add_memset_view, "add_memset_view", 3, "after", "destination", "value")
{
  CugGraph *graph = cug_python_get_object (self, CUG_TYPE_GRAPH, "self");
  g_auto (CugPythonNodes) after = { 0 };
  g_auto (CugPythonMemory) destination = { .subject = self, .role = "destination" };
  CUG_DECLARE_VALUES (element);
  CugStridedView *view;

  if (graph == NULL || !cug_python_nodes_init (&after, given[0]) ||
      (view = cug_python_memory_get (&destination, given[1], CUG_TYPE_STRIDED_VIEW)) == NULL ||
      !cug_python_values_set_element (&element, given[2], view))
    return NULL;

  return CUG_CALL_FOR_OBJECT (
      cug_graph_add_memset_view (graph, after.nodes, after.n_nodes, view, element.values, &error),
      FALSE);
}

PyMethodDef cug_python_graph_methods[] = {
  CUG_METHOD (add_kernel, "add_kernel", ", after, kernel, config, arguments=()", "Adds a launch."),
  CUG_METHOD (add_memset,
              "add_memset",
              ", after, destination, value, width=None",
              "Adds a fill with an integer, a NumPy scalar or bytes."),
  CUG_METHOD (add_memset_view,
              "add_memset_view",
              ", after, destination, value",
              "Adds a fill of a view, in its own type."),
  { NULL },
};

CUG_DEFINE_METHOD (set_argument, "set_argument", 2, "index", "value")
{
  CugKernelNode *node = cug_python_get_object (self, CUG_TYPE_KERNEL_NODE, "self");
  CUG_DECLARE_VALUES (argument, .node = node);
  guint64 index;

  if (node == NULL || !cug_python_get_unsigned (given[0], G_MAXUINT, "index", &index))
    return NULL;

  argument.first_index = index;
  if (!cug_python_values_set_argument (&argument, given[1]))
    return NULL;

  return CUG_CALL (cug_kernel_node_set_argument (node, index, argument.values, &error));
}

CUG_DEFINE_METHOD (set_arguments, "set_arguments", 1, "arguments")
{
  CugKernelNode *node = cug_python_get_object (self, CUG_TYPE_KERNEL_NODE, "self");
  CUG_DECLARE_VALUES (arguments, .node = node);

  if (node == NULL || !cug_python_values_set_arguments (&arguments, given[0]))
    return NULL;

  return CUG_CALL (
      cug_kernel_node_set_arguments (node, arguments.values, arguments.n_values, &error));
}

CUG_DEFINE_METHOD (set_kernel, "set_kernel", 1, "kernel", "arguments")
{
  CugKernelNode *node = cug_python_get_object (self, CUG_TYPE_KERNEL_NODE, "self");
  CUG_DECLARE_VALUES (arguments);

  if (node == NULL ||
      (arguments.kernel = cug_python_get_object (given[0], CUG_TYPE_KERNEL, "kernel")) == NULL ||
      !cug_python_values_set_arguments (&arguments, given[1]))
    return NULL;

  return CUG_CALL (cug_kernel_node_set_kernel (node, arguments.kernel, arguments.values,
                                               arguments.n_values, &error));
}

PyMethodDef cug_python_kernel_node_methods[] = {
  CUG_METHOD (set_argument, "set_argument", ", index, value", "Replaces one argument."),
  CUG_METHOD (set_arguments, "set_arguments", ", arguments", "Replaces all arguments."),
  CUG_METHOD (set_kernel,
              "set_kernel",
              ", kernel, arguments=None",
              "Replaces the kernel, and its arguments if they are given."),
  { NULL },
};

CUG_DEFINE_METHOD (update_copy, "update", 0, "destination", "source", "size")
{
  CugMemcpyNode *node = cug_python_get_object (self, CUG_TYPE_MEMCPY_NODE, "self");
  g_auto (CugPythonMemory) to = { .subject = self, .role = "destination" };
  g_auto (CugPythonMemory) from = { .subject = self, .role = "source" };
  CugBuffer *destination = NULL, *source = NULL;
  gint64 size = -1;

  if (node == NULL ||
      (!cug_python_is_absent (given[0]) &&
       (destination = cug_python_memory_get (&to, given[0], CUG_TYPE_BUFFER)) == NULL) ||
      (!cug_python_is_absent (given[1]) &&
       (source = cug_python_memory_get (&from, given[1], CUG_TYPE_BUFFER)) == NULL) ||
      (!cug_python_is_absent (given[2]) && (size = PyLong_AsLongLong (given[2])) == -1 &&
       PyErr_Occurred ()))
    return NULL;

  return CUG_CALL (cug_memcpy_node_update (node, destination, source, size, &error));
}

PyMethodDef cug_python_memcpy_node_methods[] = {
  CUG_METHOD (update_copy,
              "update",
              ", destination=None, source=None, size=-1",
              "Replaces what is given, and keeps the rest."),
  { NULL },
};

static PyObject *
replace_element (CugMemsetNode *node, CugStridedView *view, PyObject *value)
{
  CUG_DECLARE_VALUES (element);

  return cug_python_values_set_element (&element, value, view)
             ? CUG_CALL (cug_memset_node_set_element (node, element.values, &error))
             : NULL;
}

CUG_DEFINE_METHOD (set_value, "set_value", 1, "value", "width")
{
  CugMemsetNode *node = cug_python_get_object (self, CUG_TYPE_MEMSET_NODE, "self");
  g_auto (CugPythonFill) fill = { 0 };
  CugStridedView *view;
  guint width;

  if (node == NULL)
    return NULL;

  if (cug_python_is_absent (given[1]) &&
      (view = CUG_WITHOUT_GIL (cug_memset_node_get_destination_view (node))) != NULL)
    return replace_element (node, view, given[0]);

  width = cug_python_is_absent (given[1]) ? CUG_WITHOUT_GIL (cug_memset_node_get_width (node)) : 0;
  if (!cug_python_fill_init (&fill, given[0], given[1], width))
    return NULL;

  return CUG_CALL (fill.pattern != NULL
                       ? cug_memset_node_set_pattern (node, fill.pattern, &error)
                       : cug_memset_node_set_value (node, fill.integer, fill.width, &error));
}

CUG_DEFINE_METHOD (set_element, "set_element", 1, "value")
{
  CugMemsetNode *node = cug_python_get_object (self, CUG_TYPE_MEMSET_NODE, "self");
  CugStridedView *view;

  if (node == NULL)
    return NULL;

  view = CUG_WITHOUT_GIL (cug_memset_node_get_destination_view (node));
  return replace_element (node, view, given[0]);
}

PyMethodDef cug_python_memset_node_methods[] = {
  CUG_METHOD (set_value,
              "set_value",
              ", value, width=None",
              "Replaces the value. With no width, it keeps the node's width or its view's type."),
  CUG_METHOD (set_element, "set_element", ", value", "Replaces the value, in the view's type."),
  { NULL },
};
