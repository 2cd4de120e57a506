/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-private.h"

#include <pthread.h>

/* Host callbacks. PyGObject's own would enter the interpreter from the driver's thread even while
 * it is being torn down. */

static int n_running;
static int exiting;

static gboolean
enter_python (PyGILState_STATE *state)
{
  g_atomic_int_inc (&n_running);
  if (g_atomic_int_get (&exiting))
    {
      g_atomic_int_add (&n_running, -1);
      return FALSE;
    }

  *state = PyGILState_Ensure ();
  return TRUE;
}

static void
leave_python (PyGILState_STATE state)
{
  PyGILState_Release (state);
  g_atomic_int_add (&n_running, -1);
}

static void
invoke (gpointer callback)
{
  PyGILState_STATE state;
  PyObject *callable, *result;

  if (!enter_python (&state))
    return;

  callable = cug_python_anchor_unwrap (callback);
  result = callable != NULL ? PyObject_CallNoArgs (callable) : NULL;
  if (result == NULL)
    PyErr_WriteUnraisable (callable);
  Py_XDECREF (result);
  Py_XDECREF (callable);
  leave_python (state);
}

static void
release (gpointer callback)
{
  PyGILState_STATE state;

  if (!enter_python (&state))
    return;

  cug_python_anchor_note_released (callback);
  Py_DecRef (callback);
  leave_python (state);
}

/* The threads that were in a callback do not exist in a child. */
static void
forget_running (void)
{
  n_running = 0;
}

static void
wait_for_running (void)
{
  while (g_atomic_int_get (&n_running) > 0)
    g_usleep (G_TIME_SPAN_MILLISECOND);
}

CUG_DEFINE_METHOD (stop_callbacks, "stop_callbacks", 0, NULL)
{
  g_atomic_int_set (&exiting, TRUE);
  return Py_NewRef (CUG_WITHOUT_GIL ((wait_for_running (), Py_None)));
}

/* On success @callable has a reference more, which the library gives to release() in any case. */
static gboolean
prepare (PyObject *mode, PyObject *callable, CugCallbackMode *result)
{
  static gboolean watching_forks;
  guint64 number;

  if (!cug_python_get_unsigned (mode, G_MAXINT, "mode", &number))
    return FALSE;
  if (!cug_python_anchor_note_taken (callable) && !PyCallable_Check (callable))
    return cug_python_raise_type ("func", "callable", callable) != NULL;

  if (!watching_forks)
    watching_forks = pthread_atfork (NULL, NULL, forget_running) == 0;

  *result = number;
  Py_IncRef (callable);
  return TRUE;
}

CUG_DEFINE_METHOD (add_callback, "add_callback", 3, "stream", "mode", "func")
{
  CugStream *stream = cug_python_get_object (given[0], CUG_TYPE_STREAM, "self");
  CugCallbackMode mode = 0;

  if (stream == NULL || !prepare (given[1], given[2], &mode))
    return NULL;

  return CUG_CALL (cug_stream_add_callback (stream, mode, invoke, given[2], release, &error));
}

CUG_DEFINE_METHOD (set_callback, "set_callback", 3, "node", "mode", "func")
{
  CugHostNode *node = cug_python_get_object (given[0], CUG_TYPE_HOST_NODE, "self");
  CugCallbackMode mode = 0;

  if (node == NULL || !prepare (given[1], given[2], &mode))
    return NULL;

  return CUG_CALL (cug_host_node_set_callback (node, mode, invoke, given[2], release, &error));
}

CUG_DEFINE_METHOD (add_host, "add_host", 4, "graph", "after", "mode", "func")
{
  CugGraph *graph = cug_python_get_object (given[0], CUG_TYPE_GRAPH, "self");
  g_auto (CugPythonNodes) after = { 0 };
  CugCallbackMode mode = 0;

  if (graph == NULL || !cug_python_nodes_init (&after, given[1]) ||
      !prepare (given[2], given[3], &mode))
    return NULL;

  return CUG_CALL_FOR_OBJECT (cug_graph_add_host (graph, after.nodes, after.n_nodes, mode, invoke,
                                                  given[3], release, &error),
                              FALSE);
}

GQuark cug_python_claimant_quark;

CUG_DEFINE_METHOD (mark_claimant, "mark_claimant", 1, "claimant")
{
  GObject *claimant = cug_python_get_object (given[0], G_TYPE_OBJECT, "claimant");

  if (claimant == NULL)
    return NULL;

  cug_python_claimant_quark = g_quark_from_static_string ("cug-python-claimant");
  g_object_set_qdata (claimant, cug_python_claimant_quark, GINT_TO_POINTER (TRUE));
  Py_RETURN_NONE;
}

PyMethodDef cug_python_callback_functions[] = {
  CUG_METHOD (
      mark_claimant, "mark_claimant", ", claimant", "Has its fast methods tell _cug_claims."),
  CUG_METHOD (add_callback, "add_callback", ", stream, mode, func", "Is Stream.add_callback()."),
  CUG_METHOD (set_callback, "set_callback", ", node, mode, func", "Is HostNode.set_callback()."),
  CUG_METHOD (add_host, "add_host", ", graph, after, mode, func", "Is Graph.add_host()."),
  CUG_METHOD (stop_callbacks,
              "stop_callbacks",
              "",
              "Waits for the callbacks that are running, and skips all later ones."),
  { NULL },
};
