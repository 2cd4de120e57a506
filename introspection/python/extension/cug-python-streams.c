/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-tensors-private.h"

/* Other libraries' streams: as arguments, and as what our streams must follow. */

/* A stream's handle, once Python knows it. Asking the stream would expose it, after which each of
 * its operations costs an event more. */
static G_DEFINE_QUARK (CugPythonHandle, handle);

/* The wrapper of the stream that a stream last followed. */
static G_DEFINE_QUARK (CugPythonProducer, producer);

/* The wrappers of PyTorch's own streams, which it never destroys, by handle. The GIL guards them. */
static PyObject *lasting_type;
static PyObject *lasting_streams;

static void
note_handle (CugStream *stream, guint64 handle)
{
  if (g_object_get_qdata (G_OBJECT (stream), handle_quark ()) == NULL)
    g_object_set_qdata_full (G_OBJECT (stream), handle_quark (), g_memdup2 (&handle, sizeof handle),
                             g_free);
}

static gboolean
has_handle (CugStream *stream, guint64 handle)
{
  const guint64 *known = g_object_get_qdata (G_OBJECT (stream), handle_quark ());

  return known != NULL && *known == handle;
}

/* Takes the wrapper that the stream last followed, or NULL, and leaves the right one there. */
static gboolean
follow_handle (CugStream *stream, guint64 handle, CugStream **wrapper, GError **error)
{
  if (cug_stream_is_capturing (stream))
    return TRUE;

  if (*wrapper == NULL || !has_handle (*wrapper, handle))
    {
      g_clear_object (wrapper);
      *wrapper = cug_stream_new_from_handle (cug_stream_get_device (stream), handle, NULL, error);
      if (*wrapper == NULL)
        return FALSE;
      note_handle (*wrapper, handle);
    }

  /* One question is cheaper than an event, and leaves the device nothing to wait for. */
  return cug_stream_is_done (*wrapper, NULL) || cug_stream_wait_stream (stream, *wrapper, error);
}

gboolean
cug_python_follow_producer (CugStream *stream, CugPythonProducer producer)
{
  GError *error = NULL;
  CugStream *wrapper;
  gboolean follows;

  if (!producer.exists || has_handle (stream, producer.handle))
    return TRUE;

  wrapper = g_object_steal_qdata (G_OBJECT (stream), producer_quark ());
  follows = CUG_WITHOUT_GIL (follow_handle (stream, producer.handle, &wrapper, &error));
  if (wrapper != NULL)
    g_object_set_qdata_full (G_OBJECT (stream), producer_quark (), wrapper, g_object_unref);

  return follows || cug_python_raise (error) != NULL;
}

/* Only launches share wrappers, since they show them to nobody who could close them. */
static CugDevice *
get_launching_device (PyObject *subject)
{
  CugKernel *kernel = cug_python_peek_object (subject, CUG_TYPE_KERNEL);
  CugGraphExec *exec;

  if (kernel != NULL)
    return cug_kernel_get_device (kernel);

  exec = cug_python_peek_object (subject, CUG_TYPE_GRAPH_EXEC);
  return exec != NULL ? cug_graph_exec_get_device (exec) : NULL;
}

static PyObject *
dup_torch_handle (PyObject *stream)
{
  static PyObject *name;

  if (name == NULL)
    name = PyUnicode_InternFromString ("cuda_stream");

  return PyObject_GetAttr (stream, name);
}

/* Sets no exception. */
static PyObject *
dup_lasting_wrapper (PyObject *object, CugDevice *device)
{
  g_autoptr (PyObject) handle = NULL;
  PyObject *wrapper;

  if ((PyObject *) Py_TYPE (object) != lasting_type)
    return NULL;

  handle = dup_torch_handle (object);
  if (handle == NULL)
    {
      PyErr_Clear ();
      return NULL;
    }

  wrapper = PyDict_GetItem (lasting_streams, handle);
  if (wrapper == NULL || cug_stream_get_device (CUG_STREAM (pygobject_get (wrapper))) != device)
    return NULL;

  return Py_NewRef (wrapper);
}

static gboolean
keep_if_lasting (PyObject *object, PyObject *wrapper)
{
  g_autoptr (PyObject) lasts = cug_python_call_interop ("is_lasting_stream", object, NULL, NULL);
  g_autoptr (PyObject) handle = NULL;
  g_autoptr (PyObject) old_type = NULL;

  if (lasts != Py_True)
    return lasts != NULL;

  handle = dup_torch_handle (object);
  if (lasting_streams == NULL && handle != NULL)
    lasting_streams = PyDict_New ();
  if (handle == NULL || lasting_streams == NULL)
    return FALSE;

  old_type = lasting_type;
  lasting_type = Py_NewRef ((PyObject *) Py_TYPE (object));
  return PyDict_SetItem (lasting_streams, handle, wrapper) == 0;
}

CugStream *
cug_python_wrap_stream (PyObject *object, PyObject *subject, PyObject **keeper)
{
  CugDevice *device = get_launching_device (subject);
  CugStream *stream;

  *keeper = device != NULL ? dup_lasting_wrapper (object, device) : NULL;
  if (*keeper != NULL)
    return CUG_STREAM (pygobject_get (*keeper));

  *keeper = cug_python_call_interop ("as_stream", object, subject, NULL);
  stream = *keeper != NULL ? cug_python_get_object (*keeper, CUG_TYPE_STREAM, "stream") : NULL;
  if (stream != NULL && device != NULL && !keep_if_lasting (object, *keeper))
    return NULL;

  return stream;
}

void
cug_python_forget_streams (void)
{
  if (lasting_streams != NULL)
    PyDict_Clear (lasting_streams);
}

CUG_DEFINE_METHOD (note_stream_handle, "note_handle", 2, "stream", "handle")
{
  CugStream *stream = cug_python_get_object (given[0], CUG_TYPE_STREAM, "stream");
  guint64 handle;

  if (stream == NULL || !cug_python_get_unsigned (given[1], G_MAXUINT64, "handle", &handle))
    return NULL;

  note_handle (stream, handle);
  Py_RETURN_NONE;
}

PyMethodDef cug_python_stream_functions[] = {
  CUG_METHOD (note_stream_handle,
              "note_handle",
              ", stream, handle",
              "Notes a stream's handle, so that the stream need never wait for itself."),
  { NULL },
};
