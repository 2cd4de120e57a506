/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-values-private.h"

#include <math.h>

/* A value borrows its object, which the call's arguments or the list of views keep alive. It owns
 * its bytes or its variant. */
#define VALUE(type, member, content) ((GValue){ .g_type = (type), .data[0].member = (content) })

/* A number that has a type of its own, as NumPy's and ctypes' scalars do. */
typedef struct
{
  char kind; /* as in NumPy: b, i, u, f or c */
  gsize size;
  gboolean is_writable;
  union
  {
    gint8 int8;
    guint8 uint8;
    gint16 int16;
    guint16 uint16;
    gint32 int32;
    guint32 uint32;
    gint64 int64;
    guint64 uint64;
    float float32;
    double float64;
    double parts[2];
  };
} Scalar;

static char
get_kind (const char *format, gsize size)
{
  format += strspn (format, "@=<");
  if (g_str_equal (format, "Zf") || g_str_equal (format, "Zd"))
    return 'c';
  if (strlen (format) != 1 || size > 8)
    return 0;

  return *format == '?'                       ? 'b'
         : strchr ("bhilqn", *format) != NULL ? 'i'
         : strchr ("BHILQN", *format) != NULL ? 'u'
         : strchr ("efd", *format) != NULL    ? 'f'
                                              : 0;
}

static gboolean
peek_scalar (PyObject *object, Scalar *scalar)
{
  g_auto (Py_buffer) data = { 0 };

  if (!PyObject_CheckBuffer (object))
    return FALSE;
  if (PyObject_GetBuffer (object, &data, PyBUF_RECORDS_RO) != 0)
    {
      PyErr_Clear ();
      return FALSE;
    }

  scalar->size = data.len;
  scalar->is_writable = !data.readonly;
  if (data.ndim != 0 || data.format == NULL || scalar->size > sizeof scalar->parts ||
      (scalar->kind = get_kind (data.format, scalar->size)) == 0)
    return FALSE;

  memcpy (scalar->parts, data.buf, scalar->size);
  return TRUE;
}

static GValue
new_bytes (gconstpointer data, gsize size)
{
  return VALUE (G_TYPE_BYTES, v_pointer, g_bytes_new (data, size));
}

static GValue
take_variant (GVariant *variant)
{
  return VALUE (G_TYPE_VARIANT, v_pointer, g_variant_ref_sink (variant));
}

/* Only unusual values need it, and asking a node takes its executable's lock. */
static CugKernel *
get_kernel (const CugPythonValues *self)
{
  return self->node != NULL ? CUG_WITHOUT_GIL (cug_kernel_node_get_kernel (self->node))
                            : self->kernel;
}

/* Returns a copy of the parameter that the next value is for, or NULL if there is none. */
static CugParameter *
dup_parameter (const CugPythonValues *self)
{
  CugKernel *kernel = get_kernel (self);
  g_autoptr (GPtrArray) parameters = kernel != NULL ? cug_kernel_get_parameters (kernel) : NULL;
  gsize index = self->first_index + self->n_values;

  return parameters != NULL && index < parameters->len
             ? cug_parameter_copy (parameters->pdata[index])
             : NULL;
}

static CugParameterKind
get_parameter_kind (const CugPythonValues *self)
{
  g_autoptr (CugParameter) parameter = dup_parameter (self);

  return parameter != NULL ? cug_parameter_get_kind (parameter) : CUG_PARAMETER_KIND_UNKNOWN;
}

static CugDataType
get_wanted_type (const CugPythonValues *self)
{
  g_autoptr (CugParameter) parameter = dup_parameter (self);

  return parameter != NULL ? cug_parameter_get_data_type (parameter) : self->element_type;
}

static gboolean
is_undeclared (const CugPythonValues *self)
{
  CugKernel *kernel = get_kernel (self);

  return kernel != NULL && !cug_kernel_has_signature (kernel);
}

/* The library takes a plain int or double for a binding's guess, so these go as variants. */
static GValue
convert_typed_integer (const Scalar *scalar)
{
  gboolean is_signed = scalar->kind == 'i';

  switch (scalar->size)
    {
    case 1:
      return is_signed ? VALUE (G_TYPE_CHAR, v_int, (int) scalar->int8)
                       : VALUE (G_TYPE_UCHAR, v_uint, scalar->uint8);
    case 2:
      return take_variant (is_signed ? g_variant_new_int16 (scalar->int16)
                                     : g_variant_new_uint16 (scalar->uint16));
    case 4:
      return is_signed ? take_variant (g_variant_new_int32 (scalar->int32))
                       : VALUE (G_TYPE_UINT, v_uint, scalar->uint32);
    default:
      return is_signed ? VALUE (G_TYPE_INT64, v_int64, scalar->int64)
                       : VALUE (G_TYPE_UINT64, v_uint64, scalar->uint64);
    }
}

static gboolean
convert_scalar (const CugPythonValues *self, PyObject *object, const Scalar *scalar, GValue *value)
{
  if (scalar->kind == 'b')
    *value = VALUE (G_TYPE_BOOLEAN, v_int, scalar->uint8 != 0);
  else if (scalar->kind == 'i' || scalar->kind == 'u')
    *value = convert_typed_integer (scalar);
  else if (scalar->kind == 'c' || (scalar->size == 2 && is_undeclared (self)))
    *value = new_bytes (scalar->parts, scalar->size);
  else if (scalar->size == 2)
    *value = VALUE (G_TYPE_FLOAT, v_float, (float) PyFloat_AsDouble (object));
  else if (scalar->size == 4)
    *value = VALUE (G_TYPE_FLOAT, v_float, scalar->float32);
  else
    *value = take_variant (g_variant_new_double (scalar->float64));

  return !PyErr_Occurred ();
}

/* Of the two doubles around an integer that is neither, this gives the one whose last bit is set.
 * No narrower type has that number, so rounding it again is the same as rounding the integer. */
static double
round_to_odd (PyObject *integer, double nearest)
{
  g_autoptr (PyObject) rounded = PyLong_FromDouble (nearest);
  guint64 bits;

  memcpy (&bits, &nearest, sizeof bits);
  if (rounded == NULL || bits % 2 == 1 || PyObject_RichCompareBool (integer, rounded, Py_EQ))
    return nearest;

  return nextafter (nearest,
                    PyObject_RichCompareBool (integer, rounded, Py_GT) ? INFINITY : -INFINITY);
}

static gboolean
refuse_value (const CugPythonValues *self, const char *reason)
{
  if (self->port_name != NULL)
    cug_python_refuse ("For port “%s”: %s", self->port_name, reason);
  else
    cug_python_refuse ("%s", reason);

  return FALSE;
}

/* An integer beyond 64 bits still suits a float, and any other type will refuse it. */
static gboolean
convert_huge_integer (const CugPythonValues *self, PyObject *integer, GValue *value)
{
  guint64 bits = PyLong_AsUnsignedLongLong (integer);
  CugDataType type;
  double real;

  if (!PyErr_Occurred ())
    {
      *value = VALUE (G_TYPE_UINT64, v_uint64, bits);
      return TRUE;
    }

  PyErr_Clear ();
  real = PyLong_AsDouble (integer);
  if (PyErr_Occurred ())
    {
      PyErr_Clear ();
      return refuse_value (self,
                           "The integer is too large for any type: even a float64 ends at 1.8e308");
    }

  /* A port keeps such a number as a double, whatever its users take. */
  type = self->port_name != NULL ? CUG_DATA_TYPE_FLOAT64 : get_wanted_type (self);
  if (type != CUG_DATA_TYPE_FLOAT64 && type != CUG_DATA_TYPE_COMPLEX128)
    real = round_to_odd (integer, real);

  *value = VALUE (G_TYPE_DOUBLE, v_double, real);
  return !PyErr_Occurred ();
}

static gboolean
convert_integer (const CugPythonValues *self, PyObject *integer, GValue *value)
{
  int overflow;
  gint64 number = PyLong_AsLongLongAndOverflow (integer, &overflow);

  if (G_LIKELY (overflow == 0 && number == (int) number))
    {
      *value = VALUE (G_TYPE_INT, v_int, (int) number);
      return TRUE;
    }

  /* Its 64 bits would look like a type of its own, and so suit a double or a pointer. */
  if (is_undeclared (self))
    return cug_python_refuse ("Parameter %zu of %s has no known type, and a plain integer has "
                              "none either: declare() the signature, or pass a NumPy scalar",
                              self->first_index + self->n_values,
                              cug_kernel_get_name (get_kernel (self))) != NULL;
  if (overflow != 0)
    return convert_huge_integer (self, integer, value);

  *value = VALUE (G_TYPE_INT64, v_int64, number);
  return TRUE;
}

/* Returns what the next value is for: a kernel and an index, or a port's owner and name. */
static PyObject *
new_place (const CugPythonValues *self)
{
  if (self->port_name != NULL)
    return Py_BuildValue ("Os", self->port_owner, self->port_name);

  return Py_BuildValue ("Nn", pygobject_new (G_OBJECT (get_kernel (self))),
                        (Py_ssize_t) (self->first_index + self->n_values));
}

/* Returns NULL for a port that is being added, or that is a number. */
static CugDevice *
get_device (const CugPythonValues *self)
{
  CugKernel *kernel = get_kernel (self);
  CugGraphExec *exec;
  CugPort *port;
  g_autoptr (CugBuffer) buffer = NULL;

  if (self->port_name == NULL)
    return kernel != NULL ? cug_kernel_get_device (kernel) : NULL;

  exec = cug_python_peek_object (self->port_owner, CUG_TYPE_GRAPH_EXEC);
  if (exec != NULL)
    return cug_graph_exec_get_device (exec);

  port = cug_python_peek_object (self->port_owner, CUG_TYPE_PORT);
  buffer = port != NULL ? CUG_WITHOUT_GIL (cug_port_get_buffer (port)) : NULL;
  return buffer != NULL ? cug_buffer_get_device (buffer) : NULL;
}

/* The tensors of one call mostly have one producer. */
static gboolean
follow_once (CugPythonValues *self, CugPythonProducer producer)
{
  if (self->stream == NULL || !producer.exists ||
      (self->followed.exists && self->followed.handle == producer.handle))
    return TRUE;

  self->followed = producer;
  return cug_python_follow_producer (CUG_STREAM (pygobject_get (self->stream)), producer);
}

static CugStridedView *
import_in_python (const CugPythonValues *self, PyObject *array)
{
  g_autoptr (PyObject) place = new_place (self);
  PyObject *stream = self->stream != NULL ? self->stream : Py_None;
  const char *importer = self->port_name != NULL ? "as_port_value" : "as_argument";
  g_autoptr (PyObject) wrapper =
      place != NULL ? cug_python_call_interop (importer, array, stream, place) : NULL;
  CugStridedView *view =
      wrapper != NULL ? cug_python_get_object (wrapper, CUG_TYPE_STRIDED_VIEW, "the view") : NULL;

  return view != NULL ? g_object_ref (view) : NULL;
}

static gboolean
convert_array (CugPythonValues *self, PyObject *array, GValue *value)
{
  const CugPythonExchange *exchange = cug_python_find_exchange (array);
  CugDevice *device = exchange != NULL ? get_device (self) : NULL;
  CugPythonProducer producer = { 0 };
  CugStridedView *view = NULL;

  if (device != NULL)
    view = cug_python_dup_tensor_view (exchange, array, device, &producer);
  if (view == NULL)
    view = import_in_python (self, array);
  if (view == NULL)
    return FALSE;

  self->views = g_slist_prepend (self->views, view);
  if (!follow_once (self, producer))
    return FALSE;

  /* A transposed or sliced array looks like any other, and the kernel gets only its address. A
   * port compares the strides with its own. */
  *value = VALUE (G_TYPE_OBJECT, v_pointer, view);
  return self->port_name != NULL || cug_strided_view_is_contiguous (view) ||
         cug_python_refuse ("Parameter %zu of %s got an array that is not contiguous: copy it, or "
                            "pass StridedView.from_array() if the kernel knows its strides",
                            self->first_index + self->n_values,
                            cug_kernel_get_name (get_kernel (self))) != NULL;
}

/* A GLib.Variant or a GObject.Value is how a caller without NumPy gives a number a type. */
static gboolean
peek_typed_by_hand (PyObject *object, GValue *value)
{
  const GValue *given = cug_python_peek_boxed (object, G_TYPE_VALUE);

  if (pyg_pointer_check (object, G_TYPE_VARIANT) && pyg_pointer_get_ptr (object) != NULL)
    *value = take_variant (pyg_pointer_get_ptr (object));
  else if (given != NULL && G_VALUE_TYPE (given) >= G_TYPE_CHAR &&
           G_VALUE_TYPE (given) <= G_TYPE_DOUBLE)
    *value = *given;
  else
    return FALSE;

  return TRUE;
}

/* The bytes of a number in the other byte order, or of a long double, would be read as garbage. */
static gboolean
is_plain_data (PyObject *object)
{
  g_auto (Py_buffer) data = { 0 };

  if (cug_python_peek_boxed (object, G_TYPE_BYTES) != NULL)
    return TRUE;
  if (!PyUnicode_Check (object) && PyObject_GetBuffer (object, &data, PyBUF_FULL_RO) == 0)
    return data.ndim > 0 || (data.format != NULL && strpbrk (data.format, "{x") != NULL);

  PyErr_Clear ();
  return FALSE;
}

static gboolean
refuse_type (const CugPythonValues *self, PyObject *object)
{
  g_autoptr (PyObject) type = PyType_GetName (Py_TYPE (object));
  const char *name = type != NULL ? PyUnicode_AsUTF8AndSize (type, NULL) : NULL;

  if (name != NULL && self->port_name != NULL)
    cug_python_refuse ("For port “%s”: It cannot take a Python %s: pass a buffer, a view, an array "
                       "or a real number",
                       self->port_name, name);
  else if (name != NULL && get_kernel (self) == NULL)
    cug_python_refuse ("The value cannot be a Python %s: pass a number or bytes", name);
  else if (name != NULL)
    cug_python_refuse ("Parameter %zu of %s cannot take a Python %s: pass a number, a buffer, a "
                       "view, an array, a condition, bytes or None",
                       self->first_index + self->n_values, cug_kernel_get_name (get_kernel (self)),
                       name);

  return FALSE;
}

static gboolean
is_array (PyObject *object)
{
  return cug_python_find_exchange (object) != NULL ||
         PyObject_HasAttrString (object, "__dlpack__") ||
         PyObject_HasAttrString (object, "__cuda_array_interface__");
}

/* A port that is being added takes whatever it is given. */
static gboolean
port_takes_memory (const CugPythonValues *self)
{
  CugGraphExec *exec = cug_python_peek_object (self->port_owner, CUG_TYPE_GRAPH_EXEC);
  CugPort *port = exec != NULL
                      ? CUG_WITHOUT_GIL (cug_graph_exec_get_port (exec, self->port_name, NULL))
                      : cug_python_peek_object (self->port_owner, CUG_TYPE_PORT);
  g_autoptr (CugBuffer) buffer = port != NULL ? CUG_WITHOUT_GIL (cug_port_get_buffer (port)) : NULL;

  return port == NULL || buffer != NULL;
}

/* An array with no dimensions looks like a NumPy scalar, but those are never writable. */
static gboolean
is_array_for_pointer (const CugPythonValues *self, PyObject *object, const Scalar *scalar)
{
  if (!scalar->is_writable || !is_array (object))
    return FALSE;

  return self->port_name != NULL ? port_takes_memory (self)
                                 : get_parameter_kind (self) == CUG_PARAMETER_KIND_POINTER;
}

/* A struct or a vector is given the bytes of an array on the host. */
static gboolean
is_array_by_value (const CugPythonValues *self, PyObject *array)
{
  CugParameterKind kind =
      PyObject_CheckBuffer (array) ? get_parameter_kind (self) : CUG_PARAMETER_KIND_UNKNOWN;

  return kind == CUG_PARAMETER_KIND_STRUCT || kind == CUG_PARAMETER_KIND_VECTOR;
}

/* The bytes of float64 elements would fit a float4 as well as two of them fit a double2. */
static gboolean
check_vector_elements (const CugPythonValues *self, PyObject *array)
{
  g_autoptr (CugParameter) parameter = dup_parameter (self);
  g_autoptr (PyObject) place = NULL;
  g_autoptr (PyObject) result = NULL;

  if (cug_parameter_get_kind (parameter) != CUG_PARAMETER_KIND_VECTOR)
    return TRUE;

  place = new_place (self);
  result = place != NULL ? cug_python_call_interop ("check_vector", array, place, NULL) : NULL;
  return result != NULL;
}

static gboolean
convert_array_by_value (CugPythonValues *self, PyObject *array, GValue *value)
{
  if (!check_vector_elements (self, array))
    return FALSE;

  *value = VALUE (G_TYPE_BYTES, v_pointer, cug_python_dup_bytes (array, "The array"));
  return !PyErr_Occurred ();
}

static gboolean
convert_unusual (CugPythonValues *self, PyObject *object, GValue *value)
{
  Scalar scalar;

  if (peek_scalar (object, &scalar) && !is_array_for_pointer (self, object, &scalar))
    return convert_scalar (self, object, &scalar, value);
  if (PyLong_Check (object))
    return convert_integer (self, object, value);
  if (is_array (object))
    {
      if (self->port_name == NULL && get_kernel (self) == NULL)
        return refuse_type (self, object);
      return (is_array_by_value (self, object) ? convert_array_by_value
                                               : convert_array) (self, object, value);
    }

  if (PyFloat_Check (object))
    *value = VALUE (G_TYPE_DOUBLE, v_double, PyFloat_AsDouble (object));
  else if (self->port_name == NULL && is_plain_data (object))
    *value = VALUE (G_TYPE_BYTES, v_pointer, cug_python_dup_bytes (object, "The value"));
  else if (!peek_typed_by_hand (object, value))
    return refuse_type (self, object);

  return !PyErr_Occurred ();
}

gboolean
cug_python_values_reserve (CugPythonValues *self, gsize count)
{
  self->values = count <= CUG_INLINE_VALUES ? self->room : g_try_new (GValue, count);
  return self->values != NULL || PyErr_NoMemory () != NULL;
}

gboolean
cug_python_values_append (CugPythonValues *self, PyObject *object)
{
  GValue *value = &self->values[self->n_values];

  if (PyLong_CheckExact (object))
    {
      if (!convert_integer (self, object, value))
        return FALSE;
    }
  else if (PyFloat_CheckExact (object))
    *value = VALUE (G_TYPE_DOUBLE, v_double, PyFloat_AsDouble (object));
  else if (pygobject_check (object, &PyGObject_Type) && pygobject_get (object) != NULL)
    *value = VALUE (G_TYPE_OBJECT, v_pointer, pygobject_get (object));
  else if (object == Py_None)
    *value = VALUE (G_TYPE_POINTER, v_pointer, NULL);
  else if (PyBool_Check (object))
    *value = VALUE (G_TYPE_BOOLEAN, v_int, object == Py_True);
  else if (!convert_unusual (self, object, value))
    return FALSE;

  self->n_values++;
  return TRUE;
}

gboolean
cug_python_values_set_arguments (CugPythonValues *self, PyObject *arguments)
{
  Py_ssize_t n_items;

  if (cug_python_is_absent (arguments))
    return TRUE;
  if (!PyList_CheckExact (arguments) && !PyTuple_Check (arguments) && !PyList_Check (arguments))
    return cug_python_raise_type ("arguments", "a list or a tuple", arguments) != NULL;

  /* A tuple, since another thread could change a list while the GIL is released. */
  if ((self->items = PySequence_Tuple (arguments)) == NULL)
    return FALSE;

  n_items = PyTuple_Size (self->items);
  if (!cug_python_values_reserve (self, n_items))
    return FALSE;

  for (Py_ssize_t i = 0; i < n_items; i++)
    if (!cug_python_values_append (self, PyTuple_GetItem (self->items, i)))
      return FALSE;

  return TRUE;
}

gboolean
cug_python_values_set_argument (CugPythonValues *self, PyObject *argument)
{
  self->values = self->room;
  return cug_python_values_append (self, argument);
}

static gboolean
set_complex_element (CugPythonValues *self, PyObject *element, CugDataType type)
{
  g_autoptr (PyObject) number =
      PyObject_CallFunctionObjArgs ((PyObject *) &PyComplex_Type, element, NULL);
  double parts[2];

  if (number == NULL)
    return FALSE;
  if (type != CUG_DATA_TYPE_COMPLEX64 && type != CUG_DATA_TYPE_COMPLEX128)
    return cug_python_refuse ("A complex number can only fill a view of a complex type: pass its "
                              "real part, or use such a view") != NULL;

  parts[0] = PyComplex_RealAsDouble (number);
  parts[1] = PyComplex_ImagAsDouble (number);
  for (gsize i = 0; type == CUG_DATA_TYPE_COMPLEX64 && i < G_N_ELEMENTS (parts); i++)
    if (isinf ((float) parts[i]) && !isinf (parts[i]))
      return cug_python_refuse ("The number does not fit complex64, where a part of it would "
                                "become infinity: pass a smaller one, or use complex128") != NULL;

  self->values = self->room;
  self->values[self->n_values++] =
      type == CUG_DATA_TYPE_COMPLEX128
          ? new_bytes (parts, sizeof parts)
          : new_bytes ((float[]){ (float) parts[0], (float) parts[1] }, 2 * sizeof (float));
  return TRUE;
}

gboolean
cug_python_values_set_element (CugPythonValues *self, PyObject *element, CugStridedView *view)
{
  Scalar scalar;

  if (view != NULL &&
      (PyComplex_Check (element) || (peek_scalar (element, &scalar) && scalar.kind == 'c')))
    return set_complex_element (self, element, cug_strided_view_get_data_type (view));

  if (view != NULL)
    self->element_type = cug_strided_view_get_data_type (view);
  return cug_python_values_set_argument (self, element);
}

void
cug_python_values_clear (CugPythonValues *self)
{
  for (gsize i = 0; i < self->n_values; i++)
    if (G_VALUE_TYPE (&self->values[i]) == G_TYPE_VARIANT ||
        G_TYPE_IS_DERIVED (G_VALUE_TYPE (&self->values[i])))
      g_value_unset (&self->values[i]);

  if (self->values != self->room)
    g_free (self->values);
  Py_XDECREF (self->items);
  if (self->views != NULL)
    g_slist_free_full (self->views, g_object_unref);
}

static gboolean
set_fill_integer (CugPythonFill *self, PyObject *value)
{
  g_autoptr (PyObject) integer = PyNumber_Index (value);
  int overflow;

  if (integer == NULL)
    return FALSE;

  self->integer = PyLong_AsLongLongAndOverflow (integer, &overflow);
  if (overflow == 0)
    return TRUE;

  self->integer = (gint64) PyLong_AsUnsignedLongLong (integer);
  if (!PyErr_Occurred () && self->width == 8)
    return TRUE;

  PyErr_Clear ();
  return cug_python_refuse ("The value does not fit a width of %u, signed or unsigned: use a "
                            "larger width, or a pattern of bytes",
                            self->width) != NULL;
}

gboolean
cug_python_fill_init (CugPythonFill *self, PyObject *value, PyObject *width, guint default_width)
{
  gboolean has_width = !cug_python_is_absent (width);
  guint64 size = default_width;
  Scalar scalar = { 0 };

  if (has_width && !cug_python_get_unsigned (width, G_MAXUINT, "width", &size))
    return FALSE;

  self->width = size;
  if (PyLong_CheckExact (value) || PyLong_Check (value))
    return set_fill_integer (self, value);

  if (peek_scalar (value, &scalar) && (scalar.kind == 'i' || scalar.kind == 'u') &&
      PyIndex_Check (value))
    {
      self->width = has_width ? size : scalar.size;
      return set_fill_integer (self, value);
    }

  if (scalar.kind == 0 && !is_plain_data (value))
    return cug_python_raise_type ("value", "an integer, a NumPy scalar such as float32, or bytes",
                                  value) != NULL;
  if ((self->pattern = cug_python_dup_bytes (value, "value")) == NULL)
    return FALSE;

  return !has_width || size == g_bytes_get_size (self->pattern) ||
         cug_python_refuse ("The value has %zu bytes, but the width is %u: leave the width out",
                            g_bytes_get_size (self->pattern), self->width) != NULL;
}
