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

CUG_DEFINE_METHOD (read_addresses, "read_addresses", 1, "tensors")
{
  Py_ssize_t count = PyTuple_Size (given[0]);
  g_autofree guint64 *addresses = NULL;

  if (count < 0)
    return NULL;

  addresses = g_new (guint64, count);
  for (Py_ssize_t i = 0; i < count; i++)
    if (!cug_python_read_tensor_address (PyTuple_GetItem (given[0], i), &addresses[i]))
      return NULL;

  return PyBytes_FromStringAndSize ((char *) addresses, count * (Py_ssize_t) sizeof *addresses);
}

PyMethodDef cug_python_guard_functions[] = {
  CUG_METHOD (has_members,
              "has_members",
              ", places",
              "Checks a flat tuple of dictionaries, keys and the objects that those must have."),
  CUG_METHOD (read_addresses,
              "read_addresses",
              ", tensors",
              "Packs the data_ptr() of each tensor in a tuple into bytes."),
  { NULL },
};
