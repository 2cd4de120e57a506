/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-kernel-private.h"

#include "kernel/cug-launch-config.h"
#include "kernel/cug-program-private.h"
#include "kernel/cug-signature-private.h"
#include "kernel/cug-type-names-private.h"

/**
 * CugKernel:
 *
 * A `__global__` function of a [class@Program]. Get one with [method@Program.get_kernel], and
 * launch it on a [class@Stream] with a [struct@LaunchConfig] and its arguments.
 *
 * ```c
 * // __global__ void saxpy (float a, const float *x, float *y)
 * cug_kernel_launch (saxpy, stream, config, CUG_ARGS (2.5, x, y), &error);
 * ```
 *
 * Its signature decides what each argument becomes. A number is converted to the parameter's type,
 * and an integer must come out exact: 3.0 is an `int`, while 3.5 and 2⁴⁰ are not. A pointer takes a
 * [class@Buffer], a [class@StridedView] of its type, or null. A struct or a vector takes `GBytes`
 * of its size, and a `cudaGraphConditionalHandle` takes a [class@Condition].
 *
 * See [Signatures and arguments](kernels.html#signatures-and-arguments).
 *
 * Since: 1.0
 */
G_DEFINE_FINAL_TYPE (CugKernel, cug_kernel, G_TYPE_OBJECT)

G_LOCK_DEFINE_STATIC (declaring);

static void
cug_kernel_finalize (GObject *object)
{
  CugKernel *self = CUG_KERNEL (object);

  g_clear_pointer (&self->function, cug_function_unref);
  g_clear_object (&self->program);
  g_clear_object (&self->device);

  G_OBJECT_CLASS (cug_kernel_parent_class)->finalize (object);
}

static void
cug_kernel_class_init (CugKernelClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_kernel_finalize;

  /**
   * CugKernel:name:
   *
   * The name as the source spells it.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "name", G_TYPE_STRING, G_CALLBACK (cug_kernel_get_name));

  /**
   * CugKernel:program:
   *
   * The program, unless other code launched the kernel.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "program", CUG_TYPE_PROGRAM, G_CALLBACK (cug_kernel_get_program));

  /**
   * CugKernel:device:
   *
   * The device that it runs on.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "device", CUG_TYPE_DEVICE, G_CALLBACK (cug_kernel_get_device));

  /**
   * CugKernel:max-threads-per-block:
   *
   * The most threads that a block can have.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "max-threads-per-block", G_TYPE_UINT,
                        G_CALLBACK (cug_kernel_get_max_threads_per_block));

  /**
   * CugKernel:register-count:
   *
   * The registers of each thread.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "register-count", G_TYPE_UINT,
                        G_CALLBACK (cug_kernel_get_register_count));

  /**
   * CugKernel:static-shared-memory:
   *
   * The size of its `__shared__` variables in bytes.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "static-shared-memory", G_TYPE_UINT,
                        G_CALLBACK (cug_kernel_get_static_shared_memory));

  /**
   * CugKernel:local-memory:
   *
   * The local memory of each thread in bytes.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "local-memory", G_TYPE_UINT,
                        G_CALLBACK (cug_kernel_get_local_memory));

  /**
   * CugKernel:constant-memory:
   *
   * The size of its `__constant__` variables in bytes.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "constant-memory", G_TYPE_UINT,
                        G_CALLBACK (cug_kernel_get_constant_memory));
}

static void
cug_kernel_init (CugKernel *self)
{
}

CugKernel *
cug_kernel_new (CugDevice *device, CugProgram *program, CugFunction *function)
{
  CugKernel *self = g_object_new (CUG_TYPE_KERNEL, NULL);

  self->device = g_object_ref (device);
  self->function = cug_function_ref (function);
  if (program != NULL)
    {
      self->program = g_object_ref (program);
      self->module = &program->module->lifetime;
    }
  else if (function->carrier != NULL)
    {
      self->module = &function->carrier->module->lifetime;
    }

  return self;
}

gboolean
cug_kernel_check_open (CugKernel *self, GError **error)
{
  if (G_UNLIKELY (self->function == NULL))
    return cug_fail (error, CLOSED, "This kernel is empty: get one from Program.get_kernel()");
  if (G_UNLIKELY (g_atomic_int_get (&self->closed) ||
                  (self->module != NULL && cug_lifetime_is_closed (self->module))))
    return cug_fail (error, CLOSED,
                     "The kernel %s, or its program, was closed: get it again from an open program",
                     self->function->name);

  return TRUE;
}

static CugFunction *
get_function_or_blank (CugKernel *self)
{
  static CugFunction none = { .name = (char *) "" };

  g_return_val_if_fail (CUG_IS_KERNEL (self), &none);

  return self->function != NULL ? self->function : &none;
}

/**
 * cug_kernel_get_name:
 * @self: a kernel
 *
 * Gets the name as the source spells it.
 *
 * Returns: the name
 *
 * Since: 1.0
 */
const char *
cug_kernel_get_name (CugKernel *self)
{
  return get_function_or_blank (self)->name;
}

/**
 * cug_kernel_get_program:
 * @self: a kernel
 *
 * Gets the program.
 *
 * Returns: (transfer none) (nullable): the program; %NULL for a kernel that other code launched
 *   during a capture
 *
 * Since: 1.0
 */
CugProgram *
cug_kernel_get_program (CugKernel *self)
{
  g_return_val_if_fail (CUG_IS_KERNEL (self), NULL);

  return self->program;
}

/**
 * cug_kernel_get_device:
 * @self: a kernel
 *
 * Gets the device that it runs on.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_kernel_get_device (CugKernel *self)
{
  g_return_val_if_fail (CUG_IS_KERNEL (self), NULL);

  return self->device;
}

/**
 * cug_kernel_get_parameters:
 * @self: a kernel
 *
 * Gets the signature.
 *
 * Returns: (transfer container) (element-type CugParameter): the parameters in order
 *
 * Since: 1.0
 */
GPtrArray *
cug_kernel_get_parameters (CugKernel *self)
{
  const GArray *parameters = g_atomic_pointer_get (&get_function_or_blank (self)->parameters);
  GPtrArray *list = g_ptr_array_new_with_free_func ((GDestroyNotify) cug_parameter_free);

  for (guint i = 0; parameters != NULL && i < parameters->len; i++)
    g_ptr_array_add (list, cug_parameter_copy (&g_array_index (parameters, CugParameter, i)));

  return list;
}

/**
 * cug_kernel_has_signature:
 * @self: a kernel
 *
 * Checks whether the types of the parameters are known, from the compiler or from
 * [method@Kernel.declare].
 *
 * Returns: whether they are
 *
 * Since: 1.0
 */
gboolean
cug_kernel_has_signature (CugKernel *self)
{
  const GArray *parameters = g_atomic_pointer_get (&get_function_or_blank (self)->parameters);

  return parameters != NULL &&
         (parameters->len == 0 ||
          g_array_index (parameters, CugParameter, 0).kind != CUG_PARAMETER_KIND_UNKNOWN);
}

static gboolean
fit_declaration (const CugFunction *function, GArray *declared, GError **error)
{
  const GArray *known = function->parameters;

  if (declared->len != known->len)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "%s has %u parameters, but %u were declared: declare each parameter as the source has it",
        function->name, known->len, declared->len);

  for (guint i = 0; i < known->len; i++)
    {
      const CugParameter *actual = &g_array_index (known, CugParameter, i);
      CugParameter *parameter = &g_array_index (declared, CugParameter, i);

      if (parameter->kind == CUG_PARAMETER_KIND_STRUCT && parameter->size == 0)
        parameter->size = actual->size;

      if (parameter->size != actual->size ||
          (function->compiled_signature &&
           (parameter->kind != actual->kind || parameter->data_type != actual->data_type)))
        {
          g_autofree char *wrong = cug_parameter_describe (parameter);
          g_autofree char *right = cug_parameter_describe (actual);

          return cug_fail (error, INVALID_ARGUMENT,
                           "Parameter %u of %s was declared as %s (%u bytes), but is %s: declare "
                           "it as the source has it",
                           i, function->name, wrong, parameter->size, right);
        }
    }

  return TRUE;
}

/**
 * cug_kernel_declare:
 * @self: a kernel
 * @signature: its parameters as C spells them, such as `float a, const float *x, int n`
 * @error: return location for an error
 *
 * Gives a precompiled kernel its signature, which is checked against the sizes in the binary.
 *
 * Until then it takes only buffers, `GBytes`, and numbers whose own type has exactly the
 * parameter's size; never an `int` or a `double`, which bindings guess. A signature that the
 * compiler gave is only checked, and stays.
 *
 * Returns: whether the signature fits
 *
 * Since: 1.0
 */
gboolean
cug_kernel_declare (CugKernel *self, const char *signature, GError **error)
{
  g_autoptr (GArray) declared = NULL;
  CugFunction *function;
  gboolean fits;

  g_return_val_if_fail (CUG_IS_KERNEL (self), FALSE);
  g_return_val_if_fail (signature != NULL, FALSE);

  if (!cug_kernel_check_open (self, error))
    return FALSE;

  declared = cug_signature_parse (signature, error);
  if (declared == NULL)
    return FALSE;

  function = self->function;
  G_LOCK (declaring);
  fits = fit_declaration (function, declared, error);
  if (fits && !function->compiled_signature)
    {
      function->old_parameters = g_slist_prepend (function->old_parameters, function->parameters);
      g_atomic_pointer_set (&function->parameters, g_steal_pointer (&declared));
    }
  G_UNLOCK (declaring);

  return fits;
}

/**
 * cug_kernel_get_handle:
 * @self: a kernel
 * @error: return location for an error
 *
 * Gets the `CUfunction`. Launches through it are not tracked, so keep the kernel open while they
 * can run.
 *
 * Returns: the handle, or 0 on error
 *
 * Since: 1.0
 */
guint64
cug_kernel_get_handle (CugKernel *self, GError **error)
{
  g_return_val_if_fail (CUG_IS_KERNEL (self), 0);

  return cug_kernel_check_open (self, error) ? cug_pointer_to_address (self->function->handle) : 0;
}

/**
 * cug_kernel_get_max_threads_per_block:
 * @self: a kernel
 *
 * Gets the most threads that a block of this kernel can have.
 *
 * Returns: the limit
 *
 * Since: 1.0
 */
guint
cug_kernel_get_max_threads_per_block (CugKernel *self)
{
  return get_function_or_blank (self)->max_threads_per_block;
}

/**
 * cug_kernel_get_register_count:
 * @self: a kernel
 *
 * Counts the registers of each thread.
 *
 * Returns: the count, which is nominal on the CPU device
 *
 * Since: 1.0
 */
guint
cug_kernel_get_register_count (CugKernel *self)
{
  return get_function_or_blank (self)->register_count;
}

/**
 * cug_kernel_get_static_shared_memory:
 * @self: a kernel
 *
 * Gets the size of its `__shared__` variables.
 *
 * Returns: the size in bytes
 *
 * Since: 1.0
 */
guint
cug_kernel_get_static_shared_memory (CugKernel *self)
{
  return get_function_or_blank (self)->static_shared_memory;
}

/**
 * cug_kernel_get_local_memory:
 * @self: a kernel
 *
 * Gets the local memory of each thread.
 *
 * Returns: the size in bytes
 *
 * Since: 1.0
 */
guint
cug_kernel_get_local_memory (CugKernel *self)
{
  return get_function_or_blank (self)->local_memory;
}

/**
 * cug_kernel_get_constant_memory:
 * @self: a kernel
 *
 * Gets the size of its `__constant__` variables.
 *
 * Returns: the size in bytes
 *
 * Since: 1.0
 */
guint
cug_kernel_get_constant_memory (CugKernel *self)
{
  return get_function_or_blank (self)->constant_memory;
}

static gboolean
prepare_occupancy_query (
    CugKernel *self, guint shared_memory, CugScope *scope, CugHold **hold, GError **error)
{
  if (!cug_kernel_check_open (self, error))
    return FALSE;

  if (self->program != NULL)
    {
      *hold = cug_program_hold (self->program, error);
      if (*hold == NULL)
        return FALSE;
    }

  return cug_scope_enter (scope, self->device->context, error) &&
         cug_function_allow_shared_memory (self->function, self->device, shared_memory, error);
}

/**
 * cug_kernel_get_occupancy:
 * @self: a kernel
 * @block_size: the threads in a block
 * @shared_memory: the dynamic shared memory of a block, in bytes
 * @error: return location for an error
 *
 * Counts the blocks that one multiprocessor can run at once.
 *
 * Returns: the count, or -1 on error
 *
 * Since: 1.0
 */
int
cug_kernel_get_occupancy (CugKernel *self, guint block_size, guint shared_memory, GError **error)
{
  g_autoptr (CugHold) hold = NULL;
  g_auto (CugScope) scope = { 0 };
  int blocks = 0;
  CUresult result;

  g_return_val_if_fail (CUG_IS_KERNEL (self), -1);

  if (!prepare_occupancy_query (self, shared_memory, &scope, &hold, error))
    return -1;
  if (block_size == 0 || block_size > (guint) self->function->max_threads_per_block)
    {
      (void) cug_fail (
          error, INVALID_ARGUMENT,
          "A block of %s can have 1 to %d threads, not %u: ask about a size in that range",
          self->function->name, self->function->max_threads_per_block, block_size);
      return -1;
    }

  result = scope.driver->OccupancyMaxActiveBlocksPerMultiprocessor (
      &blocks, self->function->handle, (int) block_size, shared_memory);
  if (!cug_context_check (self->device->context, result, "compute the occupancy", error))
    return -1;

  return blocks;
}

/**
 * cug_kernel_suggest_config:
 * @self: a kernel
 * @shared_memory: the dynamic shared memory of a block, in bytes
 * @error: return location for an error
 *
 * Finds the block size with the highest occupancy, and the smallest grid that then fills the
 * device.
 *
 * Returns: (transfer full): the configuration
 *
 * Since: 1.0
 */
CugLaunchConfig *
cug_kernel_suggest_config (CugKernel *self, guint shared_memory, GError **error)
{
  g_autoptr (CugHold) hold = NULL;
  g_auto (CugScope) scope = { 0 };
  CugLaunchConfig *config;
  int grid = 0, block = 0;
  CUresult result;

  g_return_val_if_fail (CUG_IS_KERNEL (self), NULL);

  if (!prepare_occupancy_query (self, shared_memory, &scope, &hold, error))
    return NULL;

  result = scope.driver->OccupancyMaxPotentialBlockSize (&grid, &block, self->function->handle,
                                                         NULL, shared_memory, 0);
  if (!cug_context_check (self->device->context, result, "compute the occupancy", error))
    return NULL;

  config = cug_launch_config_new (grid, block);
  config->shared_memory = shared_memory;
  return config;
}

/**
 * cug_kernel_close:
 * @self: a kernel
 *
 * Makes later use of this object fail with %CUG_CUDA_ERROR_CLOSED. The code belongs to the
 * program, and stays loaded.
 *
 * Since: 1.0
 */
void
cug_kernel_close (CugKernel *self)
{
  g_return_if_fail (CUG_IS_KERNEL (self));

  g_atomic_int_set (&self->closed, TRUE);
}
