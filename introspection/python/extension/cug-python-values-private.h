/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-python-tensors-private.h"

/* Python values as the library takes them. PyGObject's own guesses overflow, lose NumPy's types,
 * and crash on None. */

#define CUG_INLINE_VALUES 16

typedef struct
{
  CugKernel *kernel;        /* whose arguments these are, if any */
  CugKernelNode *node;      /* or the node that has that kernel */
  CugDataType element_type; /* or the type of the view that is filled */
  const char *port_name;    /* or the name of the port that the next value is for */
  PyObject *port_owner;     /* with that port, or its graph, builder or executable */
  PyObject *stream;         /* the stream that will use them, or None */
  gsize first_index;        /* of the parameter that the first value is for */
  GValue *values;
  gsize n_values;
  PyObject *items;
  GSList *views;              /* of arrays */
  CugPythonProducer followed; /* what the stream has been ordered after */
  GValue *room;
} CugPythonValues;

/* The room is declared apart, so that it need not be zeroed on each call. */
#define CUG_DECLARE_VALUES(name, ...)                                                              \
  GValue name##_room[CUG_INLINE_VALUES];                                                           \
  g_auto (CugPythonValues) name = { .room = name##_room, __VA_ARGS__ }

/* A kernel's arguments: a sequence, or NULL or None for none. */
gboolean cug_python_values_set_arguments (CugPythonValues *self, PyObject *arguments);
gboolean cug_python_values_set_argument (CugPythonValues *self, PyObject *argument);

/* Makes room for @count values, which are then appended one by one. */
gboolean cug_python_values_reserve (CugPythonValues *self, gsize count);
gboolean cug_python_values_append (CugPythonValues *self, PyObject *object);

/* What a view is filled with. */
gboolean
cug_python_values_set_element (CugPythonValues *self, PyObject *element, CugStridedView *view);

void cug_python_values_clear (CugPythonValues *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugPythonValues, cug_python_values_clear)

/* What a buffer is filled with: a pattern if there is one, or else an integer and a width. */
typedef struct
{
  gint64 integer;
  guint width;
  GBytes *pattern;
} CugPythonFill;

gboolean
cug_python_fill_init (CugPythonFill *self, PyObject *value, PyObject *width, guint default_width);

static inline void
cug_python_fill_clear (CugPythonFill *self)
{
  g_clear_pointer (&self->pattern, g_bytes_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugPythonFill, cug_python_fill_clear)
