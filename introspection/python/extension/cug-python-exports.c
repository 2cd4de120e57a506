/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-tensors-private.h"

/* Sharing memory with other libraries: the buffer protocol, and DLPack's capsules. */

typedef struct
{
  GBytes *mapping;     /* keeps the memory, even if the buffer is closed */
  Py_ssize_t layout[]; /* the shape, then the strides */
} Export;

static const char *const formats[] = {
  [CUG_DATA_TYPE_BOOL] = "?",       [CUG_DATA_TYPE_INT8] = "b",
  [CUG_DATA_TYPE_UINT8] = "B",      [CUG_DATA_TYPE_INT16] = "h",
  [CUG_DATA_TYPE_UINT16] = "H",     [CUG_DATA_TYPE_INT32] = "i",
  [CUG_DATA_TYPE_UINT32] = "I",     [CUG_DATA_TYPE_INT64] = "l",
  [CUG_DATA_TYPE_UINT64] = "L",     [CUG_DATA_TYPE_FLOAT16] = "e",
  [CUG_DATA_TYPE_FLOAT32] = "f",    [CUG_DATA_TYPE_FLOAT64] = "d",
  [CUG_DATA_TYPE_COMPLEX64] = "Zf", [CUG_DATA_TYPE_COMPLEX128] = "Zd",
};

G_STATIC_ASSERT (sizeof (long) == sizeof (gint64));

static CugStridedView *
dup_view (PyObject *self, GError **error)
{
  CugStridedView *view = cug_python_peek_object (self, CUG_TYPE_STRIDED_VIEW);
  CugBuffer *buffer = cug_python_peek_object (self, CUG_TYPE_BUFFER);

  if (buffer != NULL)
    return cug_strided_view_new (buffer, CUG_DATA_TYPE_UINT8,
                                 (gint64[]){ (gint64) cug_buffer_get_size (buffer) }, 1, error);

  return view != NULL && cug_strided_view_get_buffer (view) != NULL ? g_object_ref (view) : NULL;
}

static void
describe (CugStridedView *view, GBytes *taken_mapping, Py_buffer *data)
{
  static char nothing;
  CugDataType type = cug_strided_view_get_data_type (view);
  char *start = (char *) g_bytes_get_data (taken_mapping, NULL);
  gsize n;
  const gint64 *shape = cug_strided_view_get_shape (view, &n);
  const gint64 *strides = cug_strided_view_get_strides (view, &n);
  Export *export = g_malloc (sizeof (Export) + 2 * n * sizeof (Py_ssize_t));

  export->mapping = taken_mapping;
  for (gsize i = 0; i < n; i++)
    {
      export->layout[i] = shape[i];
      export->layout[n + i] = strides[i];
    }

  *data = (Py_buffer){
    .buf = start != NULL ? start + cug_strided_view_get_offset (view) : &nothing,
    .len = (Py_ssize_t) (cug_strided_view_get_element_count (view) * cug_data_type_get_size (type)),
    .itemsize = cug_data_type_get_size (type),
    .readonly = cug_strided_view_is_read_only (view),
    .ndim = (int) n,
    .format = type < G_N_ELEMENTS (formats) ? (char *) formats[type] : NULL,
    .shape = n > 0 ? export->layout : NULL,
    .strides = n > 0 ? export->layout + n : NULL,
    .internal = export,
  };
}

static gboolean
wants (int flags, int request)
{
  return (flags & request) == request;
}

static const char *
find_obstacle (const Py_buffer *data, int flags)
{
  char order = !wants (flags, PyBUF_STRIDES) || wants (flags, PyBUF_C_CONTIGUOUS) ? 'C'
               : wants (flags, PyBUF_F_CONTIGUOUS)                                ? 'F'
               : wants (flags, PyBUF_ANY_CONTIGUOUS)                              ? 'A'
                                                                                  : 0;

  if (data->readonly && wants (flags, PyBUF_WRITABLE))
    return "The memory is read-only: ask for a read-only view of it, or copy it";
  if (data->format == NULL && wants (flags, PyBUF_FORMAT))
    return "The buffer protocol has no bfloat16 or float8: use DLPack, or a view of integers";
  if (order != 0 && !PyBuffer_IsContiguous (data, order))
    return "The view's elements do not lie together in the order that was asked for: copy them to "
           "a contiguous view";

  return NULL;
}

static void
release_buffer (PyObject *self, Py_buffer *data)
{
  Export *export = data->internal;

  g_bytes_unref (export->mapping);
  g_free (export);
}

static int
refuse_buffer (const char *message)
{
  PyErr_SetString (PyExc_BufferError, message);
  return -1;
}

static int
get_buffer (PyObject *self, Py_buffer *data, int flags)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (CugStridedView) view = dup_view (self, &error);
  const char *obstacle;
  GBytes *mapping;

  data->obj = NULL;
  if (view == NULL || (mapping = CUG_WITHOUT_GIL (
                           cug_buffer_map (cug_strided_view_get_buffer (view), &error))) == NULL)
    return refuse_buffer (
        error != NULL ? error->message
                      : "The object has no memory: get a buffer from MemoryResource.allocate()");

  describe (view, mapping, data);
  if ((obstacle = find_obstacle (data, flags)) != NULL)
    {
      release_buffer (self, data);
      return refuse_buffer (obstacle);
    }

  if (!wants (flags, PyBUF_FORMAT))
    data->format = NULL;
  if (!wants (flags, PyBUF_STRIDES))
    data->strides = NULL;
  if (!wants (flags, PyBUF_ND))
    {
      data->shape = NULL;
      data->ndim = 1;
    }

  data->obj = Py_NewRef (self);
  return 0;
}

/* It has no fields, so that it can be a base beside PyGObject's. */
PyType_Spec cug_python_exporter_spec = {
  .name = "gi.overrides._cug.Exporter",
  .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
  .slots = (PyType_Slot[]){ { Py_bf_getbuffer, get_buffer },
                            { Py_bf_releasebuffer, release_buffer },
                            { 0 } },
};

/* Where DLPack's two structs keep the fields that a capsule needs, in bytes. */
static const struct
{
  const char *name;
  const char *used_name;
  gsize deleter_offset;
  gsize device_offset;
} flavors[] = {
  [CUG_DLPACK_FLAVOR_VERSIONED] = { "dltensor_versioned", "used_dltensor_versioned", 16, 40 },
  [CUG_DLPACK_FLAVOR_LEGACY] = { "dltensor", "used_dltensor", 56, 8 },
};

/* Only a versioned tensor has flags. */
#define FLAGS_OFFSET 24
#define FLAG_IS_COPIED 2

static gpointer
peek_tensor (PyObject *capsule, CugDLPackFlavor *flavor)
{
  for (*flavor = 0; *flavor < G_N_ELEMENTS (flavors); ++*flavor)
    if (PyCapsule_IsValid (capsule, flavors[*flavor].name))
      return PyCapsule_GetPointer (capsule, flavors[*flavor].name);

  return NULL;
}

static void
delete_tensor (gpointer tensor, CugDLPackFlavor flavor)
{
  G_STRUCT_MEMBER (GDestroyNotify, tensor, flavors[flavor].deleter_offset) (tensor);
}

/* A consumer renames the capsule when it takes the tensor. */
static void
destroy_capsule (PyObject *capsule)
{
  CugDLPackFlavor flavor;
  gpointer tensor = peek_tensor (capsule, &flavor);

  if (tensor != NULL)
    delete_tensor (tensor, flavor);
}

CUG_DEFINE_METHOD (
    export_capsule, "export_capsule", 5, "view", "versioned", "consumer", "as_cpu", "copied")
{
  CugStridedView *view = cug_python_get_object (given[0], CUG_TYPE_STRIDED_VIEW, "self");
  CugStream *consumer = cug_python_peek_object (given[2], CUG_TYPE_STREAM);
  CugDLPackFlavor flavor =
      given[1] == Py_True ? CUG_DLPACK_FLAVOR_VERSIONED : CUG_DLPACK_FLAVOR_LEGACY;
  static const gint32 cpu_device[] = { 1, 0 };
  GError *error = NULL;
  PyObject *capsule;
  gpointer tensor;

  if (view == NULL)
    return NULL;

  tensor = GSIZE_TO_POINTER (
      CUG_WITHOUT_GIL (cug_strided_view_export_dlpack (view, flavor, consumer, &error)));
  if (tensor == NULL)
    return cug_python_raise (error);

  if (given[3] == Py_True)
    memcpy (G_STRUCT_MEMBER_P (tensor, flavors[flavor].device_offset), cpu_device,
            sizeof cpu_device);
  if (given[4] == Py_True && flavor == CUG_DLPACK_FLAVOR_VERSIONED)
    G_STRUCT_MEMBER (guint64, tensor, FLAGS_OFFSET) |= FLAG_IS_COPIED;
  if ((capsule = PyCapsule_New (tensor, flavors[flavor].name, destroy_capsule)) == NULL)
    delete_tensor (tensor, flavor);

  return capsule;
}

CUG_DEFINE_METHOD (import_capsule, "import_capsule", 3, "device", "capsule", "opaque")
{
  CugDevice *device = cug_python_get_object (given[0], CUG_TYPE_DEVICE, "device");
  CugDLPackFlavor flavor;
  gpointer tensor = peek_tensor (given[1], &flavor);
  CugStridedView *view;
  GError *error = NULL;

  if (device == NULL)
    return NULL;
  if (tensor == NULL)
    return cug_python_raise_type ("What __dlpack__() returns", "an unused capsule", given[1]);

  /* It is marked first, so that no other thread takes it while the GIL is released. */
  PyCapsule_SetName (given[1], flavors[flavor].used_name);
  view = CUG_WITHOUT_GIL (
      cug_python_import_dlpack (device, tensor, flavor, given[2] == Py_True, &error));
  if (view != NULL)
    return pygobject_new_full (G_OBJECT (view), TRUE, NULL);

  PyCapsule_SetName (given[1], flavors[flavor].name);
  return cug_python_raise (error);
}

PyMethodDef cug_python_export_functions[] = {
  CUG_METHOD (export_capsule,
              "export_capsule",
              ", view, versioned, consumer, as_cpu, copied",
              "Exports a view as a DLPack capsule."),
  CUG_METHOD (import_capsule,
              "import_capsule",
              ", device, capsule, opaque",
              "Views the tensor of a DLPack capsule, and takes it over."),
  { NULL },
};
