/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-values-private.h"

/* The methods that make and set ports. */

static const char *
get_port_name (PyObject *object)
{
  Py_ssize_t length;
  const char *name;

  if (!PyUnicode_CheckExact (object) && !PyUnicode_Check (object))
    return (const char *) cug_python_raise_type ("A port's name", "a str", object);

  name = PyUnicode_AsUTF8AndSize (object, &length);
  if (name != NULL && strlen (name) != (gsize) length)
    return (const char *) PyErr_Format (PyExc_ValueError, "The port name %R has a null character",
                                        object);

  return name;
}

static PyObject *
add_port (PyObject *self, PyObject **given, CugPortDirection direction)
{
  gboolean is_input = direction == CUG_PORT_DIRECTION_INPUT;
  CugGraphBuilder *builder = cug_python_peek_object (self, CUG_TYPE_GRAPH_BUILDER);
  CugGraph *graph = builder == NULL ? cug_python_get_object (self, CUG_TYPE_GRAPH, "self") : NULL;
  CUG_DECLARE_VALUES (value, .port_owner = self);

  if (builder == NULL && graph == NULL)
    return NULL;

  value.port_name = get_port_name (given[0]);
  if (value.port_name == NULL || !cug_python_values_set_argument (&value, given[1]))
    return NULL;

  if (builder != NULL)
    return CUG_CALL_FOR_OBJECT (
        (is_input ? cug_graph_builder_add_input
                  : cug_graph_builder_add_output) (builder, value.port_name, value.values, &error),
        FALSE);

  return CUG_CALL_FOR_OBJECT ((is_input ? cug_graph_add_input : cug_graph_add_output) (
                                  graph, value.port_name, value.values, &error),
                              FALSE);
}

CUG_DEFINE_METHOD (add_input, "add_input", 2, "name", "value")
{
  return add_port (self, given, CUG_PORT_DIRECTION_INPUT);
}

CUG_DEFINE_METHOD (add_output, "add_output", 2, "name", "value")
{
  return add_port (self, given, CUG_PORT_DIRECTION_OUTPUT);
}

PyMethodDef cug_python_port_making_methods[] = {
  CUG_METHOD (add_input,
              "add_input",
              ", name, value",
              "Names a buffer, a view, an array or a number that the caller supplies."),
  CUG_METHOD (add_output,
              "add_output",
              ", name, value",
              "Names a buffer, a view or an array that the graph writes."),
  { NULL },
};

CUG_DEFINE_METHOD (set_port_value, "set_value", 1, "value")
{
  CugPort *port = cug_python_get_object (self, CUG_TYPE_PORT, "self");
  CUG_DECLARE_VALUES (value, .port_owner = self);

  if (port == NULL)
    return NULL;

  value.port_name = cug_port_get_name (port);
  if (!cug_python_values_set_argument (&value, given[0]))
    return NULL;

  return CUG_CALL (cug_port_set_value (port, value.values, &error));
}

PyMethodDef cug_python_port_methods[] = {
  CUG_METHOD (set_port_value,
              "set_value",
              ", value",
              "Gives the port a buffer, a view, an array or a number."),
  { NULL },
};

/* Returns a copy, since another thread could change the mapping while the GIL is released. */
static PyObject *
copy_mapping (PyObject *mapping)
{
  g_autoptr (PyObject) copy = NULL;

  if (PyDict_CheckExact (mapping))
    return PyDict_Copy (mapping);
  if (!PyObject_HasAttrString (mapping, "keys"))
    return cug_python_raise_type ("values", "a mapping from the names of ports", mapping);

  copy = PyDict_New ();
  if (copy == NULL || PyDict_Merge (copy, mapping, TRUE) != 0)
    return NULL;

  return g_steal_pointer (&copy);
}

static gboolean
append_setting (CugPythonValues *values, const char **names, PyObject *name, PyObject *value)
{
  values->port_name = names[values->n_values] = get_port_name (name);
  return values->port_name != NULL && cug_python_values_append (values, value);
}

static PyObject *
launch_with_values (CugGraphExec *exec,
                    CugStream *stream,
                    const char *const *names,
                    const CugPythonValues *values)
{
  return CUG_CALL (
      cug_graph_exec_launch_with (exec, stream, names, values->values, values->n_values, &error));
}

static PyObject *
launch_with (PyObject *self, PyObject *const *arguments, Py_ssize_t n_given, PyObject *keywords)
{
  CugGraphExec *exec = cug_python_get_object (self, CUG_TYPE_GRAPH_EXEC, "self");
  Py_ssize_t n_keywords = keywords != NULL ? PyTuple_Size (keywords) : 0;
  const char *few_names[CUG_INLINE_VALUES + 1], **names = few_names;
  g_autofree const char **many_names = NULL;
  g_autoptr (PyObject) keeper = NULL;
  g_autoptr (PyObject) done = NULL;
  CUG_DECLARE_VALUES (values, .port_owner = self);
  Py_ssize_t count = n_keywords, position = 0;
  PyObject *name, *value;
  CugStream *stream;

  if (n_given < 1 || n_given > 2)
    return PyErr_Format (PyExc_TypeError,
                         "launch_with() takes a stream and at most one mapping by position, not "
                         "%zd arguments: each keyword is the name of a port",
                         n_given);
  if (exec == NULL || (stream = cug_python_get_stream (arguments[0], self, &keeper)) == NULL)
    return NULL;

  values.stream = keeper != NULL ? keeper : arguments[0];
  if (n_given == 2 && arguments[1] != Py_None)
    {
      if ((values.items = copy_mapping (arguments[1])) == NULL)
        return NULL;
      count += PyDict_Size (values.items);
    }

  if (!cug_python_values_reserve (&values, count))
    return NULL;
  if (count > CUG_INLINE_VALUES &&
      (names = many_names = g_try_new (const char *, count + 1)) == NULL)
    return PyErr_NoMemory ();

  while (values.items != NULL && PyDict_Next (values.items, &position, &name, &value))
    if (!append_setting (&values, names, name, value))
      return NULL;
  for (Py_ssize_t i = 0; i < n_keywords; i++)
    if (!append_setting (&values, names, PyTuple_GetItem (keywords, i), arguments[n_given + i]))
      return NULL;
  names[count] = NULL;

  done = launch_with_values (exec, stream, names, &values);
  if (done == NULL && cug_python_make_room ())
    done = launch_with_values (exec, stream, names, &values);
  if (done != NULL && cug_python_has_claims (exec))
    return cug_python_call_helper (CUG_CLAIMS_MODULE, "note_launch", self, values.stream);

  return g_steal_pointer (&done);
}

PyMethodDef cug_python_port_launching_methods[] = {
  { "launch_with", (PyCFunction) (GCallback) launch_with, METH_FASTCALL | METH_KEYWORDS,
    "launch_with($self, stream, values=None, /, **ports)\n--\n\n"
    "Sets the ports that a mapping or the keywords name, and launches the graph, as one step." },
  { NULL },
};
