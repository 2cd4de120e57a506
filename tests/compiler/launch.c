/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "launch.h"

#define MAX_ARGUMENTS 16

static CUdevice device;
static CUstream stream;

const CugDriver *
test_get_driver (void)
{
  const CugDriver *driver = &test_get_backend ()->driver;
  CUcontext context;

  if (stream == NULL)
    {
      assert_success (driver->DeviceGet (&device, 0));
      assert_success (driver->DevicePrimaryCtxRetain (&context, device));
      assert_success (driver->CtxPushCurrent (context));
      assert_success (driver->StreamCreateWithPriority (&stream, CU_STREAM_NON_BLOCKING, 0));
    }

  return driver;
}

int
test_get_device_attribute (CUdevice_attribute attribute)
{
  const CugDriver *driver = test_get_driver ();
  int value;

  assert_success (driver->DeviceGetAttribute (&value, attribute, device));
  return value;
}

CugBinary *
test_compile_for_device (TestRequest request)
{
  const CugCompiler *compiler = test_get_backend ()->compiler;
  g_autofree char *nvrtc = cug_nvrtc_compiler.describe (NULL);

  /* Without a GPU, this still shows that the source is real CUDA C++. */
  if (compiler != &cug_nvrtc_compiler && nvrtc != NULL)
    cug_binary_unref (test_compile (&cug_nvrtc_compiler, request));

  request.architecture =
      10 * test_get_device_attribute (CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
      test_get_device_attribute (CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  return test_compile (compiler, request);
}

TestProgram *
test_program_load (CugBinary *binary, GBytes *image)
{
  TestProgram *self = g_new0 (TestProgram, 1);
  gconstpointer data = g_bytes_get_data (image != NULL ? image : binary->image, NULL);

  self->binary = binary;
  assert_success (test_get_driver ()->ModuleLoadDataEx (&self->module, data, 0, NULL, NULL));
  return self;
}

TestProgram *
test_program_new (const char *source)
{
  return test_program_load (test_compile_for_device ((TestRequest){ source }), NULL);
}

void
test_program_free (TestProgram *self)
{
  test_get_driver ()->ModuleUnload (self->module);
  cug_binary_unref (self->binary);
  g_free (self);
}

CUfunction
test_program_get_function (TestProgram *self, const char *name)
{
  const char *symbol = test_find_symbol (self->binary->kernels, name)->symbol;
  CUfunction function;

  assert_success (test_get_driver ()->ModuleGetFunction (&function, self->module, symbol));
  assert_success (test_get_driver ()->FuncLoad (function));
  return function;
}

void
test_copy (CUdeviceptr destination, CUdeviceptr source, gsize size)
{
  const CugDriver *driver = test_get_driver ();

  assert_success (driver->MemcpyAsync (destination, source, size, stream));
  assert_success (driver->StreamSynchronize (stream));
}

static CUresult
launch (CUfunction function, TestShape shape, gpointer *parameters)
{
  CUlaunchAttribute cooperative = { CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1 };
  CUlaunchConfig config = {
    shape.grid[0],
    MAX (shape.grid[1], 1),
    MAX (shape.grid[2], 1),
    shape.block[0],
    MAX (shape.block[1], 1),
    MAX (shape.block[2], 1),
    shape.shared_memory,
    stream,
    &cooperative,
    shape.cooperative,
  };
  CUresult result = test_get_driver ()->LaunchKernelEx (&config, function, parameters, NULL);

  return result == CUDA_SUCCESS ? test_get_driver ()->StreamSynchronize (stream) : result;
}

CUresult
test_program_try_run (TestProgram *self, const char *name, TestShape shape, TestArgument *arguments)
{
  const CugDriver *driver = test_get_driver ();
  CUdeviceptr arrays[MAX_ARGUMENTS] = { 0 };
  gpointer parameters[MAX_ARGUMENTS];
  CUresult result;
  guint count = 0;

  for (; arguments[count].data != NULL; count++)
    {
      const TestArgument *argument = &arguments[count];

      parameters[count] = argument->array_size > 0 ? &arrays[count] : argument->data;
      if (argument->array_size == 0)
        continue;

      assert_success (driver->MemAlloc (&arrays[count], argument->array_size));
      test_copy (arrays[count], cug_pointer_to_address (argument->data), argument->array_size);
    }

  g_assert_cmpuint (count, ==, test_find_symbol (self->binary->kernels, name)->parameters->len);
  result = launch (test_program_get_function (self, name), shape, parameters);

  for (guint i = 0; i < count && !cug_result_is_fatal (result); i++)
    if (arrays[i] != 0)
      {
        test_copy (cug_pointer_to_address (arguments[i].data), arrays[i], arguments[i].array_size);
        assert_success (driver->MemFree (arrays[i]));
      }

  return result;
}

void
test_program_run (TestProgram *self, const char *name, TestShape shape, TestArgument *arguments)
{
  assert_success (test_program_try_run (self, name, shape, arguments));
}

void
test_run (const char *source, TestShape shape, TestArgument *arguments)
{
  g_autoptr (TestProgram) program = test_program_new (source);

  test_program_run (program, "run", shape, arguments);
}
