/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The methods of graphs, builders and executables that make, find and set ports. */

#include "core/cug-stream-private.h"
#include "graph/cug-graph-builder-private.h"
#include "graph/cug-graph-exec-private.h"
#include "graph/cug-graph-private.h"
#include "graph/cug-port-private.h"
#include "graph/update/cug-replay-private.h"

/* With no more values than this, launch_with() allocates nothing. */
#define MOST_SETTINGS_ON_STACK 32

static CugPort *
add_port (CugGraph *graph,
          CugTopology *topology,
          const char *name,
          CugPortDirection direction,
          const GValue *value,
          GError **error)
{
  g_return_val_if_fail (name != NULL, NULL);
  g_return_val_if_fail (value != NULL, NULL);

  if (topology->depth > 0)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "A body or a child cannot have port “%s”: add it to the outermost graph",
                          name);
  if (cug_ports_add (&topology->ports, topology->lifetime.context, name, direction, value, error) ==
      NULL)
    return NULL;

  return cug_graph_lend (
      graph, cug_topology_get_port (topology, NULL, cug_ports_count (topology->ports) - 1));
}

static CugPort *
add_port_to_graph (CugGraph *self,
                   const char *name,
                   CugPortDirection direction,
                   const GValue *value,
                   GError **error)
{
  CugTopology *topology;

  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);

  topology = cug_graph_get_definition (self, error);
  return topology != NULL ? add_port (self, topology, name, direction, value, error) : NULL;
}

static CugPort *
add_port_to_capture (CugGraphBuilder *self,
                     const char *name,
                     CugPortDirection direction,
                     const GValue *value,
                     GError **error)
{
  g_autoptr (CugCapture) capture = cug_graph_builder_get_capture (self, error);
  g_autoptr (GMutexLocker) locker = NULL;

  if (capture == NULL)
    return NULL;

  locker = g_mutex_locker_new (&capture->lock);
  if (!cug_capture_check_usable (capture, error))
    return NULL;

  return add_port (capture->graph, capture->topology, name, direction, value, error);
}

/**
 * cug_graph_add_input:
 * @self: a graph
 * @name: a name that no other port of the graph has
 * @value: a buffer, a view or a number; in C, `CUG_ARG (x)`
 * @error: return location for an error
 *
 * Names memory or a number that the caller supplies.
 *
 * A memory port stands for every use of its bytes, by nodes that are added before or after it. A number
 * port is passed to kernels in the place of a number.
 *
 * Returns: (transfer none): the port, which belongs to the graph
 *
 * Since: 1.1
 */
CugPort *
cug_graph_add_input (CugGraph *self, const char *name, const GValue *value, GError **error)
{
  return add_port_to_graph (self, name, CUG_PORT_DIRECTION_INPUT, value, error);
}

/**
 * cug_graph_add_output:
 * @self: a graph
 * @name: a name that no other port of the graph has
 * @value: a buffer or a view; in C, `CUG_ARG (x)`
 * @error: return location for an error
 *
 * Names memory that the graph writes. The port stands for every use of its bytes, by nodes that are
 * added before or after it.
 *
 * Returns: (transfer none): the port, which belongs to the graph
 *
 * Since: 1.1
 */
CugPort *
cug_graph_add_output (CugGraph *self, const char *name, const GValue *value, GError **error)
{
  return add_port_to_graph (self, name, CUG_PORT_DIRECTION_OUTPUT, value, error);
}

/**
 * cug_graph_builder_add_input:
 * @self: a builder
 * @name: a name that no other port of the graph has
 * @value: a buffer, a view or a number; in C, `CUG_ARG (x)`
 * @error: return location for an error
 *
 * Is [method@Graph.add_input] for the graph that is being captured.
 *
 * Returns: (transfer none): the port, which belongs to the graph
 *
 * Since: 1.1
 */
CugPort *
cug_graph_builder_add_input (CugGraphBuilder *self,
                             const char *name,
                             const GValue *value,
                             GError **error)
{
  return add_port_to_capture (self, name, CUG_PORT_DIRECTION_INPUT, value, error);
}

/**
 * cug_graph_builder_add_output:
 * @self: a builder
 * @name: a name that no other port of the graph has
 * @value: a buffer or a view; in C, `CUG_ARG (x)`
 * @error: return location for an error
 *
 * Is [method@Graph.add_output] for the graph that is being captured.
 *
 * Returns: (transfer none): the port, which belongs to the graph
 *
 * Since: 1.1
 */
CugPort *
cug_graph_builder_add_output (CugGraphBuilder *self,
                              const char *name,
                              const GValue *value,
                              GError **error)
{
  return add_port_to_capture (self, name, CUG_PORT_DIRECTION_OUTPUT, value, error);
}

/**
 * cug_graph_get_port:
 * @self: a graph
 * @name: a port's name
 * @error: return location for an error
 *
 * Finds a port. Setting it changes the definition.
 *
 * Returns: (transfer none): the port, which belongs to the graph
 *
 * Since: 1.1
 */
CugPort *
cug_graph_get_port (CugGraph *self, const char *name, GError **error)
{
  CugTopology *topology;
  guint index;

  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);
  g_return_val_if_fail (name != NULL, NULL);

  topology = cug_graph_get_definition (self, error);
  if (topology == NULL || !cug_ports_find (topology->ports, name, &index, error))
    return NULL;

  return cug_graph_lend (self, cug_topology_get_port (topology, NULL, index));
}

/**
 * cug_graph_get_ports:
 * @self: a graph
 *
 * Lists the inputs and outputs in order of creation.
 *
 * Returns: (transfer container) (element-type CugPort): the ports; none if the graph is closed
 *
 * Since: 1.1
 */
GPtrArray *
cug_graph_get_ports (CugGraph *self)
{
  CugTopology *topology;
  GPtrArray *ports;

  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);

  ports = g_ptr_array_new_with_free_func (g_object_unref);
  topology = cug_graph_get_definition (self, NULL);
  for (guint i = 0; topology != NULL && i < cug_ports_count (topology->ports); i++)
    g_ptr_array_add (
        ports, g_object_ref (cug_graph_lend (self, cug_topology_get_port (topology, NULL, i))));

  return ports;
}

static CugPort *
lend_port (CugGraphExec *self, CugExecutable *executable, guint index)
{
  return cug_graph_exec_lend (self, cug_topology_get_port (executable->root, executable, index));
}

/**
 * cug_graph_exec_get_port:
 * @self: an executable
 * @name: a port's name
 * @error: return location for an error
 *
 * Finds the executable's own form of a port. Setting it changes later launches, and leaves the
 * definition alone.
 *
 * Returns: (transfer none): the port, which works while the executable is open
 *
 * Since: 1.1
 */
CugPort *
cug_graph_exec_get_port (CugGraphExec *self, const char *name, GError **error)
{
  g_autoptr (CugExecutableLock) executable = NULL;
  guint index;

  g_return_val_if_fail (name != NULL, NULL);

  executable = cug_graph_exec_lock (self, error);
  if (executable == NULL || !cug_ports_find (executable->root->ports, name, &index, error))
    return NULL;

  return lend_port (self, executable, index);
}

/**
 * cug_graph_exec_get_ports:
 * @self: an executable
 *
 * Lists its own inputs and outputs in order of creation.
 *
 * Returns: (transfer container) (element-type CugPort): the ports; none if it is closed
 *
 * Since: 1.1
 */
GPtrArray *
cug_graph_exec_get_ports (CugGraphExec *self)
{
  g_autoptr (CugExecutableLock) executable = cug_graph_exec_lock (self, NULL);
  GPtrArray *ports = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; executable != NULL && i < cug_ports_count (executable->root->ports); i++)
    g_ptr_array_add (ports, g_object_ref (lend_port (self, executable, i)));

  return ports;
}

static gboolean
list_settings (const CugPorts *ports,
               const char *const *names,
               const GValue *values,
               CugPortSetting *settings,
               gsize count,
               GError **error)
{
  for (gsize i = 0; i < count; i++)
    {
      settings[i].given = &values[i];
      if (!cug_ports_find (ports, names[i], &settings[i].port, error))
        return FALSE;

      for (gsize j = 0; j < i; j++)
        if (settings[j].port == settings[i].port)
          return cug_fail (error, INVALID_ARGUMENT, "Port “%s” is named twice: give it one value",
                           names[i]);
    }

  return TRUE;
}

/**
 * cug_graph_exec_launch_with:
 * @self: an executable
 * @stream: the stream that runs it, or a builder that records it
 * @names: (array zero-terminated=1): the ports to set; in C, `CUG_NAMES ("x", "y")`
 * @values: (array length=n_values) (nullable): a value for each name; in C, `CUG_ARGS (x, y)`
 * @n_values: the length of @values
 * @error: return location for an error
 *
 * Sets some ports and launches the graph, as one step that no other thread can come between. The values
 * stay set. If one is refused, none is set and nothing is launched.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.1
 */
gboolean
cug_graph_exec_launch_with (CugGraphExec *self,
                            CugStream *stream,
                            const char *const *names,
                            const GValue *values,
                            gsize n_values,
                            GError **error)
{
  CugPortSetting few[MOST_SETTINGS_ON_STACK], *settings = few;
  g_autofree CugPortSetting *many = NULL;
  g_auto (CugPortWatch) watch = { 0 };
  g_autoptr (CugExecutableLock) executable = NULL;
  gboolean is_launched;

  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);
  g_return_val_if_fail (names != NULL, FALSE);
  g_return_val_if_fail (values != NULL || n_values == 0, FALSE);

  if (g_strv_length ((GStrv) names) != n_values)
    return cug_fail (error, INVALID_ARGUMENT,
                     "There are %zu values for %u names: give one for each", n_values,
                     g_strv_length ((GStrv) names));
  if (cug_stream_get_timeline (stream, error) == NULL)
    return FALSE;
  if (n_values > G_N_ELEMENTS (few))
    settings = many = g_new (CugPortSetting, n_values);

  executable = cug_graph_exec_lock (self, error);
  if (executable == NULL ||
      !list_settings (executable->root->ports, names, values, settings, n_values, error))
    return FALSE;

  for (gsize i = 0; i < n_values; i++)
    cug_port_watch_add (&watch, executable, settings[i].port, FALSE);
  cug_port_watch_add_pending (&watch, executable);
  is_launched = cug_executable_launch (executable, stream, settings, n_values, error);
  cug_port_watch_finish (&watch);
  return is_launched;
}
