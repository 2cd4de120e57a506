/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-private.h"

/* Python runs signal handlers only on its main thread, and only when it is asked to. A wait check
 * asks, and keeps what a handler raises until the call that waited has returned. */

typedef struct
{
  guint depth; /* of the calls that can raise the exception; a memory resource nests them */
  PyObject *type, *value, *traceback;
} Interruption;

static _Thread_local Interruption interruption;

static gboolean
run_signal_handlers (gpointer unused)
{
  Interruption raised = { .depth = interruption.depth };
  PyGILState_STATE state;

  if (interruption.depth == 0 || interruption.type != NULL)
    return interruption.type == NULL;

  state = PyGILState_Ensure ();
  if (PyErr_CheckSignals () != 0)
    PyErr_Fetch (&raised.type, &raised.value, &raised.traceback);
  PyGILState_Release (state);

  interruption = raised;
  return raised.type == NULL;
}

static int
add_wait_check (void *unused)
{
  cug_add_wait_check (run_signal_handlers, NULL, NULL);
  return 0;
}

/* A pending call runs on the main thread, whichever thread imports the module. */
gboolean
cug_python_watch_signals (void)
{
  if (Py_AddPendingCall (add_wait_check, NULL) == 0)
    return TRUE;

  PyErr_SetString (PyExc_ImportError, "Python has too many pending calls: import Cug again");
  return FALSE;
}

void
cug_python_begin_wait (void)
{
  interruption.depth++;
}

gboolean
cug_python_end_wait (void)
{
  Interruption *self = &interruption;

  if (--self->depth > 0 || self->type == NULL)
    return TRUE;

  PyErr_Restore (self->type, self->value, self->traceback);
  *self = (Interruption){ 0 };
  return FALSE;
}

PyObject *
cug_python_finish_wait (gboolean done, GError *taken_error)
{
  if (cug_python_end_wait ())
    return done ? Py_NewRef (Py_True) : cug_python_raise (taken_error);

  g_clear_error (&taken_error);
  return NULL;
}

CUG_DEFINE_METHOD (wait_in, "wait_in", 2, "function", "arguments")
{
  g_autoptr (PyObject) result = NULL;

  cug_python_begin_wait ();
  result = PyObject_CallObject (given[0], given[1]);
  return cug_python_end_wait () ? g_steal_pointer (&result) : NULL;
}

PyMethodDef cug_python_signal_functions[] = {
  CUG_METHOD (wait_in,
              "wait_in",
              ", function, arguments",
              "Calls one of PyGObject's methods, and lets a signal's handler end its waits."),
  { NULL },
};
