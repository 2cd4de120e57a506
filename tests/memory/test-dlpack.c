/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/fixture.h"
#include "memory/cug-dlpack-private.h"

/* The standard fixes these, whatever our header says. */
G_STATIC_ASSERT (sizeof (CugDLTensor) == 48);
G_STATIC_ASSERT (G_STRUCT_OFFSET (CugDLManagedTensor, deleter) == 56);
G_STATIC_ASSERT (G_STRUCT_OFFSET (CugDLManagedTensorVersioned, tensor) == 32);

static CugDLManagedTensorVersioned *
export_view (CugStridedView *view, CugStream *consumer)
{
  return cug_address_to_pointer (checked (
      cug_strided_view_export_dlpack (view, CUG_DLPACK_FLAVOR_VERSIONED, consumer, &error)));
}

static CugStridedView *
import_tensor (CugDLManagedTensorVersioned *tensor, GError **error)
{
  return cug_strided_view_new_from_dlpack (test_get_device (), (guintptr) tensor,
                                           CUG_DLPACK_FLAVOR_VERSIONED, error);
}

static gpointer
delete_tensor (gpointer data)
{
  ((CugDLManagedTensorVersioned *) data)->deleter (data);
  return NULL;
}

static CugStridedView *
new_vector (CugMemoryResource *resource, CugDataType type)
{
  g_autoptr (CugBuffer) buffer = allocate_from (resource, 64);

  return checked (cug_strided_view_new (buffer, type, DIMENSIONS (4), &error));
}

static void
test_export_describes_the_view (void)
{
  gboolean on_gpu = cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA;
  g_autoptr (CugBuffer) buffer = test_allocate (96);
  g_autoptr (CugStridedView) view = checked (cug_strided_view_new_strided (
      buffer, CUG_DATA_TYPE_FLOAT32, DIMENSIONS (2, 3), DIMENSIONS (-48, 8), 52, &error));
  CugDLManagedTensorVersioned *managed = export_view (view, NULL);
  const CugDLTensor *tensor = &managed->tensor;

  g_assert_cmpuint (managed->major, ==, 1);
  g_assert_cmpuint (managed->flags, ==, 0);
  g_assert_cmphex ((guintptr) tensor->data + tensor->byte_offset, ==,
                   cug_buffer_get_address (buffer) + 52);
  g_assert_cmpint (tensor->device_type, ==, on_gpu ? 2 : 12);
  g_assert_cmpint (tensor->n_dimensions, ==, 2);
  g_assert_cmpmem (tensor->shape, 16, ((gint64[]){ 2, 3 }), 16);
  g_assert_cmpmem (tensor->strides, 16, ((gint64[]){ -12, 2 }), 16);
  delete_tensor (managed);
}

static void
test_every_type (void)
{
  static const guint8 codes[] = { 6, 0, 1, 0, 1, 0, 1, 0, 1, 2, 4, 2, 2, 5, 5 };
  static const guint8 bits[] = { 8, 8, 8, 16, 16, 32, 32, 64, 64, 16, 16, 32, 64, 64, 128 };
  g_autoptr (CugMemoryResource) resource = new_resource (PINNED);

  for (guint i = 0; i < G_N_ELEMENTS (codes); i++)
    {
      g_autoptr (CugStridedView) view = new_vector (resource, CUG_DATA_TYPE_BOOL + i);
      CugDLManagedTensorVersioned *managed = export_view (view, NULL);
      g_autoptr (CugStridedView) imported = NULL;

      g_assert_cmpuint (managed->tensor.code, ==, codes[i]);
      g_assert_cmpuint (managed->tensor.bits, ==, bits[i]);
      assert_ok (imported = import_tensor (managed, &error));
      g_assert_cmpint (cug_strided_view_get_data_type (imported), ==, CUG_DATA_TYPE_BOOL + i);
      g_assert_cmpint (cug_buffer_get_kind (cug_strided_view_get_buffer (imported)), ==,
                       CUG_MEMORY_KIND_PINNED);
    }
}

static void
test_round_trip (gconstpointer data)
{
  CugDLPackFlavor flavor = GPOINTER_TO_INT (data);
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = allocate_from (tracker, 6);
  g_autoptr (CugStridedView) view = checked (cug_strided_view_new_strided (
      buffer, CUG_DATA_TYPE_UINT8, DIMENSIONS (3), DIMENSIONS (-2), 5, &error));
  guint64 tensor = checked (cug_strided_view_export_dlpack (view, flavor, NULL, &error));
  CugStridedView *imported;

  write_now (buffer, "abcdef", 6);
  cug_buffer_close (buffer);
  g_assert_cmpuint (count_live_bytes (tracker), ==, 6);

  assert_ok (imported =
                 cug_strided_view_new_from_dlpack (test_get_device (), tensor, flavor, &error));
  assert_ok (cug_strided_view_fill (imported, CUG_ARG ('.'), stream, &error));
  wait_for (stream);
  assert_contents (cug_strided_view_get_buffer (imported), ".c.e.", 5);
  g_assert_finalize_object (imported);
  test_collect ();
  g_assert_cmpuint (count_live_bytes (tracker), ==, 0);
}

static void
test_export_empty (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate (0);
  g_autoptr (CugStridedView) view =
      checked (cug_strided_view_new (buffer, CUG_DATA_TYPE_INT32, DIMENSIONS (3, 0), &error));
  CugDLManagedTensorVersioned *managed = export_view (view, NULL);
  g_autoptr (CugStridedView) imported = checked (import_tensor (managed, &error));

  g_assert_cmpuint (cug_strided_view_get_element_count (imported), ==, 0);
}

static void
test_export_waits_for_consumer (gconstpointer close_consumer)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugStream) consumer = test_new_stream ();
  CugStridedView *view = new_vector (tracker, CUG_DATA_TYPE_INT32);
  CugDLManagedTensorVersioned *managed = export_view (view, consumer);
  g_autoptr (TestGate) gate = hold_stream (consumer);

  g_assert_finalize_object (view);
  if (close_consumer)
    cug_stream_close (consumer);
  run_on_thread (delete_tensor, managed);
  g_assert_cmpuint (count_live_bytes (tracker), ==, 64);

  test_gate_open (gate);
  test_collect ();
  g_assert_cmpuint (count_live_bytes (tracker), ==, 0);
}

static void
test_export_refused (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate (64);
  g_autoptr (CugStridedView) view = checked (cug_strided_view_new_strided (
      buffer, CUG_DATA_TYPE_COMPLEX64, DIMENSIONS (2), DIMENSIONS (12), 0, &error));

  assert_fails (cug_strided_view_export_dlpack (view, CUG_DLPACK_FLAVOR_LEGACY, NULL, &error),
                INVALID_ARGUMENT, "*stride 0*");
  assert_fails (cug_strided_view_export_dlpack (view, 7, NULL, &error), INVALID_ARGUMENT,
                "7 is not a value*");
}

/* Another library's 2×2 bytes on the host. */
typedef struct
{
  CugDLManagedTensorVersioned managed;
  gint64 shape[2];
  char data[6];
  int deleted;
} Foreign;

static void
delete_foreign (gpointer data)
{
  ((Foreign *) data)->deleted++;
}

static CugDLManagedTensorVersioned *
init_foreign (Foreign *self)
{
  *self = (Foreign){ .managed = { .major = 1, .minor = 9, .deleter = delete_foreign },
                     .shape = { 2, 2 },
                     .data = "_abcd" };
  self->managed.tensor = (CugDLTensor){ self->data, CUG_DLPACK_CPU, 0,    2, CUG_DLPACK_UINT, 8,
                                        1,          self->shape,    NULL, 1 };
  return &self->managed;
}

static void
test_import_read_only (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  CugDLManagedTensorVersioned *managed;
  CugStridedView *view;
  Foreign foreign;

  init_foreign (&foreign)->flags = CUG_DLPACK_READ_ONLY;
  assert_ok (view = import_tensor (&foreign.managed, &error));
  g_assert_true (cug_strided_view_is_read_only (view));
  g_assert_true (cug_strided_view_is_contiguous (view));
  assert_contents (cug_strided_view_get_buffer (view), "abcd", 4);
  assert_fails (
      cug_buffer_write_data (cug_strided_view_get_buffer (view), "....", 4, stream, &error),
      INVALID_ARGUMENT, "*read-only*");
  assert_fails (cug_strided_view_export_dlpack (view, CUG_DLPACK_FLAVOR_LEGACY, NULL, &error),
                INVALID_ARGUMENT, "*read-only*");
  managed = export_view (view, NULL);
  g_assert_cmpuint (managed->flags, ==, 1);

  g_assert_finalize_object (view);
  test_collect ();
  g_assert_cmpint (foreign.deleted, ==, 0);
  delete_tensor (managed);
  test_collect ();
  g_assert_cmpint (foreign.deleted, ==, 1);
}

static void
test_import_refused (void)
{
#define CHECK(member, value, code, pattern)                                                        \
  G_STMT_START                                                                                     \
  {                                                                                                \
    Foreign foreign;                                                                               \
    init_foreign (&foreign)->member = value;                                                       \
    assert_fails (import_tensor (&foreign.managed, &error), code, pattern);                        \
    test_collect ();                                                                               \
    g_assert_cmpint (foreign.deleted, ==, 0);                                                      \
  }                                                                                                \
  G_STMT_END
  CHECK (major, 2, NOT_SUPPORTED, "*DLPack 2*");
  CHECK (tensor.lanes, 4, NOT_SUPPORTED, "*4 lanes*");
  CHECK (tensor.bits, 4, NOT_SUPPORTED, "*4 bits*");
  CHECK (tensor.device_type, 7, INVALID_ARGUMENT, "*device (7, 0)*");
  CHECK (tensor.n_dimensions, -1, INVALID_ARGUMENT, "*no shape*");
  CHECK (tensor.shape, NULL, INVALID_ARGUMENT, "*no shape*");
  CHECK (tensor.shape[1], G_MAXINT64, INVALID_ARGUMENT, "*overflows*");
  CHECK (tensor.data, NULL, INVALID_ARGUMENT, "*not one range*");
  assert_fails (import_tensor (NULL, &error), INVALID_ARGUMENT, "*address is 0*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/dlpack/every-type", test_every_type);
  g_test_add_data_func ("/dlpack/round-trip/versioned",
                        GINT_TO_POINTER (CUG_DLPACK_FLAVOR_VERSIONED), test_round_trip);
  g_test_add_data_func ("/dlpack/round-trip/legacy", GINT_TO_POINTER (CUG_DLPACK_FLAVOR_LEGACY),
                        test_round_trip);
  g_test_add_func ("/dlpack/import/read-only", test_import_read_only);
  g_test_add_func ("/dlpack/import/refused", test_import_refused);
  g_test_add_func ("/dlpack/export/describes-the-view", test_export_describes_the_view);
  g_test_add_func ("/dlpack/export/empty", test_export_empty);
  g_test_add_func ("/dlpack/export/refused", test_export_refused);
  g_test_add_data_func ("/dlpack/export/waits-for-consumer", GINT_TO_POINTER (FALSE),
                        test_export_waits_for_consumer);
  g_test_add_data_func ("/dlpack/export/consumer-closed", GINT_TO_POINTER (TRUE),
                        test_export_waits_for_consumer);

  return g_test_run ();
}
