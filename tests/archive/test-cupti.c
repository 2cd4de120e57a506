/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How a GPU's binaries are kept. The tests play CUPTI and the driver, so they need no GPU. */

#include "archive/code/cug-foreign-code-private.h"
#include "driver/cug-cupti-private.h"
#include "driver/cug-kept-code-private.h"
#include "driver/cug-module-watch-private.h"
#include "support/support.h"

#if __has_include(<cupti.h>)
#include <cupti.h>
#endif

#define KERNEL(name, value) "extern \"C\" __global__ void " #name " (int *x) { *x = " #value "; }\n"

static void
test_declarations (void)
{
#ifdef CUPTI_API_VERSION
#define assert_same(name) g_assert_cmpint (CUG_##name, ==, name)
#define assert_same_member(ours, theirs, member)                                                   \
  g_assert_cmpuint (G_STRUCT_OFFSET (ours, member), ==, G_STRUCT_OFFSET (theirs, member));         \
  g_assert_cmpuint (G_SIZEOF_MEMBER (ours, member), ==, G_SIZEOF_MEMBER (theirs, member))

  assert_same (CUPTI_SUCCESS);
  assert_same (CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
  assert_same (CUPTI_CB_DOMAIN_DRIVER_API);
  assert_same (CUPTI_CB_DOMAIN_RESOURCE);
  assert_same (CUPTI_CBID_RESOURCE_MODULE_LOADED);
  assert_same (CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
  assert_same (CUPTI_DRIVER_TRACE_CBID_cuModuleLoad);
  assert_same (CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData);
  assert_same (CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx);
  assert_same (CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary);
  assert_same (CUPTI_DRIVER_TRACE_CBID_cuModuleUnload);
  assert_same (CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction);
  assert_same (CUPTI_API_ENTER);

  assert_same_member (CugCuptiCall, CUpti_CallbackData, callbackSite);
  assert_same_member (CugCuptiCall, CUpti_CallbackData, functionParams);
  assert_same_member (CugCuptiCall, CUpti_CallbackData, functionReturnValue);
  assert_same_member (CugCuptiModule, CUpti_ModuleResourceData, moduleId);
  assert_same_member (CugCuptiModule, CUpti_ModuleResourceData, cubinSize);
  assert_same_member (CugCuptiModule, CUpti_ModuleResourceData, pCubin);
  assert_same_member (CugCuptiResource, CUpti_ResourceData, context);
  assert_same_member (CugCuptiResource, CUpti_ResourceData, resourceDescriptor);
  assert_same_member (CugCuptiGetFunction, cuModuleGetFunction_params, hmod);

  g_assert_cmpuint (G_STRUCT_OFFSET (cuModuleLoad_params, module), ==, 0);
  g_assert_cmpuint (G_STRUCT_OFFSET (cuModuleLoadData_params, module), ==, 0);
  g_assert_cmpuint (G_STRUCT_OFFSET (cuModuleLoadDataEx_params, module), ==, 0);
  g_assert_cmpuint (G_STRUCT_OFFSET (cuModuleLoadFatBinary_params, module), ==, 0);
  g_assert_cmpuint (G_STRUCT_OFFSET (cuModuleUnload_params, hmod), ==, 0);

#define assert_same_call(call, member, offset)                                                     \
  assert_same (CUPTI_DRIVER_TRACE_CBID_##call);                                                    \
  g_assert_cmpuint (G_STRUCT_OFFSET (call##_params, member), ==, offset);

  CUG_CUPTI_KERNEL_CALLS (assert_same_call)
#else
  g_test_skip ("CUPTI's headers are not installed");
#endif
}

static void
test_missing_library (void)
{
  if (g_test_subprocess ())
    {
      g_setenv ("CUG_CUPTI", "/nonexistent", TRUE);
      assert_fails (cug_module_watch_start (&error), NOT_SUPPORTED,
                    "Cannot load CUPTI*CUG_CUPTI to the library's file");
      return;
    }

  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
  g_test_trap_assert_passed ();
}

static void
ignore_callback (void *data, int domain, guint32 id, const void *details)
{
}

static void
test_other_subscriber (void)
{
  CugCuptiCallbackFunctions cupti;
  gpointer subscriber;

  if (cug_cuda_backend_get (NULL) == NULL ||
      !cug_cupti_resolve ("cuptiSubscribe", (gpointer *) &cupti.Subscribe, NULL))
    {
      g_test_skip ("This needs an NVIDIA driver and CUPTI");
      return;
    }

  assert_ok (cug_cupti_resolve ("cuptiUnsubscribe", (gpointer *) &cupti.Unsubscribe, &error));
  g_assert_cmpint (cupti.Subscribe (&subscriber, ignore_callback, NULL), ==, CUG_CUPTI_SUCCESS);
  assert_fails (cug_keep_foreign_code (&error), NOT_SUPPORTED, "*another tool has taken CUPTI*");
  g_assert_cmpint (cupti.Unsubscribe (subscriber), ==, CUG_CUPTI_SUCCESS);
  assert_ok (cug_keep_foreign_code (&error));
  assert_ok (cug_keep_foreign_code (&error));
}

/* A module of the played driver is the number of its kernels. */
static CUresult
count_functions (unsigned *count, CUmodule module)
{
  *count = *(const guint *) module;
  return CUDA_SUCCESS;
}

/* And a kernel is the handle of its module. */
static CUresult
get_function (CUfunction *function, CUkernel kernel)
{
  *function = (CUfunction) kernel;
  return CUDA_SUCCESS;
}

static CUresult
get_module (CUmodule *module, CUfunction function)
{
  *module = (CUmodule) function;
  return CUDA_SUCCESS;
}

static CugBackend gpu = {
  .kind = CUG_DEVICE_KIND_CUDA,
  .driver.ModuleGetFunctionCount = count_functions,
  .driver.KernelGetFunction = get_function,
  .driver.FuncGetModule = get_module,
};
static CugContext context = { .backend = &gpu, .driver = &gpu.driver, .handle = (CUcontext) &gpu };

static GBytes *
compile_cubin (const char *text)
{
  g_autoptr (GBytes) source = g_bytes_new_static (text, strlen (text));
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  CugCompileRequest request = { .source = source, .options = options, .architecture = 90 };
  g_autoptr (CugBinary) binary = checked (cug_nvrtc_compiler.compile (&request, &error));

  return g_bytes_ref (binary->image);
}

static void
report_resource (guint32 event, guint32 id, GBytes *cubin)
{
  CugCuptiModule module = { id, g_bytes_get_size (cubin), g_bytes_get_data (cubin, NULL) };
  CugCuptiResource resource = { .context = context.handle, .resourceDescriptor = &module };

  cug_module_watch_callback (NULL, CUG_CUPTI_CB_DOMAIN_RESOURCE, event, &resource);
}

static void
report_loaded (guint32 id, GBytes *cubin)
{
  report_resource (CUG_CUPTI_CBID_RESOURCE_MODULE_LOADED, id, cubin);
}

/* @cubin appears during the call, unless it is NULL. */
static void
report_call (guint32 function, gconstpointer parameters, guint32 id, GBytes *cubin)
{
  CUresult result = CUDA_SUCCESS;
  CugCuptiCall call = { .functionParams = parameters, .functionReturnValue = &result };

  cug_module_watch_callback (NULL, CUG_CUPTI_CB_DOMAIN_DRIVER_API, function, &call);
  if (cubin != NULL)
    report_loaded (id, cubin);
  call.callbackSite++;
  cug_module_watch_callback (NULL, CUG_CUPTI_CB_DOMAIN_DRIVER_API, function, &call);
}

static void
report_load (gpointer module, guint32 id, GBytes *cubin)
{
  report_call (CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, &(gpointer){ &module }, id, cubin);
}

static void
assert_binary (gpointer module, const char *symbol, GBytes *expected)
{
  g_autoptr (GBytes) found =
      checked (cug_foreign_code_dup_image (&context, module, symbol, &error));

  g_assert_true (g_bytes_equal (found, expected));
}

static gboolean
start_playing (void)
{
  g_autofree char *nvrtc = cug_nvrtc_compiler.describe (NULL);

  if (nvrtc == NULL)
    g_test_skip ("NVRTC is not installed");

  cug_kept_code_start ();
  return nvrtc != NULL;
}

static void
test_ties (void)
{
  static guint eager = 1, lazy = 1, unseen = 1;
  g_autoptr (GBytes) one = NULL, two = NULL;

  if (!start_playing ())
    return;

  one = compile_cubin (KERNEL (tuned, 1));
  two = compile_cubin (KERNEL (tuned, 2));
  report_load (&eager, 1, one);
  report_load (&lazy, 0, NULL);
  report_call (CUG_CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction,
               &(CugCuptiGetFunction){ .hmod = (CUmodule) &lazy }, 2, two);
  assert_binary (&eager, "tuned", one);
  assert_binary (&lazy, "tuned", two);
  assert_fails (cug_foreign_code_dup_image (&context, (CUmodule) &unseen, "tuned", &error),
                NOT_SUPPORTED, "*loaded before*");

  /* The handle comes back, although no unloading was seen. */
  report_load (&eager, 0, NULL);
  assert_fails (cug_foreign_code_dup_image (&context, (CUmodule) &eager, "tuned", &error),
                NOT_SUPPORTED, "*loaded before*");
}

static void
test_names (void)
{
  static guint small = 1, large = 2, larger = 3;
  g_autoptr (GBytes) one = NULL, two = NULL, pair = NULL;

  if (!start_playing ())
    return;

  one = compile_cubin (KERNEL (fill, 1));
  two = compile_cubin (KERNEL (fill, 2));
  pair = compile_cubin (KERNEL (fill, 3) KERNEL (other, 4));
  report_loaded (11, one);
  report_loaded (12, one);
  report_loaded (13, pair);
  assert_binary (&small, "fill", one);
  assert_binary (&large, "fill", pair);
  assert_fails (cug_foreign_code_dup_image (&context, (CUmodule) &larger, "fill", &error),
                NOT_SUPPORTED, "*loaded before*");

  report_loaded (14, two);
  assert_fails (cug_foreign_code_dup_image (&context, (CUmodule) &small, "fill", &error),
                NOT_SUPPORTED, "Several binaries*");

  report_resource (CUG_CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, 14, two);
  assert_binary (&small, "fill", one);
}

/* cuDNN compiles one kernel for several shapes, and loads each as a library at its first use. */
static void
test_libraries (void)
{
  static guint launched = 1, configured = 1, unseen = 1;
  g_autoptr (GBytes) one = NULL, two = NULL;

  if (!start_playing ())
    return;

  one = compile_cubin (KERNEL (convolve, 1));
  two = compile_cubin (KERNEL (convolve, 2));
  report_call (CUG_CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, (gpointer[]){ &launched }, 21, one);
  report_call (CUG_CUPTI_DRIVER_TRACE_CBID_cuKernelSetAttribute, (gpointer[]){ NULL, &configured },
               22, two);
  assert_binary (&launched, "convolve", one);
  assert_binary (&configured, "convolve", two);
  assert_fails (cug_foreign_code_dup_image (&context, (CUmodule) &unseen, "convolve", &error),
                NOT_SUPPORTED, "*loaded before*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/cupti/declarations", test_declarations);
  g_test_add_func ("/cupti/missing-library", test_missing_library);
  g_test_add_func ("/cupti/other-subscriber", test_other_subscriber);
  g_test_add_func ("/cupti/ties", test_ties);
  g_test_add_func ("/cupti/names", test_names);
  g_test_add_func ("/cupti/libraries", test_libraries);

  return g_test_run ();
}
