/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-launch-private.h"

#include "core/cug-stream-private.h"
#include "kernel/cug-launch-words-private.h"
#include "memory/cug-allocation-private.h"

#define MAX_ARGUMENTS_SHOWN 12

static gboolean
check_dimensions (const char *what, const guint size[3], const guint limit[3], GError **error)
{
  for (guint i = 0; i < 3; i++)
    if (G_UNLIKELY (size[i] - 1 >= limit[i]))
      return cug_fail (error, INVALID_ARGUMENT, "The %s's %c size must be from 1 to %u, not %u",
                       what, "xyz"[i], limit[i], size[i]);

  return TRUE;
}

static gboolean
check_cluster (const CugLaunchConfig *config, CugDevice *device, GError **error)
{
  if (!cug_device_require (device, CUG_FEATURE_CLUSTERS, error))
    return FALSE;
  if (config->cluster_y == 0 || config->cluster_z == 0 || config->grid_x % config->cluster_x != 0 ||
      config->grid_y % config->cluster_y != 0 || config->grid_z % config->cluster_z != 0)
    return cug_fail (error, INVALID_ARGUMENT,
                     "Clusters of %u×%u×%u do not divide a grid of %u×%u×%u: make each size of the "
                     "grid a multiple of the cluster's",
                     config->cluster_x, config->cluster_y, config->cluster_z, config->grid_x,
                     config->grid_y, config->grid_z);

  if ((guint64) config->cluster_x * config->cluster_y * config->cluster_z > 8)
    return cug_fail (error, INVALID_ARGUMENT, "A cluster has at most 8 blocks, not %u×%u×%u",
                     config->cluster_x, config->cluster_y, config->cluster_z);

  return TRUE;
}

static gboolean
check_cooperative (const CugLaunchConfig *config, CugKernel *kernel, guint threads, GError **error)
{
  guint64 blocks = (guint64) config->grid_x * config->grid_y * config->grid_z;
  CugContext *context = kernel->device->context;
  int occupancy = 0;
  guint64 most;
  CUresult result;

  if (!cug_device_require (kernel->device, CUG_FEATURE_COOPERATIVE_LAUNCH, error))
    return FALSE;

  result = context->driver->OccupancyMaxActiveBlocksPerMultiprocessor (
      &occupancy, kernel->function->handle, (int) threads, config->shared_memory);
  if (!cug_context_check (context, result, "compute the occupancy", error))
    return FALSE;

  most = (guint64) occupancy * kernel->device->limits.multiprocessors;
  if (blocks > most)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A cooperative launch of %s can have %" G_GUINT64_FORMAT
                     " such blocks, not %" G_GUINT64_FORMAT
                     ": launch fewer blocks, or smaller ones",
                     kernel->function->name, most, blocks);

  return TRUE;
}

static gboolean
check_launch_config (const CugLaunchConfig *config, CugKernel *kernel, GError **error)
{
  const CugLimits *limits = &kernel->device->limits;
  guint threads = config->block_x * config->block_y * config->block_z;

  if (!check_dimensions ("grid", (guint[]){ config->grid_x, config->grid_y, config->grid_z },
                         limits->max_grid, error) ||
      !check_dimensions ("block", (guint[]){ config->block_x, config->block_y, config->block_z },
                         limits->max_block, error))
    return FALSE;
  if (threads > (guint) kernel->function->max_threads_per_block)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "A block of %s has at most %d threads, not %u: use more blocks with fewer threads",
        kernel->function->name, kernel->function->max_threads_per_block, threads);

  if (config->shared_memory != 0 &&
      !cug_function_allow_shared_memory (kernel->function, kernel->device, config->shared_memory,
                                         error))
    return FALSE;
  if (config->cluster_x != 0 && !check_cluster (config, kernel->device, error))
    return FALSE;

  return !config->cooperative || check_cooperative (config, kernel, threads, error);
}

static inline gboolean
may_store_addresses (const CugParameter *parameter)
{
  return !parameter->is_const && (cug_parameter_has_wide_integers (parameter) ||
                                  !cug_parameter_kind_is_plain (parameter->target_kind));
}

/* The kernel may write the addresses of its other buffers into @table. */
static void
hand_out_operands (const CugLaunch *self, const CugOperand *table)
{
  CUG_FOR_EACH_OPERAND (operand, &self->operation)
    if (operand != table && cug_operand_is_memory (operand) &&
        !g_atomic_int_get (&cug_operand_get_allocation (operand)->base->handed_out))
      g_atomic_int_set (&cug_operand_get_allocation (operand)->base->handed_out, TRUE);
}

static gboolean
check_launch (const CugOperation *operation, CugContext *context, GError **error)
{
  const CugLaunch *self = (const CugLaunch *) operation;
  CugKernel *kernel = cug_launch_get_kernel (self);

  if (G_UNLIKELY (kernel->device->context->handle != context->handle))
    return cug_fail (error, INVALID_ARGUMENT,
                     "The kernel %s belongs to another device: load its program on this one",
                     kernel->function->name);

  for (guint i = 0; i < self->parameters->len; i++)
    {
      const CugOperand *operand = &self->operands[1 + i];
      guint alignment = g_array_index (self->parameters, CugParameter, i).alignment;

      if (!cug_operand_is_memory (operand))
        continue;
      if (G_UNLIKELY ((operand->address & (alignment - 1)) != 0 && operand->size > 0))
        {
          (void) cug_fail (error, INVALID_ARGUMENT,
                           "the buffer is misaligned: its offset must be a multiple of %u",
                           alignment);
          return cug_launch_blame (self, i, error);
        }
      if (!cug_operand_check_reach (operand, context, CUG_REACH_KERNEL, "the buffer", error))
        return cug_launch_blame (self, i, error);
      if (G_UNLIKELY (may_store_addresses (&g_array_index (self->parameters, CugParameter, i))))
        hand_out_operands (self, operand);
    }

  for (guint i = 1 + self->parameters->len; i < operation->n_operands; i++)
    if (self->operands[i].tag != CUG_OPERAND_SUSPECTED &&
        !cug_operand_check_reach (&self->operands[i], context, CUG_REACH_KERNEL,
                                  "A buffer that the kernel uses", error))
      return FALSE;

  return check_launch_config (&self->config, kernel, error);
}

static CUresult
launch_with_attributes (const CugLaunch *self, const CugSite *site)
{
  const CugLaunchConfig *config = &self->config;
  CUlaunchAttribute attributes[2] = { 0 };
  CUlaunchConfig full = {
    .gridDimX = config->grid_x,
    .gridDimY = config->grid_y,
    .gridDimZ = config->grid_z,
    .blockDimX = config->block_x,
    .blockDimY = config->block_y,
    .blockDimZ = config->block_z,
    .sharedMemBytes = config->shared_memory,
    .hStream = site->stream,
    .attrs = attributes,
  };

  if (config->cooperative)
    attributes[full.numAttrs++] =
        (CUlaunchAttribute){ .id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1 };
  if (config->cluster_x != 0)
    attributes[full.numAttrs++] =
        (CUlaunchAttribute){ .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = { .x = config->cluster_x, .y = config->cluster_y, .z = config->cluster_z,
},
};

  return site->driver->LaunchKernelEx (&full, cug_launch_get_kernel (self)->function->handle,
                                       cug_launch_get_pointers (self), NULL);
}

static gboolean
enqueue_launch (const CugOperation *operation, const CugSite *site, GError **error)
{
  const CugLaunch *self = (const CugLaunch *) operation;
  const CugLaunchConfig *config = &self->config;
  CUresult result;

  for (guint i = 0; i < self->parameters->len; i++)
    if (G_UNLIKELY (self->operands[1 + i].tag == CUG_OPERAND_CONDITION))
      {
        (void) cug_fail (error, INVALID_ARGUMENT,
                         "a condition has a handle only within one of our graphs: launch the "
                         "kernel on a builder");
        return cug_launch_blame (self, i, error);
      }

  if (!cug_operation_check_resident (operation, error))
    return FALSE;

  if (G_UNLIKELY (config->cooperative || config->cluster_x != 0))
    result = launch_with_attributes (self, site);
  else
    result = site->driver->LaunchKernel (
        cug_launch_get_kernel (self)->function->handle, config->grid_x, config->grid_y,
        config->grid_z, config->block_x, config->block_y, config->block_z, config->shared_memory,
        site->stream, cug_launch_get_pointers (self), NULL);

  return cug_context_check (site->context, result, "launch the kernel", error);
}

/* Libraries set a function's limit on shared memory before each launch, to what that one needs. So
 * a later launch of their capture may have lowered it. */
static gboolean
prepare_launch (const CugOperation *operation, CugContext *context, GError **error)
{
  const CugLaunch *self = (const CugLaunch *) operation;
  const CUfunction_attribute attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  CUfunction function = cug_launch_get_kernel (self)->function->handle;
  CUresult result;
  int limit;

  if (!self->is_foreign || self->config.shared_memory == 0)
    return TRUE;

  result = context->driver->FuncGetAttribute (&limit, attribute, function);
  if (result == CUDA_SUCCESS && (guint) limit < self->config.shared_memory)
    result =
        context->driver->FuncSetAttribute (function, attribute, (int) self->config.shared_memory);

  return cug_context_check (context, result, "allow the kernel its shared memory", error);
}

static void
describe_launch (const CugOperation *operation, CugContext *context, CugDescription *description)
{
  const CugLaunch *self = (const CugLaunch *) operation;
  const CugLaunchConfig *config = &self->config;

  description->node.type = CU_GRAPH_NODE_TYPE_KERNEL;
  description->node.kernel = (CUDA_KERNEL_NODE_PARAMS_v3){
    .func = cug_launch_get_kernel (self)->function->handle,
    .gridDimX = config->grid_x,
    .gridDimY = config->grid_y,
    .gridDimZ = config->grid_z,
    .blockDimX = config->block_x,
    .blockDimY = config->block_y,
    .blockDimZ = config->block_z,
    .sharedMemBytes = config->shared_memory,
    .kernelParams = cug_launch_get_pointers (self),
  };
  description->attributes.foreign = self->is_foreign;
  description->attributes.original = self->original;
  description->attributes.inherited = self->inherited;
  description->attributes.cooperative = config->cooperative;
  if (config->cluster_x != 0)
    memcpy (description->attributes.cluster,
            (guint[]){ config->cluster_x, config->cluster_y, config->cluster_z },
            sizeof description->attributes.cluster);
}

static void
print_dimensions (guint x, guint y, guint z, GString *text)
{
  g_string_append_printf (text, "%u", x);
  if (y != 1 || z != 1)
    g_string_append_printf (text, "×%u", y);
  if (z != 1)
    g_string_append_printf (text, "×%u", z);
}

static void
print_argument (const CugParameter *parameter, const CugOperand *operand, GString *text)
{
  if (cug_operand_is_memory (operand))
    {
      g_string_append_printf (text, "%" G_GUINT64_FORMAT " B ", operand->size);
      cug_operand_print_memory (operand, text);
    }
  else if (operand->tag == CUG_OPERAND_CONDITION)
    g_string_append (text, "condition");
  else if (parameter->kind == CUG_PARAMETER_KIND_SCALAR)
    {
      if (operand->tag == CUG_OPERAND_NUMBER_PORT)
        g_string_append_printf (text, "%s=", g_quark_to_string (operand->port));
      cug_number_print (parameter->data_type, &operand->address, text);
    }
  else if (parameter->kind == CUG_PARAMETER_KIND_POINTER && operand->address == 0)
    g_string_append (text, "null");
  else
    g_string_append_printf (text, "{%u B}", parameter->size);
}

static void
print_launch_briefly (const CugOperation *operation, GString *text)
{
  g_string_append (text, cug_launch_get_kernel ((const CugLaunch *) operation)->function->name);
}

static void
print_launch (const CugOperation *operation, GString *text)
{
  const CugLaunch *self = (const CugLaunch *) operation;
  const CugLaunchConfig *config = &self->config;

  g_string_append_printf (text, "%s<<<", cug_launch_get_kernel (self)->function->name);
  print_dimensions (config->grid_x, config->grid_y, config->grid_z, text);
  g_string_append (text, ", ");
  print_dimensions (config->block_x, config->block_y, config->block_z, text);
  if (config->shared_memory > 0)
    g_string_append_printf (text, ", %u", config->shared_memory);
  g_string_append (text, ">>> (");

  for (guint i = 0; i < MIN (self->parameters->len, MAX_ARGUMENTS_SHOWN); i++)
    {
      g_string_append (text, i > 0 ? ", " : "");
      print_argument (&g_array_index (self->parameters, CugParameter, i), &self->operands[1 + i],
                      text);
    }
  g_string_append (text, self->parameters->len > MAX_ARGUMENTS_SHOWN ? ", …)" : ")");
}

static const char *
explain_opaque_argument (const CugParameter *parameter, const CugOperand *operand)
{
  if (parameter->kind == CUG_PARAMETER_KIND_UNKNOWN)
    return "its signature is unknown";
  if (operand->tag == CUG_OPERAND_CONDITION)
    return "it sets a condition";
  if (parameter->kind != CUG_PARAMETER_KIND_POINTER)
    return cug_parameter_kind_is_plain (parameter->kind)
               ? NULL
               : "it takes a struct, which may hold pointers";

  return cug_parameter_kind_is_plain (parameter->target_kind)
             ? NULL
             : "it takes a pointer to structs, to pointers or to void";
}

static CugIndirection
get_launch_indirection (const CugOperation *operation, const char **reason)
{
  const CugLaunch *self = (const CugLaunch *) operation;
  const CugFunction *function = cug_launch_get_kernel (self)->function;
  gboolean takes_integers = FALSE, takes_table = FALSE;

  if (self->is_declared && !cug_operation_sets_condition (operation))
    return CUG_INDIRECTION_NONE;

  if (self->is_foreign)
    {
      *reason = "other code launched it";
      return CUG_INDIRECTION_ANY;
    }

  for (guint i = 0; i < self->parameters->len; i++)
    {
      const CugParameter *parameter = &g_array_index (self->parameters, CugParameter, i);

      *reason = explain_opaque_argument (parameter, &self->operands[1 + i]);
      if (*reason != NULL)
        return CUG_INDIRECTION_ANY;

      takes_integers |= cug_parameter_has_wide_integers (parameter);
      takes_table |= cug_parameter_has_wide_integers (parameter) &&
                     cug_operand_is_memory (&self->operands[1 + i]);
    }

  if (function->uses_globals)
    {
      *reason = "its program may have variables that change";
      return CUG_INDIRECTION_ANY;
    }

  if (takes_integers && function->uses_textures)
    {
      *reason = "it may use textures or surfaces";
      return CUG_INDIRECTION_TEXTURES;
    }

  *reason = "it takes a pointer to 64-bit integers, which may be addresses";
  return takes_table ? CUG_INDIRECTION_TABLES : CUG_INDIRECTION_NONE;
}

static void
point_at_arguments (CugOperation *operation)
{
  CugLaunch *self = (CugLaunch *) operation;
  void **pointers = cug_launch_get_pointers (self);
  guint8 *large = (guint8 *) (pointers + self->parameters->len);

  for (guint i = 0; i < self->parameters->len; i++)
    {
      guint size = g_array_index (self->parameters, CugParameter, i).size;

      pointers[i] = size > sizeof (guint64) ? (void *) large : &self->operands[1 + i].address;
      large += size > sizeof (guint64) ? size : 0;
    }
}

const CugOperationClass cug_launch_class = {
  .name = "kernel",
  .flags = CUG_OPERATION_DEVICE_WORK,
  .colour = CUG_COLOUR_COMPUTE,
  .check = check_launch,
  .enqueue = enqueue_launch,
  .prepare = prepare_launch,
  .describe = describe_launch,
  .print = print_launch,
  .print_briefly = print_launch_briefly,
  .get_indirection = get_launch_indirection,
  .find_word = cug_launch_find_word,
  .moved = cug_launch_follow_operand,
  .copied = point_at_arguments,
};

void
cug_launch_shape_init (CugLaunchShape *shape,
                       CugKernel *kernel,
                       const GArray *parameters,
                       guint n_extra_operands)
{
  gsize n_words = 0;

  *shape = (CugLaunchShape){
    .kernel = kernel,
    .parameters = parameters,
    .n_extra_operands = n_extra_operands,
    .size = sizeof (CugLaunch) + (1 + parameters->len + n_extra_operands) * sizeof (CugOperand) +
            parameters->len * sizeof (void *),
  };

  for (guint i = 0; i < parameters->len; i++)
    {
      guint size = g_array_index (parameters, CugParameter, i).size;

      shape->size += size > sizeof (guint64) ? size : 0;
      n_words += size / sizeof (guint64);
    }

  if (n_extra_operands > 0)
    {
      shape->owners_offset =
          (shape->size + sizeof (guint32) - 1) / sizeof (guint32) * sizeof (guint32);
      shape->size = shape->owners_offset + n_words * sizeof (guint32);
    }
}

gboolean
cug_launch_measure (CugLaunchShape *shape,
                    CugKernel *kernel,
                    guint n_extra_operands,
                    GError **error)
{
  if (!cug_kernel_check_open (kernel, error))
    return FALSE;

  cug_launch_shape_init (shape, kernel, g_atomic_pointer_get (&kernel->function->parameters),
                         n_extra_operands);
  return TRUE;
}

void
cug_launch_init (CugLaunch *self, const CugLaunchShape *shape, const CugLaunchConfig *config)
{
  memset (self, 0, shape->size);
  self->operation = (CugOperation){
    .klass = &cug_launch_class,
    .operands = self->operands,
    .n_operands = 1 + shape->parameters->len + shape->n_extra_operands,
    .size = shape->size,
  };
  self->parameters = shape->parameters;
  self->config = *config;
  self->owners_offset = shape->owners_offset;
  self->operands[0] = (CugOperand){ .lifetime = shape->kernel->module, .object = shape->kernel };
  point_at_arguments (&self->operation);
}

CugOperation *
cug_launch_new (CugKernel *kernel,
                const CugLaunchConfig *config,
                const GValue *arguments,
                gsize n_arguments,
                GError **error)
{
  g_autoslist (GObject) kept = NULL;
  CugLaunchShape shape;
  CugLaunch *launch;

  if (!cug_launch_measure (&shape, kernel, 0, error))
    return NULL;

  launch = g_alloca (shape.size);
  cug_launch_init (launch, &shape, config);
  if (!cug_launch_init_arguments (launch, arguments, n_arguments, &kept, error))
    return NULL;

  return cug_operation_copy (&launch->operation, error);
}

/**
 * cug_kernel_launch:
 * @self: a kernel
 * @stream: the stream that runs it, or a builder that records it
 * @config: the grid and the block
 * @arguments: (array length=n_arguments) (nullable): one value for each parameter
 * @n_arguments: the length of @arguments
 * @error: return location for an error
 *
 * Launches the kernel. It and its arguments stay alive until it has run.
 *
 * In C, `CUG_ARGS (2.5f, x, y, n)` gives @arguments and @n_arguments, and `CUG_LAUNCH_CONFIG
 * (grid, block)` a configuration.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_kernel_launch (CugKernel *self,
                   CugStream *stream,
                   const CugLaunchConfig *config,
                   const GValue *arguments,
                   gsize n_arguments,
                   GError **error)
{
  g_autoslist (GObject) kept = NULL;
  CugLaunchShape shape;
  CugLaunch *launch;

  g_return_val_if_fail (CUG_IS_KERNEL (self), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);
  g_return_val_if_fail (config != NULL, FALSE);

  g_return_val_if_fail (arguments != NULL || n_arguments == 0, FALSE);

  if (!cug_launch_measure (&shape, self, 0, error))
    return FALSE;

  launch = g_alloca (shape.size);
  cug_launch_init (launch, &shape, config);
  return cug_launch_init_arguments (launch, arguments, n_arguments, &kept, error) &&
         cug_stream_submit (stream, &launch->operation, error);
}
