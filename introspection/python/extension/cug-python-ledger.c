/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-private.h"

/* The entries of a ledger, which are made for each operator and block of a capture. */

static PyObject *
return_count (int count, GError *error)
{
  return error == NULL ? PyLong_FromLong (count) : cug_python_raise (error);
}

static gboolean
append_addresses (GArray *addresses, PyObject *object, const char *role)
{
  g_autoptr (PyObject) items = NULL;

  if (cug_python_is_absent (object))
    return TRUE;

  items = PySequence_Tuple (object);
  for (Py_ssize_t i = 0; items != NULL && i < PyTuple_Size (items); i++)
    {
      guint64 address;

      if (!cug_python_get_unsigned (PyTuple_GetItem (items, i), G_MAXUINT64, role, &address))
        return FALSE;
      g_array_append_val (addresses, address);
    }

  return items != NULL;
}

static gboolean
get_time (PyObject *object, int *time)
{
  return PyArg_Parse (object, "i", time);
}

CUG_DEFINE_METHOD (mark, "mark", 0, NULL)
{
  CugLedger *ledger = cug_python_get_object (self, CUG_TYPE_LEDGER, "self");
  GError *error = NULL;
  int count;

  if (ledger == NULL)
    return NULL;

  count = CUG_WITHOUT_GIL (cug_ledger_mark (ledger, &error));
  return return_count (count, error);
}

CUG_DEFINE_METHOD (add_operator, "add_operator", 4, "label", "flags", "reads", "writes")
{
  CugLedger *ledger = cug_python_get_object (self, CUG_TYPE_LEDGER, "self");
  g_autoptr (GArray) addresses = g_array_sized_new (FALSE, FALSE, sizeof (guint64), 8);
  GError *error = NULL;
  const char *label;
  guint64 flags;
  guint n_reads;
  int count;

  if (ledger == NULL || !PyArg_Parse (given[0], "z", &label) ||
      !cug_python_get_unsigned (given[1], G_MAXUINT, "flags", &flags) ||
      !append_addresses (addresses, given[2], "An address of reads"))
    return NULL;

  n_reads = addresses->len;
  if (!append_addresses (addresses, given[3], "An address of writes"))
    return NULL;

  count = CUG_WITHOUT_GIL (cug_ledger_add_operator (
      ledger, label, (CugOperatorFlags) flags, (guint64 *) addresses->data, n_reads,
      (guint64 *) addresses->data + n_reads, addresses->len - n_reads, &error));
  return return_count (count, error);
}

CUG_DEFINE_METHOD (add_block, "add_block", 5, "address", "size", "born", "died", "flags")
{
  CugLedger *ledger = cug_python_get_object (self, CUG_TYPE_LEDGER, "self");
  guint64 address, size, flags;
  GError *error = NULL;
  int born, died, number;

  if (ledger == NULL || !cug_python_get_unsigned (given[0], G_MAXUINT64, "address", &address) ||
      !cug_python_get_unsigned (given[1], G_MAXUINT64, "size", &size) ||
      !get_time (given[2], &born) || !get_time (given[3], &died) ||
      !cug_python_get_unsigned (given[4], G_MAXUINT, "flags", &flags))
    return NULL;

  number = CUG_WITHOUT_GIL (
      cug_ledger_add_block (ledger, address, size, born, died, (CugBlockFlags) flags, &error));
  return return_count (number, error);
}

PyMethodDef cug_python_ledger_methods[] = {
  CUG_METHOD (mark, "mark", "", "Tells the time, which is a count of nodes."),
  CUG_METHOD (add_operator,
              "add_operator",
              ", label, flags, reads, writes",
              "Says that the nodes since the last mark are one operator's, and marks the time."),
  CUG_METHOD (add_block,
              "add_block",
              ", address, size, born, died, flags",
              "Enters one allocation of the framework's, and returns its number."),
  { NULL },
};
