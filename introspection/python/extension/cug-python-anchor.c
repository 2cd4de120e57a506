/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-private.h"

/* An anchor is a graph's callback in a form that the collector can see through. The library has one
 * reference to it, on behalf of the Python objects that claim it too; see _cug_claims.py. So while
 * there are claims the anchor accounts for the library's reference, as if it were its own. */

typedef struct
{
  PyObject parent;
  PyObject *callable;
  gboolean is_claimable; /* the library has its reference, and only claimants lead to that */
} Anchor;

static int
init_anchor (PyObject *object, PyObject *arguments, PyObject *keywords)
{
  Anchor *self = (Anchor *) object;
  PyObject *callable;

  if (!PyArg_ParseTuple (arguments, "O", &callable))
    return -1;
  if (!PyCallable_Check (callable))
    {
      cug_python_raise_type ("func", "callable", callable);
      return -1;
    }

  Py_XDECREF (self->callable);
  self->callable = Py_NewRef (callable);
  return 0;
}

static int
traverse_anchor (PyObject *object, visitproc visit, void *arg)
{
  Anchor *self = (Anchor *) object;

  Py_VISIT (Py_TYPE (object));
  Py_VISIT (self->callable);
  if (self->is_claimable && Py_REFCNT (object) > 1)
    Py_VISIT (object);

  return 0;
}

static int
clear_anchor (PyObject *object)
{
  Anchor *self = (Anchor *) object;

  self->is_claimable = FALSE;
  Py_CLEAR (self->callable);
  return 0;
}

static void
free_anchor (PyObject *object)
{
  PyTypeObject *type = Py_TYPE (object);

  PyObject_GC_UnTrack (object);
  clear_anchor (object);
  PyObject_GC_Del (object);
  Py_DECREF (type);
}

static gboolean
is_anchor (PyObject *object)
{
  return PyType_IsSubtype (Py_TYPE (object), cug_python_anchor_type);
}

PyObject *
cug_python_anchor_unwrap (PyObject *callback)
{
  PyObject *callable = is_anchor (callback) ? ((Anchor *) callback)->callable : callback;

  if (callable == NULL)
    PyErr_SetString (PyExc_ReferenceError, "The callback was collected together with its graph: "
                                           "keep the graph for as long as a part of it runs");

  return Py_XNewRef (callable);
}

gboolean
cug_python_anchor_note_taken (PyObject *callback)
{
  if (!is_anchor (callback))
    return FALSE;

  ((Anchor *) callback)->is_claimable = TRUE;
  return TRUE;
}

void
cug_python_anchor_note_released (PyObject *callback)
{
  if (is_anchor (callback))
    clear_anchor (callback);
}

static PyObject *
pin_anchor (PyObject *object, PyObject *unused)
{
  ((Anchor *) object)->is_claimable = FALSE;
  Py_RETURN_NONE;
}

static PyObject *
is_anchor_claimable (PyObject *object, PyObject *unused)
{
  return PyBool_FromLong (((Anchor *) object)->is_claimable);
}

static PyMethodDef anchor_methods[] = {
  { .ml_name = "pin",
    .ml_meth = pin_anchor,
    .ml_flags = METH_NOARGS,
    .ml_doc = "Keeps the callback until the library releases it, whatever is claimed." },
  { .ml_name = "is_claimable",
    .ml_meth = is_anchor_claimable,
    .ml_flags = METH_NOARGS,
    .ml_doc = "Tells whether it is neither pinned nor released." },
  { NULL },
};

PyTypeObject *cug_python_anchor_type;

PyType_Spec cug_python_anchor_spec = {
  .name = "gi.overrides._cug.Anchor",
  .basicsize = sizeof (Anchor),
  .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
  .slots = (PyType_Slot[]){ { Py_tp_init, init_anchor },
                            { Py_tp_traverse, traverse_anchor },
                            { Py_tp_clear, clear_anchor },
                            { Py_tp_dealloc, free_anchor },
                            { Py_tp_methods, anchor_methods },
                            { 0 } },
};
