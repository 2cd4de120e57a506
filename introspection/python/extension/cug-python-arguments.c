/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-private.h"

PyObject *
cug_python_raise (GError *taken_error)
{
  if (!pyg_error_check (&taken_error))
    PyErr_SetString (PyExc_RuntimeError,
                     "The library refused the call: see the critical warning that it logged");

  return NULL;
}

PyObject *
cug_python_refuse (const char *format, ...)
{
  GError *error;
  va_list values;

  va_start (values, format);
  error = g_error_new_valist (CUG_CUDA_ERROR, CUG_CUDA_ERROR_INVALID_ARGUMENT, format, values);
  va_end (values);

  return cug_python_raise (error);
}

PyObject *
cug_python_raise_type (const char *role, const char *expected, PyObject *object)
{
  g_autoptr (PyObject) name = PyType_GetName (Py_TYPE (object));

  return name != NULL
             ? PyErr_Format (PyExc_TypeError, "%s must be %s, not %U", role, expected, name)
             : NULL;
}

static gboolean
place_keyword (const CugPythonSignature *signature,
               PyObject *keyword,
               PyObject *argument,
               PyObject **given)
{
  int i = 0;

  while (signature->keywords[i] != NULL &&
         PyUnicode_CompareWithASCIIString (keyword, signature->keywords[i]) != 0)
    i++;

  if (signature->keywords[i] == NULL)
    PyErr_Format (PyExc_TypeError, "%s() has no parameter %R", signature->name, keyword);
  else if (given[i] != NULL)
    PyErr_Format (PyExc_TypeError, "%s() got %R twice", signature->name, keyword);
  else
    return (given[i] = argument) != NULL;

  return FALSE;
}

gboolean
cug_python_parse_slowly (const CugPythonSignature *signature,
                         PyObject *const *arguments,
                         Py_ssize_t n_positional,
                         PyObject *keywords,
                         PyObject **given)
{
  Py_ssize_t n_keywords = keywords != NULL ? PyTuple_Size (keywords) : 0;

  for (Py_ssize_t i = 0; i < n_positional; i++)
    {
      if (signature->keywords[i] == NULL)
        {
          PyErr_Format (PyExc_TypeError, "%s() takes at most %zd arguments, not %zd",
                        signature->name, i, n_positional);
          return FALSE;
        }
      given[i] = arguments[i];
    }

  for (Py_ssize_t i = 0; i < n_keywords; i++)
    if (!place_keyword (signature, PyTuple_GetItem (keywords, i), arguments[n_positional + i],
                        given))
      return FALSE;

  for (Py_ssize_t i = n_positional; i < signature->n_required; i++)
    if (given[i] == NULL)
      {
        PyErr_Format (PyExc_TypeError, "%s() needs the argument '%s'", signature->name,
                      signature->keywords[i]);
        return FALSE;
      }

  return TRUE;
}

gpointer
cug_python_peek_boxed (PyObject *object, GType type)
{
  return pyg_boxed_check (object, type) ? pyg_boxed_get_ptr (object) : NULL;
}

gpointer
cug_python_raise_object (PyObject *object, GType type, const char *role)
{
  g_autofree char *expected = NULL;

  if (pygobject_check (object, &PyGObject_Type) && pygobject_get (object) == NULL)
    return PyErr_Format (PyExc_TypeError, "%s is not initialized: call its base's __init__()",
                         role);

  expected = g_strconcat ("a Cug.", g_type_name (type) + strlen ("Cug"), NULL);
  return cug_python_raise_type (role, expected, object);
}

gboolean
cug_python_get_unsigned (PyObject *object, guint64 most, const char *role, guint64 *value)
{
  g_autoptr (PyObject) integer = PyLong_CheckExact (object) || PyIndex_Check (object)
                                     ? PyNumber_Index (object)
                                     : cug_python_raise_type (role, "an integer", object);

  if (integer == NULL)
    return FALSE;

  *value = PyLong_AsUnsignedLongLong (integer);
  if (*value <= most && (*value != G_MAXUINT64 || !PyErr_Occurred ()))
    return TRUE;

  PyErr_Clear ();
  PyErr_Format (PyExc_OverflowError, "%s must be from 0 to %llu", role, (unsigned long long) most);
  return FALSE;
}

/* Refuses items whose bytes would mean something else to the device. */
gboolean
cug_python_check_format (const char *format, const char *role)
{
  gboolean in_name = FALSE;

  /* The names of fields stand between colons. */
  for (; format != NULL && *format != '\0'; format++)
    if (*format == ':')
      in_name = !in_name;
    else if (!in_name && strchr ("O>!", *format) != NULL)
      return PyErr_Format (PyExc_TypeError,
                           "%s must hold plain data, not %s: convert it to numbers in the "
                           "machine's own byte order",
                           role, *format == 'O' ? "Python objects" : "big-endian numbers") != NULL;

  return TRUE;
}

static gboolean
check_items (PyObject *object, const char *role)
{
  g_auto (Py_buffer) data = { 0 };

  if (PyObject_GetBuffer (object, &data, PyBUF_FULL_RO) == 0)
    return cug_python_check_format (data.format, role);

  /* Some plain types have no format, such as NumPy's dates. */
  PyErr_Clear ();
  return TRUE;
}

/* The bytes of @object in row-major order, which are a copy only if they do not lie so. */
gboolean
cug_python_get_data (PyObject *object, const char *role, Py_buffer *data)
{
  GBytes *bytes = cug_python_peek_boxed (object, G_TYPE_BYTES);
  g_autoptr (PyObject) view = NULL;
  g_autoptr (PyObject) copy = NULL;

  if (bytes != NULL)
    return PyBuffer_FillInfo (data, object, (gpointer) g_bytes_get_data (bytes, NULL),
                              (Py_ssize_t) g_bytes_get_size (bytes), TRUE, PyBUF_SIMPLE) == 0;
  if (!PyObject_CheckBuffer (object))
    return cug_python_raise_type (role, "bytes, an array or a GLib.Bytes", object) != NULL;
  if (!check_items (object, role))
    return FALSE;
  if (PyObject_GetBuffer (object, data, PyBUF_SIMPLE) == 0)
    return TRUE;

  PyErr_Clear ();
  return (view = PyMemoryView_FromObject (object)) != NULL &&
         (copy = PyBytes_FromObject (view)) != NULL &&
         PyObject_GetBuffer (copy, data, PyBUF_SIMPLE) == 0;
}

GBytes *
cug_python_dup_bytes (PyObject *object, const char *role)
{
  g_auto (Py_buffer) data = { 0 };
  gpointer copy;

  if (!cug_python_get_data (object, role, &data))
    return NULL;
  if ((copy = g_try_malloc (MAX (data.len, 1))) == NULL)
    return (GBytes *) PyErr_NoMemory ();

  if (data.len > 0)
    memcpy (copy, data.buf, data.len);
  return g_bytes_new_take (copy, data.len);
}

PyObject *
cug_python_call_interop (const char *name, PyObject *first, PyObject *second, PyObject *third)
{
  static PyObject *module;
  g_autoptr (PyObject) function = NULL;

  if (module == NULL && (module = PyImport_ImportModule ("gi.overrides._cug_interop")) == NULL)
    return NULL;

  return (function = PyObject_GetAttrString (module, name)) != NULL
             ? PyObject_CallFunctionObjArgs (function, first, second, third, NULL)
             : NULL;
}

PyObject *
cug_python_call_helper (const char *module_name,
                        const char *name,
                        PyObject *first,
                        PyObject *second)
{
  g_autoptr (PyObject) module = PyImport_ImportModule (module_name);
  g_autoptr (PyObject) function = module != NULL ? PyObject_GetAttrString (module, name) : NULL;

  return function != NULL ? PyObject_CallFunctionObjArgs (function, first, second, NULL) : NULL;
}

gboolean
cug_python_make_room (void)
{
  g_autoptr (PyObject) answer = NULL;
  PyObject *type, *error, *traceback;

  PyErr_Fetch (&type, &error, &traceback);
  PyErr_NormalizeException (&type, &error, &traceback);
  answer = cug_python_call_helper ("gi.overrides._cug_waits", "make_room", error, NULL);
  if (answer == Py_False)
    {
      PyErr_Restore (type, error, traceback);
      return FALSE;
    }

  Py_XDECREF (type);
  Py_XDECREF (error);
  Py_XDECREF (traceback);
  return answer != NULL;
}

gpointer
cug_python_memory_import (CugPythonMemory *self, PyObject *object, GType type)
{
  g_autoptr (PyObject) module = PyImport_ImportModule ("gi.overrides._cug_access");

  if (module == NULL)
    return NULL;

  self->keeper = PyObject_CallMethod (module, type == CUG_TYPE_BUFFER ? "take_buffer" : "take_view",
                                      "OOsO", object, self->subject, self->role,
                                      self->stream != NULL ? self->stream : Py_None);
  return self->keeper != NULL ? cug_python_get_object (self->keeper, type, self->role) : NULL;
}

gboolean
cug_python_nodes_init (CugPythonNodes *self, PyObject *after)
{
  if (after == Py_None)
    return TRUE;

  /* A tuple, since another thread could change a list while the GIL is released. */
  self->keeper =
      pygobject_check (after, &PyGObject_Type) ? PyTuple_Pack (1, after) : PySequence_Tuple (after);
  if (self->keeper == NULL)
    return FALSE;

  self->n_nodes = PyTuple_Size (self->keeper);
  self->nodes = g_new (CugNode *, self->n_nodes);
  for (gsize i = 0; i < self->n_nodes; i++)
    if ((self->nodes[i] = cug_python_get_object (PyTuple_GetItem (self->keeper, (Py_ssize_t) i),
                                                 CUG_TYPE_NODE, "Each item of after")) == NULL)
      return FALSE;

  return TRUE;
}

void
cug_python_nodes_clear (CugPythonNodes *self)
{
  g_free (self->nodes);
  Py_XDECREF (self->keeper);
}
