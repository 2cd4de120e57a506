/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-port-private.h"

#include <math.h>

#include "core/cug-object-private.h"
#include "cug-enums.h"
#include "graph/nodes/cug-notices-private.h"
#include "graph/update/cug-port-definition-private.h"
#include "kernel/cug-arguments.h"
#include "kernel/cug-stand-in-private.h"

/**
 * CugPort:
 *
 * A named input or output of a [class@Graph], or of a [class@GraphExec].
 *
 * Ports let one graph run on new data, and let the reader of a saved file find its inputs and outputs.
 * A memory port names bytes. Setting it moves every use of them, in children and bodies too, to other
 * memory, with no copy. A number port is passed to kernels in the place of a number, and each converts
 * it to the type of its parameter.
 *
 * ```c
 * g_autoptr (CugBuffer) frame = cug_memory_resource_allocate (memory, 16, stream, &error);
 *
 * cug_buffer_copy_to (y, frame, stream, &error);
 * cug_port_set_buffer (cug_graph_exec_get_port (run, "x", &error), frame, &error);
 * cug_port_set_value (cug_graph_exec_get_port (run, "a", &error), CUG_ARG (0.5), &error);
 * cug_graph_exec_launch (run, stream, &error);
 * ```
 *
 * Setting a graph's port changes the definition. Setting an executable's changes its later launches
 * only, at a cost in proportion to the nodes that use the port.
 *
 * [method@Graph.add_input] and [method@Graph.add_output] make ports, and
 * [method@GraphExec.launch_with] sets several and launches in one call.
 *
 * See [Ports](ports.html#ports).
 *
 * Since: 1.1
 */
struct _CugPort
{
  GObject parent_instance;

  CugPortRecord *record;     /* referenced; NULL if the library did not make this object */
  CugTopology *topology;     /* held */
  CugExecutable *executable; /* referenced; NULL in a definition */
  guint index;
};

typedef struct
{
  CugPort *port;
  double number;
} FormerNumber;

G_DEFINE_FINAL_TYPE (CugPort, cug_port, G_TYPE_OBJECT)

G_LOCK_DEFINE_STATIC (handles);

static gboolean
check_port_open (CugPort *self, GError **error)
{
  if (G_UNLIKELY (self->record == NULL))
    return cug_fail (error, CLOSED,
                     "This port is empty: get one from Graph.add_input() or GraphExec.get_port()");
  if (self->executable != NULL ? cug_lifetime_is_closed (self->executable) : self->topology->closed)
    return cug_port_record_fail (self->record, error, CLOSED, CUG_PORT_CLOSED_MESSAGE);

  return TRUE;
}

static gboolean
read_port (CugPort *self, CugPortValue *value, GError **error)
{
  return check_port_open (self, error) && cug_port_record_get_latest (self->record, value, error);
}

/* Returns a reference on a view if the port has a type, and otherwise on a buffer. */
static gpointer
make_memory_object (CugPort *self, const CugPortValue *value, GError **error)
{
  if (self->record->data_type != CUG_DATA_TYPE_NONE)
    return cug_port_record_make_view (self->record, &value->memory, error);

  return cug_port_record_make_buffer (&value->memory, error);
}

static gboolean
read_as_argument (gpointer object, CugStandInValue *argument, GError **error)
{
  g_auto (CugPortValue) value = { 0 };
  CugPort *self = object;

  if (!read_port (self, &value, error))
    return FALSE;

  *argument = (CugStandInValue){ .number = value.number, .id = self->record->id };
  if (!self->record->is_number)
    argument->memory = g_object_ref (value.memory.object);
  return TRUE;
}

static void
cug_port_finalize (GObject *object)
{
  CugPort *self = CUG_PORT (object);

  g_clear_pointer (&self->record, cug_port_record_unref);
  g_clear_pointer (&self->topology, cug_lifetime_unhold);
  g_clear_pointer (&self->executable, cug_lifetime_unref);

  G_OBJECT_CLASS (cug_port_parent_class)->finalize (object);
}

static void
cug_port_class_init (CugPortClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_port_finalize;
  cug_type_set_stand_in_func (G_TYPE_FROM_CLASS (klass), read_as_argument);

  /**
   * CugPort:name:
   *
   * Its name, which no other port of the graph has.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "name", G_TYPE_STRING, G_CALLBACK (cug_port_get_name));

  /**
   * CugPort:direction:
   *
   * Whether it is an input or an output.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "direction", CUG_TYPE_PORT_DIRECTION,
                        G_CALLBACK (cug_port_get_direction));

  /**
   * CugPort:number:
   *
   * The value of a number port, for binding to a slider or an animation. Writing it never waits for
   * the device. A value that a kernel's signature refuses changes nothing, and logs a warning.
   *
   * Since: 1.1
   */
  cug_class_add_accessors (
      klass, g_param_spec_double ("number", NULL, NULL, -INFINITY, INFINITY, 0, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_port_get_number), G_CALLBACK (cug_port_set_number));
}

static void
cug_port_init (CugPort *self)
{
}

CugPort *
cug_topology_get_port (CugTopology *self, CugExecutable *executable, guint index)
{
  CugPortRecord *record = cug_ports_get (self->ports, index);
  CugPort *port;

  G_LOCK (handles);
  port = g_weak_ref_get (&record->handle);
  if (port == NULL)
    {
      port = g_object_new (CUG_TYPE_PORT, NULL);
      port->record = cug_port_record_ref (record);
      port->topology = cug_lifetime_hold (self);
      port->executable = executable != NULL ? cug_lifetime_ref (executable) : NULL;
      port->index = index;
      g_weak_ref_set (&record->handle, port);
    }
  G_UNLOCK (handles);

  return port;
}

static void
watch_number (CugPortWatch *self, CugPortRecord *record)
{
  g_autoptr (CugPort) port = record->is_number ? g_weak_ref_get (&record->handle) : NULL;
  FormerNumber former;

  if (port == NULL || !cug_object_has_listeners (port))
    return;

  for (guint i = 0; self->numbers != NULL && i < self->numbers->len; i++)
    if (g_array_index (self->numbers, FormerNumber, i).port == port)
      return;

  former.number = cug_port_get_number (port);
  former.port = g_steal_pointer (&port);
  if (self->numbers == NULL)
    self->numbers = g_array_new (FALSE, FALSE, sizeof (FormerNumber));
  g_array_append_val (self->numbers, former);
}

void
cug_port_watch_add (CugPortWatch *self,
                    CugExecutable *executable,
                    guint index,
                    gboolean only_number)
{
  const GArray *users = only_number ? NULL : cug_executable_get_port_users (executable, index);

  watch_number (self, cug_ports_get (executable->root->ports, index));
  for (guint i = 0; users != NULL && i < users->len; i++)
    {
      const CugPortUser *user = &g_array_index (users, CugPortUser, i);

      if (G_LIKELY (!cug_vertex_has_listeners (user->vertex)))
        continue;

      if (self->former_nodes == NULL)
        self->former_nodes = cug_changes_new ();
      if (!cug_changes_have (self->former_nodes, user->vertex))
        cug_changes_add (self->former_nodes, user->topology, user->vertex, user->vertex);
    }
}

void
cug_port_watch_finish (CugPortWatch *self)
{
  if (G_UNLIKELY (self->former_nodes != NULL))
    cug_notices_add_all (&self->notices, self->former_nodes);
}

void
cug_port_watch_clear (CugPortWatch *self)
{
  g_clear_pointer (&self->former_nodes, g_array_unref);
  g_clear_pointer (&self->notices, cug_notices_send);

  for (guint i = 0; G_UNLIKELY (self->numbers != NULL) && i < self->numbers->len; i++)
    {
      const FormerNumber *former = &g_array_index (self->numbers, FormerNumber, i);
      g_autoptr (CugPort) port = former->port;

      if (cug_port_get_number (port) != former->number)
        g_object_notify (G_OBJECT (port), "number");
    }

  g_clear_pointer (&self->numbers, g_array_unref);
}

/**
 * cug_port_get_name:
 * @self: a port
 *
 * Gets the name.
 *
 * Returns: the name
 *
 * Since: 1.1
 */
const char *
cug_port_get_name (CugPort *self)
{
  g_return_val_if_fail (CUG_IS_PORT (self), NULL);

  return self->record != NULL ? self->record->name : "";
}

/**
 * cug_port_get_direction:
 * @self: a port
 *
 * Gets whether it is an input or an output.
 *
 * Returns: the direction
 *
 * Since: 1.1
 */
CugPortDirection
cug_port_get_direction (CugPort *self)
{
  g_return_val_if_fail (CUG_IS_PORT (self), CUG_PORT_DIRECTION_INPUT);

  return self->record != NULL ? self->record->direction : CUG_PORT_DIRECTION_INPUT;
}

/**
 * cug_port_get_value:
 * @self: a port
 * @value: (out caller-allocates): a zeroed value, which the caller unsets; a failure leaves a null
 *   object in it
 * @error: return location for an error
 *
 * Gets the value: a view if the port was made from one, a buffer, or else the number exactly as it
 * was set, as a boolean, a double or a 64-bit integer.
 *
 * Returns: whether it has one, which it does until its graph or executable is closed
 *
 * Since: 1.1
 */
gboolean
cug_port_get_value (CugPort *self, GValue *value, GError **error)
{
  g_auto (CugPortValue) latest = { 0 };
  GObject *memory = NULL;

  g_return_val_if_fail (CUG_IS_PORT (self), FALSE);
  g_return_val_if_fail (value != NULL, FALSE);

  if (read_port (self, &latest, error))
    {
      if (self->record->is_number)
        {
          cug_number_to_value (&latest.number, value);
          return TRUE;
        }

      memory = make_memory_object (self, &latest, error);
    }

  /* GJS converts the value even after a failure, and loses the error if the value has no type. */
  g_value_take_object (g_value_init (value, G_TYPE_OBJECT), memory);
  return memory != NULL;
}

static gboolean
set_in_executable (CugPort *self, const GValue *value, GError **error)
{
  CugPortSetting setting = { .port = self->index, .given = value };
  g_auto (CugPortWatch) watch = { 0 };
  g_autoptr (CugExecutableLock) executable = cug_executable_lock (self->executable, error);
  gboolean is_set;

  if (executable == NULL)
    return cug_port_record_blame (self->record, error);

  cug_port_watch_add (&watch, executable, self->index, FALSE);
  cug_port_watch_add_pending (&watch, executable);
  is_set = cug_executable_set_ports (executable, &setting, 1, FALSE, error);
  cug_port_watch_finish (&watch);
  return is_set;
}

static gboolean
set_in_definition (CugPort *self, const GValue *value, GError **error)
{
  g_auto (CugPortWatch) watch = { 0 };

  if (!cug_thread_check (error))
    return FALSE;
  if (self->topology->capturing)
    return cug_port_record_fail (self->record, error, CAPTURE,
                                 "The graph is still being captured: call end() first");

  watch_number (&watch, self->record);
  watch.former_nodes = cug_topology_set_port (self->topology, self->record, value, error);
  cug_port_watch_finish (&watch);
  return watch.former_nodes != NULL;
}

/**
 * cug_port_set_value:
 * @self: a port
 * @value: a number for a number port, and otherwise a buffer or a view; in C, `CUG_ARG (3)`
 * @error: return location for an error
 *
 * Gives all the nodes that use the port a new value, or fails and gives it to none.
 *
 * A number must fit each parameter that it is passed to. A buffer needs only the port's size, and a
 * view also its type, shape and strides. The memory may be of any kind that those nodes can reach.
 *
 * In an executable, whether the memory overlaps other memory of the graph is judged at the next
 * launch, so two calls can swap two ports.
 *
 * Returns: whether it was set
 *
 * Since: 1.1
 */
gboolean
cug_port_set_value (CugPort *self, const GValue *value, GError **error)
{
  g_return_val_if_fail (CUG_IS_PORT (self), FALSE);
  g_return_val_if_fail (value != NULL, FALSE);

  if (!check_port_open (self, error))
    return FALSE;

  return self->executable != NULL ? set_in_executable (self, value, error)
                                  : set_in_definition (self, value, error);
}

/**
 * cug_port_get_buffer:
 * @self: a port
 *
 * Gets the bytes of a memory port.
 *
 * Returns: (transfer full) (nullable): the buffer; %NULL for a number port, or if it is closed
 *
 * Since: 1.1
 */
CugBuffer *
cug_port_get_buffer (CugPort *self)
{
  g_auto (CugPortValue) latest = { 0 };

  g_return_val_if_fail (CUG_IS_PORT (self), NULL);

  if (!read_port (self, &latest, NULL) || self->record->is_number)
    return NULL;

  return cug_port_record_make_buffer (&latest.memory, NULL);
}

/**
 * cug_port_set_buffer:
 * @self: a memory port
 * @buffer: a buffer of the port's size
 * @error: return location for an error
 *
 * Is [method@Port.set_value] for a buffer.
 *
 * Returns: whether it was set
 *
 * Since: 1.1
 */
gboolean
cug_port_set_buffer (CugPort *self, CugBuffer *buffer, GError **error)
{
  g_return_val_if_fail (CUG_IS_BUFFER (buffer), FALSE);

  return cug_port_set_value (self, CUG_ARG (buffer), error);
}

/**
 * cug_port_get_view:
 * @self: a port
 *
 * Gets the memory with the type and the shape that the port was made with.
 *
 * Returns: (transfer full) (nullable): the view; %NULL if the port has no type, or is closed
 *
 * Since: 1.1
 */
CugStridedView *
cug_port_get_view (CugPort *self)
{
  g_auto (CugPortValue) latest = { 0 };

  g_return_val_if_fail (CUG_IS_PORT (self), NULL);

  if (!read_port (self, &latest, NULL) || self->record->data_type == CUG_DATA_TYPE_NONE)
    return NULL;

  return cug_port_record_make_view (self->record, &latest.memory, NULL);
}

/**
 * cug_port_get_number:
 * @self: a port
 *
 * Gets the value of a number port, rounded to a double.
 *
 * Returns: the number; 0 for a memory port, or if it is closed
 *
 * Since: 1.1
 */
double
cug_port_get_number (CugPort *self)
{
  g_auto (CugPortValue) latest = { 0 };
  double number = 0;

  g_return_val_if_fail (CUG_IS_PORT (self), 0);

  if (read_port (self, &latest, NULL))
    cug_number_store (&latest.number, CUG_DATA_TYPE_FLOAT64, &number, NULL);
  return number;
}

/**
 * cug_port_set_number:
 * @self: a number port
 * @number: its new value
 *
 * Is [method@Port.set_value] for a double, and logs a warning where that fails.
 *
 * Since: 1.1
 */
void
cug_port_set_number (CugPort *self, double number)
{
  g_autoptr (GError) error = NULL;

  g_return_if_fail (CUG_IS_PORT (self));

  if (!cug_port_set_value (self, CUG_ARG (number), &error))
    g_warning ("%s", error->message);
}
