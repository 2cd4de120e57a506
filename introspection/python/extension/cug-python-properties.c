/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* PyGObject holds the interpreter's lock while it writes a property, also through a binding. The setters
 * of ports and nodes wait for their executable, whose holder may need that lock for a toggle reference.
 * So their classes get a set_property() that gives it up. */

#include "cug-python-private.h"

#define SETTER_KEY g_quark_from_static_string ("cug-python-set-property")

static void
set_property_unlocked (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GObjectSetPropertyFunc set_property = g_type_get_qdata (pspec->owner_type, SETTER_KEY);
  PyGILState_STATE state;

  if (!Py_IsInitialized ())
    {
      set_property (object, id, value, pspec);
      return;
    }

  /* The stable interface cannot tell whether this thread has the lock. */
  state = PyGILState_Ensure ();
  Py_BEGIN_ALLOW_THREADS;
  set_property (object, id, value, pspec);
  Py_END_ALLOW_THREADS;
  PyGILState_Release (state);
}

void
cug_python_unlock_property_writes (void)
{
  const GType types[] = {
    CUG_TYPE_CHILD_GRAPH_NODE,
    CUG_TYPE_EVENT_RECORD_NODE,
    CUG_TYPE_EVENT_WAIT_NODE,
    CUG_TYPE_GEMM_NODE,
    CUG_TYPE_KERNEL_NODE,
    CUG_TYPE_MEMCPY_NODE,
    CUG_TYPE_MEMSET_NODE,
    CUG_TYPE_NODE,
    CUG_TYPE_PORT,
  };

  /* A class starts without its parent's set_property(), and these are never unloaded. */
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    {
      GObjectClass *klass = g_type_class_ref (types[i]);

      if (klass->set_property == set_property_unlocked)
        continue;

      g_type_set_qdata (types[i], SETTER_KEY, klass->set_property);
      klass->set_property = set_property_unlocked;
    }
}
