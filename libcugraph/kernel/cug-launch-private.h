/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-operation-private.h"
#include "kernel/cug-kernel-private.h"
#include "kernel/cug-launch-arguments-private.h"
#include "kernel/cug-launch-config.h"
#include "kernel/cug-overlap-private.h"

/* Launches a kernel. Its block goes on with a pointer to each argument, the arguments that are larger
 * than 8 bytes, and if it has extra operands, the owner of each word (see cug-launch-words-private.h).
 *
 * Operand 0 is the kernel. Then each parameter has one, whose .address is the argument itself if it
 * fits. Any extra ones are memory that its words point into, or seem to. */
struct _CugLaunch
{
  CugOperation operation;
  const GArray *parameters; /* the kernel's when this was made */
  CugLaunchConfig config;
  CugInheritedAttributes inherited;
  CUgraphNode original; /* the foreign node that it was read from, unless it was loaded */
  guint owners_offset;
  gboolean is_foreign;  /* other code launched it */
  gboolean is_declared; /* its operands are all the memory that it touches */
  CugOperand operands[];
};

extern const CugOperationClass cug_launch_class;

/* NULL if @operation is no launch. */
static inline const CugLaunch *
cug_operation_as_launch (const CugOperation *operation)
{
  return operation->klass == &cug_launch_class ? (const CugLaunch *) operation : NULL;
}

/* What must not change between measuring a launch and filling it in. */
typedef struct
{
  CugKernel *kernel;
  const GArray *parameters;
  guint n_extra_operands;
  gsize owners_offset;
  gsize size;
} CugLaunchShape;

void cug_launch_shape_init (CugLaunchShape *shape,
                            CugKernel *kernel,
                            const GArray *parameters,
                            guint n_extra_operands);

gboolean cug_launch_measure (CugLaunchShape *shape,
                             CugKernel *kernel,
                             guint n_extra_operands,
                             GError **error);

/* @self has the room that @shape asks for. All arguments are left 0. */
void cug_launch_init (CugLaunch *self, const CugLaunchShape *shape, const CugLaunchConfig *config);

/* Measures a launch, fills it in, converts its arguments, and returns a copy of it. */
CugOperation *cug_launch_new (CugKernel *kernel,
                              const CugLaunchConfig *config,
                              const GValue *arguments,
                              gsize n_arguments,
                              GError **error);

static inline CugKernel *
cug_launch_get_kernel (const CugLaunch *self)
{
  return self->operands[0].object;
}

/* Where the bytes of each argument are. */
static inline void **
cug_launch_get_pointers (const CugLaunch *self)
{
  return (void **) (self->operands + self->operation.n_operands);
}
