/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Our declarations of NCCL, and opening it. */

#include "driver/cug-nccl-private.h"
#include "support/support.h"

#if __has_include(<nccl.h>) && __has_include(<cuda_runtime.h>) && __has_include(<crt/host_config.h>)
#include <nccl.h>
#endif

#ifdef NCCL_VERSION_CODE

#define assert_same(ours, theirs) g_assert_cmpint ((int) (ours), ==, (int) (theirs))
#define assert_same_type(ours, theirs) g_assert_true (__builtin_types_compatible_p (ours, theirs))

static void
test_constants (void)
{
  assert_same (CUG_NCCL_SUCCESS, ncclSuccess);
  assert_same (CUG_NCCL_SYSTEM_ERROR, ncclSystemError);
  assert_same (CUG_NCCL_INVALID_ARGUMENT, ncclInvalidArgument);
  assert_same (CUG_NCCL_INVALID_USAGE, ncclInvalidUsage);
  assert_same (CUG_NCCL_REMOTE_ERROR, ncclRemoteError);
  assert_same (CUG_NCCL_IN_PROGRESS, ncclInProgress);

  assert_same (CUG_NCCL_INT8, ncclInt8);
  assert_same (CUG_NCCL_UINT8, ncclUint8);
  assert_same (CUG_NCCL_INT32, ncclInt32);
  assert_same (CUG_NCCL_UINT32, ncclUint32);
  assert_same (CUG_NCCL_INT64, ncclInt64);
  assert_same (CUG_NCCL_UINT64, ncclUint64);
  assert_same (CUG_NCCL_FLOAT16, ncclFloat16);
  assert_same (CUG_NCCL_FLOAT32, ncclFloat32);
  assert_same (CUG_NCCL_FLOAT64, ncclFloat64);
  assert_same (CUG_NCCL_BFLOAT16, ncclBfloat16);
#if NCCL_VERSION_CODE >= CUG_NCCL_FLOAT8_VERSION
  assert_same (CUG_NCCL_FLOAT8_E4M3, ncclFloat8e4m3);
  assert_same (CUG_NCCL_FLOAT8_E5M2, ncclFloat8e5m2);
#endif
  assert_same (CUG_NCCL_FLOAT8_VERSION, NCCL_VERSION (2, 24, 0));

  assert_same (CUG_REDUCTION_SUM, ncclSum);
  assert_same (CUG_REDUCTION_PRODUCT, ncclProd);
  assert_same (CUG_REDUCTION_MAX, ncclMax);
  assert_same (CUG_REDUCTION_MIN, ncclMin);
  assert_same (CUG_REDUCTION_AVERAGE, ncclAvg);
}

/* The enums and the id are types of our own. All else must be the very same type. */
static void
test_signatures (void)
{
  assert_same (sizeof (CugNcclResult), sizeof (ncclResult_t));
  assert_same (sizeof (CugNcclType), sizeof (ncclDataType_t));
  assert_same (sizeof (CugNcclReduction), sizeof (ncclRedOp_t));
  assert_same (sizeof (CugNcclId), sizeof (ncclUniqueId));
  assert_same (G_ALIGNOF (CugNcclId), G_ALIGNOF (ncclUniqueId));

#define assert_signature(name, ...)                                                                \
  assert_same_type (ncclResult_t (__VA_ARGS__), __typeof__ (nccl##name));
#define CugNcclResult ncclResult_t
#define CugNcclType ncclDataType_t
#define CugNcclReduction ncclRedOp_t
#define CugNcclId ncclUniqueId
  CUG_NCCL_FUNCTIONS (assert_signature)
  assert_same_type (const char *(CugNcclResult), __typeof__ (ncclGetErrorString));
  assert_same_type (const char *(CugNcclComm), __typeof__ (ncclGetLastError));
#undef CugNcclId
#undef CugNcclReduction
#undef CugNcclType
#undef CugNcclResult
}

#else

static void
test_constants (void)
{
  g_test_skip ("NCCL's header is not installed");
}

#define test_signatures test_constants

#endif

static void
test_missing_library (void)
{
  static const char pattern[] = "Cannot load NCCL*CUG_NCCL to the library's file";

  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
      g_test_trap_assert_passed ();
      return;
    }

  g_setenv ("CUG_NCCL", "/nonexistent", TRUE);
  assert_fails (cug_nccl_load (&error), NOT_SUPPORTED, pattern);
  if (cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA)
    assert_fails (cug_communicator_generate_id (test_get_device (), &error), NOT_SUPPORTED,
                  pattern);
}

static void
test_errors (void)
{
  g_autoptr (GError) failure = NULL;
  const CugNccl *nccl = cug_nccl_load (&failure);

  if (nccl == NULL)
    {
      assert_matches (failure->message, "Cannot load NCCL*install it from NVIDIA*");
      g_test_skip ("NCCL is not installed");
      return;
    }

  assert_fails (cug_nccl_check (nccl, CUG_NCCL_INVALID_USAGE, "try", &error), INVALID_ARGUMENT,
                "Cannot try: invalid usage*");
  assert_fails (cug_nccl_check (nccl, CUG_NCCL_REMOTE_ERROR, "try", &error), DRIVER,
                "Cannot try: remote process*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/nccl/constants", test_constants);
  g_test_add_func ("/nccl/signatures", test_signatures);
  g_test_add_func ("/nccl/missing-library", test_missing_library);
  g_test_add_func ("/nccl/errors-are-in-its-words", test_errors);

  return g_test_run ();
}
