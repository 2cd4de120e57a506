/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-context-private.h"

typedef enum
{
  CUG_ACCESS_NONE = 0, /* not memory: code, an event, a number */
  CUG_ACCESS_READ = 1 << 0,
  CUG_ACCESS_WRITE = 1 << 1,
  CUG_ACCESS_READ_WRITE = CUG_ACCESS_READ | CUG_ACCESS_WRITE,
  CUG_ACCESS_CONDITION = 1 << 2, /* a CugCondition, whose handle an executable puts in .address */
} CugAccess;

/* Something that an operation needs. Either pointer may be NULL. */
typedef struct
{
  CugLifetime *lifetime; /* a CugAllocation, if this is memory */
  gpointer object;       /* the GObject that the caller passed */
  guint64 address;
  guint64 size;
  CugAccess access;
} CugOperand;

/* Which class of node shows an operation. */
typedef enum
{
  CUG_OPERATION_EAGER, /* none: it cannot be recorded */
  CUG_OPERATION_USE,   /* none: the graph only keeps its operands */
  CUG_OPERATION_EMPTY,
  CUG_OPERATION_KERNEL,
  CUG_OPERATION_COPY,
  CUG_OPERATION_FILL,
  CUG_OPERATION_GEMM,
  CUG_OPERATION_HOST,
  CUG_OPERATION_EVENT_RECORD,
  CUG_OPERATION_EVENT_WAIT,
  CUG_OPERATION_CHILD,
  CUG_OPERATION_IF,
  CUG_OPERATION_WHILE,
  CUG_OPERATION_SWITCH,
  CUG_OPERATION_ALLOC,
  CUG_OPERATION_FREE,
  CUG_OPERATION_FOREIGN,
} CugOperationKind;

/* Where an operation is enqueued. The context is current. */
typedef struct
{
  CugContext *context;
  const CugDriver *driver;
  CUstream stream;
  guint64 capture;   /* the id of the capture that the stream is in, or 0 */
  guint64 workspace; /* see new_workspace() */
  gboolean for_node; /* it is captured as a node of one of our graphs */
} CugSite;

/* What a kernel node has beside its parameters. An executable cannot change these in place. */
typedef struct
{
  guint cluster[3];
  gboolean cooperative;
  gboolean foreign;
  int inherited
      [5]; /* those that matter of the source's: its cluster, cooperative flag and priority */
  CUgraphNode source; /* a foreign node whose attributes are copied first */
} CugKernelAttributes;

/* An operation as one node of a driver graph. It may point into itself and into the operation. */
typedef struct
{
  CUgraphNodeParams node;
  CugKernelAttributes attributes;
  gboolean idle; /* it has no bytes to work on, and .node is a stand-in that must not run */
  guint64
      kernel_limit; /* set by the caller: a fill or pinned copy up to this size may be a kernel */
  void *parameters[4];
  union
  {
    guint64 words[4];
    CugStridedCopy strided;
  } values;
} CugDescription;

typedef struct _CugOperation CugOperation;

typedef struct
{
  CugOperationKind kind;
  const char *name;

  /* All that can be wrong with the operands. Runs before an operation goes anywhere. */
  gboolean (*check) (const CugOperation *self, CugContext *context, GError **error);

  gboolean (*enqueue) (const CugOperation *self, const CugSite *site, GError **error);

  /* Fills in zeroed .node, .attributes and .idle. Where it is NULL, the node is a child graph of
   * what enqueue() does under capture. */
  void (*describe) (const CugOperation *self, CugContext *context, CugDescription *description);

  /* Appends the parameters, for people. */
  void (*print) (const CugOperation *self, GString *text);

  /* Whether it may touch memory that is none of its operands. NULL means that it never does. */
  gboolean (*is_opaque) (const CugOperation *self);

  /* Allocates scratch memory, which all operations that run in order may share. */
  CugLifetime *(*new_workspace) (const CugOperation *self, guint64 *address, GError **error);

  /* For what an operation has beside its operands: after a copy was made, and before it goes. */
  void (*copied) (CugOperation *self);
  void (*clear) (CugOperation *self);
} CugOperationClass;

/* One piece of work, described once for a stream, a node or an update. It is the first member of a
 * block of .size bytes that also holds the operands.
 *
 * On the stack it borrows them. A copy owns them, is shared by reference, and does not change
 * while it is shared. */
struct _CugOperation
{
  const CugOperationClass *klass;
  CugOperand *operands;
  guint n_operands;
  guint size;
  int references; /* 0 on the stack */
};

/* Starts an operation whose type has the members `operation` and `operands[]`. */
#define CUG_OPERATION_INIT(self, class)                                                            \
  ((self)->operation = (CugOperation){ (class), (self)->operands, G_N_ELEMENTS ((self)->operands), \
                                       sizeof *(self) })

#define CUG_FOR_EACH_OPERAND(operand, operation)                                                   \
  for (CugOperand *operand = (operation)->operands;                                                \
       operand < (operation)->operands + (operation)->n_operands; operand++)

/* Fails with CLOSED if another thread has just released an operand. */
gpointer cug_operation_copy (const CugOperation *self, GError **error);
CugOperation *cug_operation_ref (CugOperation *self);
/* A reference if @self is a copy already, and otherwise a copy. */
CugOperation *cug_operation_keep (const CugOperation *self, GError **error);
void cug_operation_unref (CugOperation *self);

/* Changes a copy that is not shared yet. */
gboolean cug_operation_set_operand (CugOperation *self,
                                    guint index,
                                    const CugOperand *operand,
                                    GError **error);

static inline gboolean
cug_operation_check (const CugOperation *self, CugContext *context, GError **error)
{
  return self->klass->check == NULL || self->klass->check (self, context, error);
}

static inline gboolean
cug_operation_is_opaque (const CugOperation *self)
{
  return self->klass->is_opaque != NULL && self->klass->is_opaque (self);
}

static inline gboolean
cug_operand_is_memory (const CugOperand *self)
{
  return (self->access & CUG_ACCESS_READ_WRITE) != 0 && self->lifetime != NULL;
}

#define cug_fail_operand_released(error)                                                           \
  cug_fail (error, CLOSED, "An operand was closed by another thread during the call")

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugOperation, cug_operation_unref)
