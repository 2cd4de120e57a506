/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

/* The C half of the Python override: the calls that must be fast, and what Python cannot express.
 * It uses Python's stable ABI and the library's public API only, apart from DLPack's structs. */

#define Py_LIMITED_API 0x030b0000
#ifndef CUG_PYTHON_MODULE
#define NO_IMPORT_PYGOBJECT
#endif

#include <Python.h>
#include <cugraph-glib.h>
#include <pygobject.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC (PyObject, Py_DecRef)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Py_buffer, PyBuffer_Release)

/* Any call of the library may wait for the device, and an inline callback on the device's thread
 * may be waiting for the GIL. */
#define CUG_WITHOUT_GIL(call)                                                                      \
  ({                                                                                               \
    PyThreadState *thread_ = PyEval_SaveThread ();                                                 \
    __auto_type result_ = (call);                                                                  \
    PyEval_RestoreThread (thread_);                                                                \
    result_;                                                                                       \
  })

/* Runs a call that takes `&error`, and turns its outcome into True or an exception. */
#define CUG_CALL(call)                                                                             \
  ({                                                                                               \
    GError *error = NULL;                                                                          \
    CUG_WITHOUT_GIL (call) ? Py_NewRef (Py_True) : cug_python_raise (error);                       \
  })

/* The same for a call that returns an object, which is @owned or borrowed. */
#define CUG_CALL_FOR_OBJECT(call, owned)                                                           \
  ({                                                                                               \
    GError *error = NULL;                                                                          \
    GObject *object_ = (GObject *) CUG_WITHOUT_GIL (call);                                         \
    object_ != NULL ? pygobject_new_full (object_, owned, NULL) : cug_python_raise (error);        \
  })

/* Calls that may wait for long, and which Ctrl-C therefore ends. */

void cug_python_begin_wait (void);

/* Fails with the exception that a signal's handler has raised since then, if one has. */
gboolean cug_python_end_wait (void);

/* Is CUG_CALL() for such a call. */
#define CUG_CALL_AND_WAIT(call)                                                                    \
  ({                                                                                               \
    GError *error = NULL;                                                                          \
    gboolean done_;                                                                                \
    cug_python_begin_wait ();                                                                      \
    done_ = CUG_WITHOUT_GIL (call);                                                                \
    cug_python_finish_wait (done_, error);                                                         \
  })

/* Ends the wait, and turns the outcome of its call into True or an exception. */
PyObject *cug_python_finish_wait (gboolean done, GError *taken_error);

/* Asks Python to run its signal handlers during its main thread's waits. */
gboolean cug_python_watch_signals (void);

/* Methods. A function of the module is written as one too. */

#define CUG_MAX_PARAMETERS 5

typedef struct
{
  const char *name;
  int n_required;
  const char *keywords[CUG_MAX_PARAMETERS + 1];
} CugPythonSignature;

/* Defines a method, whose body gets its arguments in order in `given`, with NULL for an absent one. */
#define CUG_DEFINE_METHOD(function, name, n_required, ...)                                         \
  static inline PyObject *function##_body (PyObject *self, PyObject **given);                      \
  static PyObject *function (PyObject *self, PyObject *const *arguments, Py_ssize_t n_positional,  \
                             PyObject *keywords)                                                   \
  {                                                                                                \
    static const CugPythonSignature signature = { name, n_required, { __VA_ARGS__ } };             \
    PyObject *given[CUG_MAX_PARAMETERS] = { NULL };                                                \
    return cug_python_parse (&signature, arguments, n_positional, keywords, given)                 \
               ? function##_body (self, given)                                                     \
               : NULL;                                                                             \
  }                                                                                                \
  static inline PyObject *function##_body (PyObject *self, PyObject **given)

#define CUG_METHOD(function, name, parameters, summary)                                            \
  {                                                                                                \
    name, (PyCFunction) (GCallback) (function), METH_FASTCALL | METH_KEYWORDS,                     \
        name "($self, /" parameters ")\n--\n\n" summary                                            \
  }

extern PyMethodDef cug_python_buffer_methods[];
extern PyMethodDef cug_python_graph_exec_methods[];
extern PyMethodDef cug_python_graph_methods[];
extern PyMethodDef cug_python_kernel_methods[];
extern PyMethodDef cug_python_kernel_node_methods[];
extern PyMethodDef cug_python_ledger_methods[];
extern PyMethodDef cug_python_memcpy_node_methods[];
extern PyMethodDef cug_python_memory_resource_methods[];
extern PyMethodDef cug_python_memset_node_methods[];
extern PyMethodDef cug_python_port_launching_methods[];
extern PyMethodDef cug_python_port_making_methods[];
extern PyMethodDef cug_python_port_methods[];
extern PyMethodDef cug_python_stream_methods[];
extern PyMethodDef cug_python_strided_view_methods[];

extern PyMethodDef cug_python_callback_functions[];
extern PyMethodDef cug_python_export_functions[];
extern PyMethodDef cug_python_guard_functions[];
extern PyMethodDef cug_python_signal_functions[];
extern PyMethodDef cug_python_stream_functions[];
extern PyMethodDef cug_python_tensor_functions[];

extern PyType_Spec cug_python_exporter_spec;

/* Anchors. A callback is an anchor or any callable, and these functions take both. */

extern PyType_Spec cug_python_anchor_spec;
extern PyTypeObject *cug_python_anchor_type;

/* Returns a reference to what must be called, or NULL with an exception set. */
PyObject *cug_python_anchor_unwrap (PyObject *callback);

/* The library takes its reference, or drops it. The first returns whether this is an anchor. */
gboolean cug_python_anchor_note_taken (PyObject *callback);
void cug_python_anchor_note_released (PyObject *callback);

#define CUG_CLAIMS_MODULE "gi.overrides._cug_claims"

/* Marks the objects that have claims. It is 0 until one has, so that most programs never look. */
extern GQuark cug_python_claimant_quark;

static inline gboolean
cug_python_has_claims (gpointer object)
{
  return G_UNLIKELY (cug_python_claimant_quark != 0) &&
         g_object_get_qdata (object, cug_python_claimant_quark) != NULL;
}

/* Errors. Each returns NULL, with an exception set. */

PyObject *cug_python_raise (GError *taken_error);
PyObject *cug_python_refuse (const char *format, ...) G_GNUC_PRINTF (1, 2);
PyObject *cug_python_raise_type (const char *role, const char *expected, PyObject *object);
gpointer cug_python_raise_object (PyObject *object, GType type, const char *role);

/* Takes the exception that is set, and tells whether collecting garbage may have cured it. If not,
 * an exception stays set. */
gboolean cug_python_make_room (void);

/* Arguments. Each returns FALSE or NULL with an exception set. Objects are borrowed. */

gboolean cug_python_parse_slowly (const CugPythonSignature *signature,
                                  PyObject *const *arguments,
                                  Py_ssize_t n_positional,
                                  PyObject *keywords,
                                  PyObject **given);

static inline gboolean
cug_python_parse (const CugPythonSignature *signature,
                  PyObject *const *arguments,
                  Py_ssize_t n_positional,
                  PyObject *keywords,
                  PyObject **given)
{
  if (keywords != NULL || n_positional < signature->n_required ||
      n_positional > CUG_MAX_PARAMETERS ||
      (n_positional > 0 && signature->keywords[n_positional - 1] == NULL))
    return cug_python_parse_slowly (signature, arguments, n_positional, keywords, given);

  for (Py_ssize_t i = 0; i < CUG_MAX_PARAMETERS; i++)
    given[i] = i < n_positional ? arguments[i] : NULL;

  return TRUE;
}

static inline gboolean
cug_python_is_absent (PyObject *argument)
{
  return argument == NULL || argument == Py_None;
}

/* These two only test, and set no exception. */
gpointer cug_python_peek_boxed (PyObject *object, GType type);

static inline gpointer
cug_python_peek_object (PyObject *object, GType type)
{
  GObject *instance = pygobject_check (object, &PyGObject_Type) ? pygobject_get (object) : NULL;

  return G_TYPE_CHECK_INSTANCE_TYPE (instance, type) ? instance : NULL;
}

static inline gpointer
cug_python_get_object (PyObject *object, GType type, const char *role)
{
  gpointer instance = cug_python_peek_object (object, type);

  return G_LIKELY (instance != NULL) ? instance : cug_python_raise_object (object, type, role);
}

gboolean cug_python_get_unsigned (PyObject *object, guint64 most, const char *role, guint64 *value);
gboolean cug_python_check_format (const char *format, const char *role);
gboolean cug_python_get_data (PyObject *object, const char *role, Py_buffer *data);
GBytes *cug_python_dup_bytes (PyObject *object, const char *role);

/* A foreign stream is wrapped for the device of @subject, and the wrapper is left in @keeper. */
CugStream *cug_python_wrap_stream (PyObject *object, PyObject *subject, PyObject **keeper);

static inline CugStream *
cug_python_get_stream (PyObject *object, PyObject *subject, PyObject **keeper)
{
  CugStream *stream = cug_python_peek_object (object, CUG_TYPE_STREAM);

  return G_LIKELY (stream != NULL) ? stream : cug_python_wrap_stream (object, subject, keeper);
}

/* An array where a buffer or a view is taken. The caller fills in the first three fields. */
typedef struct
{
  PyObject *subject; /* what the call is a method of */
  const char *role;
  PyObject *stream; /* ours, which is ordered after the array's library; or NULL */
  PyObject *keeper;
} CugPythonMemory;

/* @type is that of buffers or of views. */
gpointer cug_python_memory_import (CugPythonMemory *self, PyObject *object, GType type);

static inline gpointer
cug_python_memory_get (CugPythonMemory *self, PyObject *object, GType type)
{
  gpointer ours = cug_python_peek_object (object, type);

  return G_LIKELY (ours != NULL) ? ours : cug_python_memory_import (self, object, type);
}

static inline void
cug_python_memory_clear (CugPythonMemory *self)
{
  Py_XDECREF (self->keeper);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugPythonMemory, cug_python_memory_clear)

/* Calls a function of _cug_interop.py, with arguments that end in NULL. */
PyObject *
cug_python_call_interop (const char *name, PyObject *first, PyObject *second, PyObject *third);

/* Calls a function of any of the override's modules. It looks the module up each time. */
PyObject *cug_python_call_helper (const char *module_name,
                                  const char *name,
                                  PyObject *first,
                                  PyObject *second);

/* The nodes that a new node follows: a sequence, one node, or None. */
typedef struct
{
  CugNode **nodes;
  gsize n_nodes;
  PyObject *keeper;
} CugPythonNodes;

gboolean cug_python_nodes_init (CugPythonNodes *self, PyObject *after);
void cug_python_nodes_clear (CugPythonNodes *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugPythonNodes, cug_python_nodes_clear)

/* Makes property writes of ports and nodes give up the interpreter's lock. */
void cug_python_unlock_property_writes (void);
