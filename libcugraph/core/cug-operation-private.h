/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-context-private.h"

typedef enum
{
  CUG_ACCESS_NONE = 0, /* not memory: code, an event, a number */
  CUG_ACCESS_READ = 1 << 0,
  CUG_ACCESS_WRITE = 1 << 1,
  CUG_ACCESS_READ_WRITE = CUG_ACCESS_READ | CUG_ACCESS_WRITE,
} CugAccess;

/* What an operand's .address means to the operation. */
typedef enum
{
  CUG_OPERAND_DIRECT,    /* the device gets it as it is */
  CUG_OPERAND_CONDITION, /* the object is a CugCondition, and an executable supplies its handle */
  CUG_OPERAND_SUSPECTED, /* one of the operation's words seems to point into this memory */
  CUG_OPERAND_DECLARED,  /* the user has said that the operation touches it */
  CUG_OPERAND_IMPLIED,   /* it is touched through an address that an earlier node may have stored */
  CUG_OPERAND_NAMED,     /* it is a port's memory, which one of the operation's words points into */
  CUG_OPERAND_NUMBER_PORT, /* it is the value that a port had */
} CugOperandTag;

/* Something that an operation needs. Either pointer may be NULL. */
typedef struct
{
  CugLifetime *lifetime; /* a CugAllocation, if this is memory */
  gpointer object;       /* the GObject that the caller passed */
  guint64 address;
  guint64 size;
  CugAccess access : 16;
  CugOperandTag tag : 16;
  guint32 port; /* the id of the port that stands for it, or 0 */
} CugOperand;

/* Takes a hold and a reference, unless the last hold has gone. */
gboolean cug_operand_retain (const CugOperand *self);
void cug_operand_clear (CugOperand *self);

/* What a kind of work allows. Leaving a flag out is always safe. */
typedef enum
{
  /* It can be captured. A graph takes it once its class is in the registry. */
  CUG_OPERATION_RECORDABLE = 1 << 0,

  /* It has no effect but on memory, so it may run whenever its memory is ready. */
  CUG_OPERATION_REORDERABLE = 1 << 1,

  /* The driver can run it in the body of a conditional. */
  CUG_OPERATION_FITS_BODY = 1 << 2,

  /* It may be left out of a launch. */
  CUG_OPERATION_OPTIONAL = 1 << 3,

  /* Its node in a driver's executable may be given the parameters of another of its kind. */
  CUG_OPERATION_UPDATABLE = 1 << 4,

  /* It is no work: recording it only tells the graph that other code uses its operand. */
  CUG_OPERATION_ONLY_MARKS = 1 << 5,

  /* It cannot be reordered, but it reaches no memory other than its operands. */
  CUG_OPERATION_TRANSPARENT = 1 << 6,

  /* Other ranks wait for it, so it keeps its order with all others of its kind. Its first operand is
   * its communicator, and its class has admit_launch() and admit_graph(). */
  CUG_OPERATION_COLLECTIVE = 1 << 7,

  /* All that holds for plain work on the device's memory. */
  CUG_OPERATION_DEVICE_WORK = CUG_OPERATION_RECORDABLE | CUG_OPERATION_REORDERABLE |
                              CUG_OPERATION_FITS_BODY | CUG_OPERATION_OPTIONAL |
                              CUG_OPERATION_UPDATABLE,
} CugOperationFlags;

/* How an operation may reach memory that is none of its operands, in growing order. */
typedef enum
{
  CUG_INDIRECTION_NONE,
  CUG_INDIRECTION_TABLES,   /* through 64-bit integers in its operands, which may be addresses */
  CUG_INDIRECTION_TEXTURES, /* through texture or surface objects */
  CUG_INDIRECTION_ANY,
} CugIndirection;

/* Where an operation is enqueued. The context is current. */
typedef struct
{
  CugContext *context;
  const CugDriver *driver;
  CUstream stream;
  guint64 capture;   /* the id of the capture that the stream is in, or 0 */
  guint64 scratch;   /* see new_scratch() */
  gboolean for_node; /* it is captured as a node of one of our graphs */
} CugSite;

/* The attributes of a foreign kernel's node that an update must not change unseen. */
typedef struct
{
  guint cluster[3];
  gboolean cooperative;
  int priority;
  int cluster_policy;
} CugInheritedAttributes;

/* What a kernel node has beside its parameters. An executable cannot change these in place. */
typedef struct
{
  guint cluster[3];
  gboolean cooperative;
  gboolean foreign;
  CugInheritedAttributes inherited;
  CUgraphNode original; /* a foreign node whose attributes are copied first */
} CugKernelAttributes;

/* Which driver node is wanted for work that either a kernel or a copy engine can do. */
typedef enum
{
  CUG_FORM_USUAL,
  CUG_FORM_KERNEL,
  CUG_FORM_ENGINE,
} CugForm;

/* An operation as one node of a driver graph. It may point into itself and into the operation. */
typedef struct
{
  CUgraphNodeParams node;
  CugKernelAttributes attributes;
  gboolean idle; /* it has nothing to do, and .node is a stand-in that must not run */
  CugForm form;  /* the caller's wish, which is met where it can be */
  void *parameters[4];
  union
  {
    guint64 words[4];
    CugStridedCopy strided;
  } values;
} CugDescription;

typedef struct _CugOperation CugOperation;

/* Returns TRUE to end a search. */
typedef gboolean (*CugWordFunc) (guint64 word, gpointer data);

/* Few numbers lie within these bounds, and all memory does. */
static inline gboolean
cug_word_may_be_address (guint64 word)
{
  return word >= 1 << 20 && word < G_GUINT64_CONSTANT (1) << 57;
}

/* A kind of work. Only the name is required. */
typedef struct
{
  const char *name;
  CugOperationFlags flags;
  const char *colour; /* of its nodes in a drawing */

  /* What to do instead of saving its node, if archive/codecs/ has nothing for the kind. */
  const char *cure_for_saving;

  /* Finds all that can be wrong with the operands. Runs before an operation goes anywhere. */
  gboolean (*check) (const CugOperation *self, CugContext *context, GError **error);

  gboolean (*enqueue) (const CugOperation *self, const CugSite *site, GError **error);

  /* Comes before each launch of an executable that has it, which is @use, and may refuse that. */
  gboolean (*admit_launch) (const CugOperation *self, CugUse use, GError **error);

  /* Comes before it is captured into a driver graph, which keeps the hold that this may return. */
  CugLifetime *(*admit_graph) (const CugOperation *self);

  /* Makes the driver ready to accept what describe() gives. */
  gboolean (*prepare) (const CugOperation *self, CugContext *context, GError **error);

  /* Fills in zeroed .node, .attributes and .idle. Where it is NULL, the node is a child graph of
   * what enqueue() does under capture. */
  void (*describe) (const CugOperation *self, CugContext *context, CugDescription *description);

  /* Appends the parameters, for people. */
  void (*print) (const CugOperation *self, GString *text);

  /* Appends a few words that say more than the kind's name does. */
  void (*print_briefly) (const CugOperation *self, GString *text);

  /* Unless the answer is NONE, @reason is set to a clause that starts with "it". */
  CugIndirection (*get_indirection) (const CugOperation *self, const char **reason);

  /* Searches the 64-bit words that it hands to the device as data, and that may be addresses. */
  gboolean (*find_word) (const CugOperation *self, CugWordFunc func, gpointer data);

  /* Follows an operand that has been replaced, in the words that point into it. */
  void (*moved) (CugOperation *self, guint index, guint64 old_address);

  /* Allocates scratch memory, which all operations that run in order may share. */
  CugLifetime *(*new_scratch) (const CugOperation *self, guint64 *address, GError **error);

  /* For what an operation has beside its operands: after a copy was made, and before it goes. */
  void (*copied) (CugOperation *self);
  void (*clear) (CugOperation *self);
} CugOperationClass;

#define CUG_COLOUR_COMPUTE "#d7ecd0"
#define CUG_COLOUR_TRANSFER "#d3e3f7"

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
  ((self)->operation = (CugOperation){ .klass = (class),                                           \
                                       .operands = (self)->operands,                               \
                                       .n_operands = G_N_ELEMENTS ((self)->operands),              \
                                       .size = sizeof *(self) })

#define CUG_FOR_EACH_OPERAND(operand, operation)                                                   \
  for (CugOperand *operand = (operation)->operands;                                                \
       operand < (operation)->operands + (operation)->n_operands; operand++)

/* Fails with CLOSED if another thread has just released an operand. */
gpointer cug_operation_copy (const CugOperation *self, GError **error);
CugOperation *cug_operation_ref (CugOperation *self);
/* A reference if @self is a copy already, and otherwise a copy. */
CugOperation *cug_operation_keep (const CugOperation *self, GError **error);
void cug_operation_unref (CugOperation *self);

/* Exchanges the caller's reference for a copy, unless it is the only one. Then it can be changed. */
gboolean cug_operation_unshare (CugOperation **self, GError **error);

/* Changes a copy that is not shared yet. */
gboolean cug_operation_set_operand (CugOperation *self,
                                    guint index,
                                    const CugOperand *operand,
                                    GError **error);

/* Swaps an operand of an unshared copy with @operand, which must own its memory. */
void cug_operation_exchange_operand (CugOperation *self, guint index, CugOperand *operand);

/* Changes only the address that the device gets. It may also change a borrowing copy. */
void cug_operation_set_address (CugOperation *self, guint index, guint64 address);

/* Makes a copy in @room that borrows from @self, and so must not be cleared. NULL if it cannot. */
CugOperation *cug_operation_borrow (const CugOperation *self, gpointer room, gsize size);

static inline gboolean
cug_operation_check (const CugOperation *self, CugContext *context, GError **error)
{
  return self->klass->check == NULL || self->klass->check (self, context, error);
}

static inline gboolean
cug_operation_has_flag (const CugOperation *self, CugOperationFlags flag)
{
  return (self->klass->flags & flag) != 0;
}

static inline CugIndirection
cug_operation_get_indirection (const CugOperation *self, const char **reason)
{
  return self->klass->get_indirection != NULL ? self->klass->get_indirection (self, reason)
                                              : CUG_INDIRECTION_NONE;
}

static inline gboolean
cug_operation_find_word (const CugOperation *self, CugWordFunc func, gpointer data)
{
  return self->klass->find_word != NULL && self->klass->find_word (self, func, data);
}

/* The class has describe(). */
static inline void
cug_operation_describe (const CugOperation *self,
                        CugContext *context,
                        CugForm form,
                        CugDescription *description)
{
  memset (description, 0, G_STRUCT_OFFSET (CugDescription, parameters));
  description->form = form;
  self->klass->describe (self, context, description);
}

static inline gboolean
cug_operand_is_memory (const CugOperand *self)
{
  return (self->access & CUG_ACCESS_READ_WRITE) != 0 && self->lifetime != NULL;
}

static inline gboolean
cug_operation_sets_condition (const CugOperation *self)
{
  CUG_FOR_EACH_OPERAND (operand, self)
    if (operand->tag == CUG_OPERAND_CONDITION)
      return TRUE;

  return FALSE;
}

#define cug_fail_operand_released(error)                                                           \
  cug_fail (error, CLOSED,                                                                         \
            "A buffer or another object was closed by another thread during the call: close it "   \
            "only after its last use has been enqueued")

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugOperation, cug_operation_unref)
