/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-python-tensors-private.h"

#include "memory/cug-dlpack-private.h"

/* PyTorch's tensors as views, through DLPack's exchange table.
 *
 * Making a view and releasing it costs about as much as a launch: the driver is asked about the
 * address, and later about a fence. So a tensor's view is remembered for as long as the tensor
 * lives and has the same memory. The view owns the tensor's storage and not the tensor, which can
 * therefore die, or be given other memory, while the device or a graph still uses the old. */

#define MAX_DIMENSIONS 8
#define LAYOUT_MULTIPLIER G_GUINT64_CONSTANT (0x9E3779B97F4A7C15)

struct _CugPythonExchange
{
  guint32 major;
  guint32 minor;
  const CugPythonExchange *older;
  gpointer allocate;
  gpointer export_managed;
  gpointer import_managed;
  int (*describe) (PyObject *tensor, CugDLTensor *description);
  int (*get_current_stream) (gint32 device_type, gint32 device_id, gpointer *handle);
};

/* All that a view depends on, in a form that can be compared as bytes. */
typedef struct
{
  CugDevice *device;
  CugDLTensor tensor; /* without its two pointers to the following */
  gint64 shape[MAX_DIMENSIONS];
  gint64 strides[MAX_DIMENSIONS];
} Description;

typedef struct
{
  Description description;
  CugStridedView *view;
  PyObject *watch; /* a weak reference to the tensor, whose callback removes the entry */
} Entry;

/* The GIL guards both. */
static GHashTable *exchanges; /* from a type, which is referenced, to its table or NULL */
static GHashTable *entries;   /* from a tensor, which is not */

static CugStridedView *
import_as_bytes (CugDevice *device,
                 gpointer managed,
                 CugDLPackFlavor flavor,
                 CugDLTensor *tensor,
                 GError **error)
{
  const CugDLTensor original = *tensor;
  int size = tensor->bits * tensor->lanes / 8, n = tensor->n_dimensions;
  gint64 shape[MAX_DIMENSIONS + 1], strides[MAX_DIMENSIONS + 1];
  CugStridedView *view;

  for (int i = 0; i < n; i++)
    {
      shape[i] = tensor->shape[i];
      if (tensor->strides != NULL && __builtin_mul_overflow (tensor->strides[i], size, &strides[i]))
        strides[i] = G_MAXINT64; /* which the library refuses */
    }
  shape[n] = size;
  strides[n] = 1;

  tensor->code = CUG_DLPACK_UINT;
  tensor->bits = 8;
  tensor->lanes = 1;
  tensor->n_dimensions += size > 1;
  tensor->shape = shape;
  tensor->strides = tensor->strides != NULL ? strides : NULL;
  view = cug_strided_view_new_from_dlpack (device, GPOINTER_TO_SIZE (managed), flavor, error);

  *tensor = original;
  return view;
}

static gboolean
has_readable_shape (const CugDLTensor *tensor)
{
  return tensor->n_dimensions == 0 || (tensor->n_dimensions > 0 && tensor->shape != NULL &&
                                       tensor->n_dimensions <= MAX_DIMENSIONS);
}

static gboolean
has_whole_bytes (const CugDLTensor *tensor)
{
  return tensor->bits * tensor->lanes > 0 && tensor->bits * tensor->lanes % 8 == 0;
}

CugStridedView *
cug_python_import_dlpack (
    CugDevice *device, gpointer managed, CugDLPackFlavor flavor, gboolean opaque, GError **error)
{
  CugDLManagedTensorVersioned *versioned = managed;
  CugDLManagedTensor *legacy = managed;
  gboolean is_legacy = flavor == CUG_DLPACK_FLAVOR_LEGACY;
  CugDLTensor *tensor = is_legacy ? &legacy->tensor : &versioned->tensor;
  g_autoptr (GError) refusal = NULL;
  CugStridedView *view;

  view = cug_strided_view_new_from_dlpack (device, GPOINTER_TO_SIZE (managed), flavor, &refusal);
  if (view != NULL)
    return view;

  if (opaque && g_error_matches (refusal, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NOT_SUPPORTED) &&
      (is_legacy || versioned->major == 1) && has_readable_shape (tensor) &&
      has_whole_bytes (tensor))
    return import_as_bytes (device, managed, flavor, tensor, error);

  if (refusal != NULL)
    g_propagate_error (error, g_steal_pointer (&refusal));
  return NULL;
}

static const CugPythonExchange *
read_exchange (PyObject *type)
{
  g_autoptr (PyObject) capsule = cug_python_call_interop ("find_exchange", type, NULL, NULL);
  const CugPythonExchange *exchange =
      capsule != NULL ? PyCapsule_GetPointer (capsule, "dlpack_exchange_api") : NULL;

  PyErr_Clear ();
  while (exchange != NULL && exchange->major != 1)
    exchange = exchange->older;

  return exchange != NULL && exchange->describe != NULL ? exchange : NULL;
}

const CugPythonExchange *
cug_python_find_exchange (PyObject *object)
{
  PyObject *type = (PyObject *) Py_TYPE (object);
  gpointer exchange;

  if (exchanges != NULL && g_hash_table_lookup_extended (exchanges, type, NULL, &exchange))
    return exchange;

  exchange = (gpointer) read_exchange (type);
  if (exchanges == NULL)
    exchanges = g_hash_table_new_full (NULL, NULL, (GDestroyNotify) Py_DecRef, NULL);
  g_hash_table_insert (exchanges, Py_NewRef (type), exchange);
  return exchange;
}

gboolean
cug_python_read_tensor_place (PyObject *tensor, CugPythonPlace *place)
{
  const CugPythonExchange *exchange = cug_python_find_exchange (tensor);
  g_autoptr (PyObject) address = NULL;
  CugDLTensor description;

  *place = (CugPythonPlace){ 0 };
  if (exchange == NULL || exchange->describe (tensor, &description) != 0)
    {
      PyErr_Clear ();
      address = PyObject_CallMethod (tensor, "data_ptr", NULL);
      return address != NULL &&
             cug_python_get_unsigned (address, G_MAXUINT64, "An address", &place->address);
    }

  place->address = GPOINTER_TO_SIZE (description.data) + description.byte_offset;
  place->layout = description.code << 8 | description.bits;
  for (int i = 0; i < description.n_dimensions && description.strides != NULL; i++)
    place->layout = (place->layout * LAYOUT_MULTIPLIER + description.shape[i]) * LAYOUT_MULTIPLIER +
                    description.strides[i];

  return TRUE;
}

static gboolean
describe_tensor (const CugPythonExchange *exchange,
                 PyObject *object,
                 CugDevice *device,
                 Description *description)
{
  CugDLTensor *tensor = &description->tensor;

  *description = (Description){ .device = device };
  if (exchange->describe (object, tensor) != 0)
    {
      PyErr_Clear ();
      return FALSE;
    }
  if (!has_readable_shape (tensor) || (tensor->n_dimensions > 0 && tensor->strides == NULL))
    return FALSE;

  for (int i = 0; i < tensor->n_dimensions; i++)
    {
      description->shape[i] = tensor->shape[i];
      description->strides[i] = tensor->strides[i];
    }
  tensor->shape = tensor->strides = NULL;
  return TRUE;
}

static gboolean
find_producer (const CugPythonExchange *exchange,
               const CugDLTensor *tensor,
               CugPythonProducer *producer)
{
  gpointer handle = NULL;

  producer->exists =
      tensor->device_type != CUG_DLPACK_CPU && tensor->device_type != CUG_DLPACK_CUDA_HOST;
  if (producer->exists &&
      exchange->get_current_stream (tensor->device_type, tensor->device_id, &handle) != 0)
    {
      PyErr_Clear ();
      return FALSE;
    }

  producer->handle = GPOINTER_TO_SIZE (handle);
  return TRUE;
}

/* Returns NULL, with no exception set, if the memory lacks an operation that PyTorch has put off. */
static PyObject *
dup_storage (PyObject *tensor)
{
  static PyObject *is_neg, *is_conj, *untyped_storage;
  g_autoptr (PyObject) negated = NULL;
  g_autoptr (PyObject) conjugated = NULL;
  PyObject *storage = NULL;

  if (untyped_storage == NULL)
    {
      is_neg = PyUnicode_InternFromString ("is_neg");
      is_conj = PyUnicode_InternFromString ("is_conj");
      untyped_storage = PyUnicode_InternFromString ("untyped_storage");
    }

  negated = PyObject_CallMethodObjArgs (tensor, is_neg, NULL);
  if (negated == Py_False)
    conjugated = PyObject_CallMethodObjArgs (tensor, is_conj, NULL);
  if (conjugated == Py_False)
    storage = PyObject_CallMethodObjArgs (tensor, untyped_storage, NULL);

  PyErr_Clear ();
  return storage;
}

static void
release_storage (gpointer data)
{
  g_autofree CugDLManagedTensor *managed = data;
  PyGILState_STATE state;

  if (!Py_IsInitialized ())
    return;

  state = PyGILState_Ensure ();
  Py_DECREF (managed->manager);
  PyGILState_Release (state);
}

/* Sets no error for a tensor that only its own __dlpack__() can explain. */
static CugStridedView *
new_view (PyObject *tensor, Description *description, gboolean opaque, GError **error)
{
  PyObject *storage = dup_storage (tensor);
  CugDLManagedTensor *managed;
  CugStridedView *view;

  if (storage == NULL)
    return NULL;

  /* The library reads the shape and the strides at once, and never again. */
  managed = g_new (CugDLManagedTensor, 1);
  *managed = (CugDLManagedTensor){
    .tensor = description->tensor,
    .manager = storage,
    .deleter = release_storage,
  };
  managed->tensor.shape = description->shape;
  managed->tensor.strides = description->strides;

  view = CUG_WITHOUT_GIL (cug_python_import_dlpack (description->device, managed,
                                                    CUG_DLPACK_FLAVOR_LEGACY, opaque, error));
  if (view == NULL)
    {
      Py_DECREF (storage);
      g_free (managed);
    }

  return view;
}

static void
free_entry (gpointer data)
{
  Entry *entry = data;

  Py_DECREF (entry->watch);
  g_object_unref (entry->view);
  g_free (entry);
}

static PyObject *
forget_tensor (PyObject *address, PyObject *watch)
{
  if (entries != NULL)
    g_hash_table_remove (entries, PyLong_AsVoidPtr (address));

  Py_RETURN_NONE;
}

static void
remember_view (PyObject *tensor, const Description *description, CugStridedView *view)
{
  static PyMethodDef forget = { .ml_name = "forget", .ml_meth = forget_tensor, .ml_flags = METH_O };
  g_autoptr (PyObject) address = PyLong_FromVoidPtr (tensor);
  g_autoptr (PyObject) callback = address != NULL ? PyCFunction_New (&forget, address) : NULL;
  PyObject *watch = callback != NULL ? PyWeakref_NewRef (tensor, callback) : NULL;
  Entry *entry;

  if (watch == NULL)
    {
      PyErr_Clear ();
      return;
    }

  entry = g_new (Entry, 1);
  *entry = (Entry){ .description = *description, .view = g_object_ref (view), .watch = watch };
  if (entries == NULL)
    entries = g_hash_table_new_full (NULL, NULL, NULL, free_entry);
  g_hash_table_insert (entries, tensor, entry);
}

CugStridedView *
cug_python_dup_tensor_view (const CugPythonExchange *exchange,
                            PyObject *tensor,
                            CugDevice *device,
                            CugPythonProducer *producer)
{
  Description description;
  CugStridedView *view;
  const Entry *entry;

  if (!describe_tensor (exchange, tensor, device, &description) ||
      !find_producer (exchange, &description.tensor, producer))
    return NULL;

  /* A node or a port shows its view to the user, who may close its buffer. */
  entry = entries != NULL ? g_hash_table_lookup (entries, tensor) : NULL;
  if (entry != NULL && memcmp (&entry->description, &description, sizeof description) == 0 &&
      !cug_buffer_is_closed (cug_strided_view_get_buffer (entry->view)))
    return g_object_ref (entry->view);

  view = new_view (tensor, &description, TRUE, NULL);
  if (view != NULL)
    remember_view (tensor, &description, view);

  return view;
}

CUG_DEFINE_METHOD (import_tensor, "import_tensor", 4, "device", "tensor", "stream", "opaque")
{
  CugDevice *device = cug_python_get_object (given[0], CUG_TYPE_DEVICE, "device");
  CugStream *stream = cug_python_peek_object (given[2], CUG_TYPE_STREAM);
  g_autoptr (CugStridedView) view = NULL;
  const CugPythonExchange *exchange;
  CugPythonProducer producer;
  Description description;
  GError *error = NULL;

  if (device == NULL)
    return NULL;

  exchange = cug_python_find_exchange (given[1]);
  if (exchange == NULL || !describe_tensor (exchange, given[1], device, &description) ||
      !find_producer (exchange, &description.tensor, &producer))
    Py_RETURN_NONE;

  view = new_view (given[1], &description, given[3] == Py_True, &error);
  if (view == NULL)
    return error != NULL ? cug_python_raise (error) : Py_NewRef (Py_None);
  if (stream != NULL && !cug_python_follow_producer (stream, producer))
    return NULL;

  return pygobject_new (G_OBJECT (view));
}

CUG_DEFINE_METHOD (forget_tensors, "forget_tensors", 0, NULL)
{
  g_clear_pointer (&entries, g_hash_table_unref);
  g_clear_pointer (&exchanges, g_hash_table_unref);
  cug_python_forget_streams ();
  Py_RETURN_NONE;
}

PyMethodDef cug_python_tensor_functions[] = {
  CUG_METHOD (import_tensor,
              "import_tensor",
              ", device, tensor, stream, opaque",
              "Views a tensor through its exchange table, or gives None if that cannot be done."),
  CUG_METHOD (forget_tensors,
              "forget_tensors",
              "",
              "Drops the views and the streams that were kept for later calls."),
  { NULL },
};
