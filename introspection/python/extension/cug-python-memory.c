/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-values-private.h"

/* The methods of buffers, views, memory resources and streams. */

/* Both fill (value, stream) and the library's fill (value, width, stream) are positional forms. */
CUG_DEFINE_METHOD (fill_buffer, "fill", 1, "value", "width", "stream")
{
  CugBuffer *buffer = cug_python_get_object (self, CUG_TYPE_BUFFER, "self");
  PyObject *width = given[2] != NULL ? given[1] : NULL;
  PyObject *target = given[2] != NULL ? given[2] : given[1];
  g_autoptr (PyObject) keeper = NULL;
  g_auto (CugPythonFill) fill = { 0 };
  CugStream *stream;

  if (target == NULL)
    return PyErr_Format (PyExc_TypeError, "fill() needs the argument 'stream'");
  if (buffer == NULL || (stream = cug_python_get_stream (target, self, &keeper)) == NULL ||
      !cug_python_fill_init (&fill, given[0], width, 1))
    return NULL;

  return CUG_CALL (fill.pattern != NULL
                       ? cug_buffer_fill_pattern (buffer, fill.pattern, stream, &error)
                       : cug_buffer_fill (buffer, fill.integer, fill.width, stream, &error));
}

static PyObject *
copy (PyObject *self, PyObject **given, const char *role, typeof (cug_buffer_copy_to) *function)
{
  g_autoptr (PyObject) keeper = NULL;
  g_auto (CugPythonMemory) memory = { .subject = self, .role = role };
  CugBuffer *buffer, *other;
  CugStream *stream;

  if ((buffer = cug_python_get_object (self, CUG_TYPE_BUFFER, "self")) == NULL ||
      (stream = cug_python_get_stream (given[1], self, &keeper)) == NULL)
    return NULL;

  memory.stream = keeper != NULL ? keeper : given[1];
  other = cug_python_memory_get (&memory, given[0], CUG_TYPE_BUFFER);
  if (other == NULL)
    return NULL;

  return CUG_CALL (function (buffer, other, stream, &error));
}

CUG_DEFINE_METHOD (copy_to, "copy_to", 2, "destination", "stream")
{
  return copy (self, given, "destination", cug_buffer_copy_to);
}

CUG_DEFINE_METHOD (copy_from, "copy_from", 2, "source", "stream")
{
  return copy (self, given, "source", cug_buffer_copy_from);
}

CUG_DEFINE_METHOD (write_buffer, "write", 2, "bytes", "stream")
{
  CugBuffer *buffer = cug_python_get_object (self, CUG_TYPE_BUFFER, "self");
  g_autoptr (PyObject) keeper = NULL;
  g_auto (Py_buffer) data = { 0 };
  CugStream *stream;

  if (buffer == NULL || (stream = cug_python_get_stream (given[1], self, &keeper)) == NULL ||
      !cug_python_get_data (given[0], "The data", &data))
    return NULL;

  return CUG_CALL_AND_WAIT (cug_buffer_write_data (buffer, data.buf, data.len, stream, &error));
}

static PyObject *
prepare_result (CugBuffer *buffer, PyObject *out, Py_buffer *data)
{
  PyObject *bytes;

  if (cug_python_is_absent (out))
    {
      data->len = (Py_ssize_t) cug_buffer_get_size (buffer);
      if ((bytes = PyBytes_FromStringAndSize (NULL, data->len)) != NULL)
        data->buf = PyBytes_AsString (bytes);
      return bytes;
    }

  if (PyObject_GetBuffer (out, data, PyBUF_WRITABLE | PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0)
    return NULL;

  return cug_python_check_format (data->format, "out") ? Py_NewRef (out) : NULL;
}

CUG_DEFINE_METHOD (read_buffer, "read", 1, "stream", "out")
{
  CugBuffer *buffer = cug_python_get_object (self, CUG_TYPE_BUFFER, "self");
  g_autoptr (PyObject) keeper = NULL;
  g_autoptr (PyObject) result = NULL;
  g_autoptr (PyObject) done = NULL;
  g_auto (Py_buffer) data = { 0 };
  CugStream *stream;

  if (buffer == NULL || (stream = cug_python_get_stream (given[0], self, &keeper)) == NULL ||
      (result = prepare_result (buffer, given[1], &data)) == NULL)
    return NULL;

  done = CUG_CALL_AND_WAIT (cug_buffer_read_data (buffer, data.buf, data.len, stream, &error));
  return done != NULL ? g_steal_pointer (&result) : NULL;
}

CUG_DEFINE_METHOD (close_buffer, "close", 0, NULL)
{
  CugBuffer *buffer = cug_python_get_object (self, CUG_TYPE_BUFFER, "self");

  return buffer != NULL ? Py_NewRef (CUG_WITHOUT_GIL ((cug_buffer_close (buffer), Py_None))) : NULL;
}

PyMethodDef cug_python_buffer_methods[] = {
  CUG_METHOD (fill_buffer,
              "fill",
              ", value, width=None, stream=None",
              "Repeats an integer, a NumPy scalar or bytes. The width may be left out."),
  CUG_METHOD (copy_to, "copy_to", ", destination, stream", "Copies to memory of the same size."),
  CUG_METHOD (copy_from, "copy_from", ", source, stream", "Copies from memory of the same size."),
  CUG_METHOD (write_buffer, "write", ", bytes, stream", "Copies bytes or an array in, and waits."),
  CUG_METHOD (read_buffer,
              "read",
              ", stream, out=None",
              "Copies the buffer to new bytes, or into the array out, and waits."),
  CUG_METHOD (close_buffer, "close", "", "Releases the memory after its last use."),
  { NULL },
};

CUG_DEFINE_METHOD (fill_view, "fill", 2, "value", "stream")
{
  CugStridedView *view = cug_python_get_object (self, CUG_TYPE_STRIDED_VIEW, "self");
  g_autoptr (PyObject) keeper = NULL;
  CUG_DECLARE_VALUES (element);
  CugStream *stream;

  if (view == NULL || (stream = cug_python_get_stream (given[1], self, &keeper)) == NULL ||
      !cug_python_values_set_element (&element, given[0], view))
    return NULL;

  return CUG_CALL (cug_strided_view_fill (view, element.values, stream, &error));
}

PyMethodDef cug_python_strided_view_methods[] = {
  CUG_METHOD (fill_view, "fill", ", value, stream", "Sets each element, in the view's type."),
  { NULL },
};

static PyObject *
allocate_once (CugMemoryResource *resource, guint64 size, CugStream *stream)
{
  g_autoptr (CugBuffer) buffer = NULL;
  g_autoptr (GError) error = NULL;

  cug_python_begin_wait ();
  buffer = CUG_WITHOUT_GIL (cug_memory_resource_allocate (resource, size, stream, &error));
  if (!cug_python_end_wait ())
    return NULL;
  if (buffer == NULL)
    return cug_python_raise (g_steal_pointer (&error));

  return pygobject_new_full (G_OBJECT (g_steal_pointer (&buffer)), TRUE, NULL);
}

CUG_DEFINE_METHOD (allocate, "allocate", 1, "size", "stream")
{
  CugMemoryResource *resource = cug_python_get_object (self, CUG_TYPE_MEMORY_RESOURCE, "self");
  g_autoptr (PyObject) keeper = NULL;
  CugStream *stream = NULL;
  PyObject *buffer;
  guint64 size;

  if (resource == NULL || !cug_python_get_unsigned (given[0], G_MAXUINT64, "size", &size) ||
      (!cug_python_is_absent (given[1]) &&
       (stream = cug_python_get_stream (given[1], self, &keeper)) == NULL))
    return NULL;

  buffer = allocate_once (resource, size, stream);
  if (buffer == NULL && cug_python_make_room ())
    buffer = allocate_once (resource, size, stream);

  return buffer;
}

PyMethodDef cug_python_memory_resource_methods[] = {
  CUG_METHOD (allocate, "allocate", ", size, stream=None", "Allocates a buffer."),
  { NULL },
};

CUG_DEFINE_METHOD (record, "record", 0, NULL)
{
  CugStream *stream = cug_python_get_object (self, CUG_TYPE_STREAM, "self");

  return stream != NULL ? CUG_CALL_FOR_OBJECT (cug_stream_record (stream, &error), TRUE) : NULL;
}

CUG_DEFINE_METHOD (synchronize, "synchronize", 0, NULL)
{
  CugStream *stream = cug_python_get_object (self, CUG_TYPE_STREAM, "self");

  return stream != NULL ? CUG_CALL_AND_WAIT (cug_stream_synchronize (stream, &error)) : NULL;
}

static PyObject *
use_event (PyObject *self, PyObject *argument, typeof (cug_stream_record_event) *function)
{
  CugStream *stream = cug_python_get_object (self, CUG_TYPE_STREAM, "self");
  CugEvent *event;

  if (stream == NULL || (event = cug_python_get_object (argument, CUG_TYPE_EVENT, "event")) == NULL)
    return NULL;

  return CUG_CALL (function (stream, event, &error));
}

CUG_DEFINE_METHOD (record_event, "record_event", 1, "event")
{
  return use_event (self, given[0], cug_stream_record_event);
}

CUG_DEFINE_METHOD (wait_event, "wait_event", 1, "event")
{
  return use_event (self, given[0], cug_stream_wait_event);
}

PyMethodDef cug_python_stream_methods[] = {
  CUG_METHOD (record, "record", "", "Makes an event without timing, and records it."),
  CUG_METHOD (
      record_event, "record_event", ", event", "Makes the event stand for the work so far."),
  CUG_METHOD (wait_event, "wait_event", ", event", "Makes later work wait for the event."),
  CUG_METHOD (synchronize, "synchronize", "", "Waits for all work on the stream."),
  { NULL },
};
