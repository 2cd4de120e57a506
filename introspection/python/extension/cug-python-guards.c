/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-tensors-private.h"

/* What from_torch() checks of every module and weight before each replay. */

CUG_DEFINE_METHOD (has_members, "has_members", 1, "places")
{
  Py_ssize_t count = PyTuple_Size (given[0]);

  for (Py_ssize_t i = 0; i + 2 < count; i += 3)
    if (PyDict_GetItem (PyTuple_GetItem (given[0], i), PyTuple_GetItem (given[0], i + 1)) !=
        PyTuple_GetItem (given[0], i + 2))
      Py_RETURN_FALSE;

  return count >= 0 ? Py_NewRef (Py_True) : NULL;
}

CUG_DEFINE_METHOD (read_places, "read_places", 1, "tensors")
{
  Py_ssize_t count = PyTuple_Size (given[0]);
  g_autofree CugPythonPlace *places = NULL;

  if (count < 0)
    return NULL;

  places = g_new (CugPythonPlace, count);
  for (Py_ssize_t i = 0; i < count; i++)
    if (!cug_python_read_tensor_place (PyTuple_GetItem (given[0], i), &places[i]))
      return NULL;

  return PyBytes_FromStringAndSize ((char *) places, count * (Py_ssize_t) sizeof *places);
}

PyMethodDef cug_python_guard_functions[] = {
  CUG_METHOD (has_members,
              "has_members",
              ", places",
              "Checks a flat tuple of dictionaries, keys and the objects that those must have."),
  CUG_METHOD (read_places,
              "read_places",
              ", tensors",
              "Packs the address and the layout of each tensor in a tuple into bytes."),
  { NULL },
};
