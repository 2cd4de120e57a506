/* SPDX-License-Identifier: LGPL-2.1-or-later */

#define CUG_PYTHON_MODULE

#include "cug-python-private.h"

static const struct
{
  GType (*get_type) (void);
  PyMethodDef *methods;
} classes[] = {
  { cug_buffer_get_type, cug_python_buffer_methods },
  { cug_graph_builder_get_type, cug_python_port_making_methods },
  { cug_graph_exec_get_type, cug_python_graph_exec_methods },
  { cug_graph_exec_get_type, cug_python_port_launching_methods },
  { cug_graph_get_type, cug_python_graph_methods },
  { cug_graph_get_type, cug_python_port_making_methods },
  { cug_kernel_get_type, cug_python_kernel_methods },
  { cug_kernel_node_get_type, cug_python_kernel_node_methods },
  { cug_ledger_get_type, cug_python_ledger_methods },
  { cug_memcpy_node_get_type, cug_python_memcpy_node_methods },
  { cug_memory_resource_get_type, cug_python_memory_resource_methods },
  { cug_memset_node_get_type, cug_python_memset_node_methods },
  { cug_port_get_type, cug_python_port_methods },
  { cug_stream_get_type, cug_python_stream_methods },
  { cug_strided_view_get_type, cug_python_strided_view_methods },
};

static gboolean
add_methods (PyTypeObject *type, PyMethodDef *methods)
{
  for (; methods->ml_name != NULL; methods++)
    {
      g_autoptr (PyObject) descriptor = PyDescr_NewMethod (type, methods);

      if (descriptor == NULL ||
          PyObject_SetAttrString ((PyObject *) type, methods->ml_name, descriptor) != 0)
        return FALSE;
    }

  return TRUE;
}

CUG_DEFINE_METHOD (attach_methods, "attach_methods", 0, NULL)
{
  for (gsize i = 0; i < G_N_ELEMENTS (classes); i++)
    if (!add_methods (pygobject_lookup_class (classes[i].get_type ()), classes[i].methods))
      return NULL;

  Py_RETURN_NONE;
}

/* GLib.Bytes.new() would convert an array element by element. */
CUG_DEFINE_METHOD (to_bytes, "to_bytes", 1, "data")
{
  GBytes *bytes = cug_python_dup_bytes (given[0], "The data");

  return bytes != NULL ? pyg_boxed_new (G_TYPE_BYTES, bytes, FALSE, TRUE) : NULL;
}

/* GLib.Bytes.get_data() may give None for no bytes. */
CUG_DEFINE_METHOD (from_bytes, "from_bytes", 1, "data")
{
  g_auto (Py_buffer) data = { 0 };

  return cug_python_get_data (given[0], "The data", &data)
             ? PyBytes_FromStringAndSize (data.buf, data.len)
             : NULL;
}

static PyMethodDef functions[] = {
  CUG_METHOD (from_bytes, "from_bytes", ", data", "Copies a GLib.Bytes to bytes."),
  CUG_METHOD (
      attach_methods, "attach_methods", "", "Adds the C methods to the override's classes."),
  CUG_METHOD (to_bytes, "to_bytes", ", data", "Copies any bytes-like object to a GLib.Bytes."),
  { NULL }
};

PyMODINIT_FUNC PyInit__cug (void);

PyMODINIT_FUNC
PyInit__cug (void)
{
  static PyModuleDef definition = { PyModuleDef_HEAD_INIT, "_cug", NULL, -1, functions };
  g_autoptr (PyObject) gobject = pygobject_init (3, 42, 0);
  g_autoptr (PyObject) exporter = NULL;
  g_autoptr (PyObject) module = NULL;

  if (gobject == NULL || (module = PyModule_Create (&definition)) == NULL ||
      (exporter = PyType_FromSpec (&cug_python_exporter_spec)) == NULL ||
      PyModule_AddObjectRef (module, "Exporter", exporter) != 0 ||
      PyModule_AddFunctions (module, cug_python_callback_functions) != 0 ||
      PyModule_AddFunctions (module, cug_python_export_functions) != 0 ||
      PyModule_AddFunctions (module, cug_python_guard_functions) != 0 ||
      PyModule_AddFunctions (module, cug_python_signal_functions) != 0 ||
      PyModule_AddFunctions (module, cug_python_stream_functions) != 0 ||
      PyModule_AddFunctions (module, cug_python_tensor_functions) != 0 ||
      !cug_python_watch_signals ())
    return NULL;

  cug_python_anchor_type = (PyTypeObject *) PyType_FromSpec (&cug_python_anchor_spec);
  if (cug_python_anchor_type == NULL || PyModule_AddType (module, cug_python_anchor_type) != 0)
    return NULL;

  cug_python_unlock_property_writes ();
  return g_steal_pointer (&module);
}
