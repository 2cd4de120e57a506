/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-operation-private.h"
#include "memory/cug-buffer.h"

typedef struct _CugAllocation CugAllocation;

/* See cug-temporary-private.h. */
#define CUG_FIRST_TEMPORARY_ADDRESS (G_GUINT64_CONSTANT (1) << 62)

typedef struct
{
  CugLifetimeClass lifetime;

  /* Runs in cug_allocation_release(). May be NULL. */
  void (*free) (CugAllocation *self);

  /* Runs when the buffer is closed rather than dropped. May be NULL. */
  void (*closed) (CugAllocation *self);
} CugAllocationClass;

/* What a ledger has found out about another library's memory, and what saving it must mind. */
typedef enum
{
  CUG_ALLOCATION_BLANK = 1 << 0, /* what it holds between launches means nothing */

  /* A word that points into it may instead be a number over the low half of a stale address. */
  CUG_ALLOCATION_KEEPS_LOW_BITS = 1 << 1,

  /* A kernel may reach it from an address that lies outside it. */
  CUG_ALLOCATION_IMMOBILE = 1 << 2,
} CugAllocationTraits;

/* One range of memory, shared by a buffer, its slices, and all that uses them. */
struct _CugAllocation
{
  CugLifetime lifetime;
  guint64 address;
  guint64 size;
  guint64 serial; /* names it even after its address has been reused */
  CugMemoryKind kind;
  CugAllocationTraits traits;
  gboolean pooled;
  gboolean read_only;
  gboolean temporary; /* it is dormant for good */
  gboolean wrapped;   /* it was made from an address, and does not own the memory */

  /* A bit for each device whose kernels can reach it; NULL if all can. Atomic. */
  const guint *reach;
  guint own_reach; /* what that points to, for memory that no pool of ours knows */

  /* The allocation that a user's resource cut this one from, or itself. */
  CugAllocation *base;

  int published;  /* it is listed in the address book; atomic */
  int handed_out; /* the host, or a kernel that can store it, has been given its address; atomic */
  int transient;  /* a graph frees it, after which the driver takes no copy or fill node for it */
  int dormant;    /* a graph allocates it, and it does not exist outside that graph now */
};

#define CUG_ALLOCATION_CLASS(...)                                                                  \
  {                                                                                                \
    .lifetime.release = cug_allocation_release, __VA_ARGS__                                        \
  }

gpointer cug_allocation_new (const CugAllocationClass *klass,
                             gsize struct_size,
                             CugContext *context,
                             CugMemoryKind kind,
                             guint64 address,
                             guint64 size);
void cug_allocation_release (CugLifetime *lifetime);

/* Wraps memory that is not ours, after asking the driver what it is. */
CugAllocation *
cug_allocation_new_foreign (CugContext *context, guint64 address, guint64 size, GError **error);

/* Wraps memory as foreign even if it lies in an allocation of ours, which it then does not keep. */
CugAllocation *
cug_allocation_new_detached (CugContext *context, guint64 address, guint64 size, GError **error);

/* Some bytes of @whole, which it keeps alive. It has traits of its own. */
CugAllocation *cug_allocation_new_part (CugAllocation *whole, guint64 address, guint64 size);

/* The memory of a module's variable, which only @context's device can reach unless it is unified. */
CugAllocation *
cug_allocation_new_variable (CugContext *context, guint64 address, guint64 size, GError **error);

/* Whether the memory is other code's, so that its address is all that we know it by. */
gboolean cug_allocation_is_foreign (const CugAllocation *self);

/* Whether the driver has memory at @address. The context is current. */
gboolean cug_address_is_known_to_driver (CugContext *context, guint64 address);

/* Finds the driver's allocation of device memory that @address lies in. The context is current. */
gboolean
cug_address_find_device_range (CugContext *context, guint64 address, guint64 *start, guint64 *size);

static inline gboolean
cug_allocation_is_host_accessible (const CugAllocation *self)
{
  return self->kind != CUG_MEMORY_KIND_DEVICE;
}

static inline gboolean
cug_allocation_is_reached_by (const CugAllocation *self, CUdevice device)
{
  return self->reach == NULL || (g_atomic_int_get (self->reach) >> device & 1);
}

static inline CugAllocation *
cug_operand_get_allocation (const CugOperand *operand)
{
  return (CugAllocation *) operand->lifetime;
}

static inline gboolean
cug_operand_is_transient (const CugOperand *operand)
{
  return operand->lifetime != NULL && cug_operand_get_allocation (operand)->base->transient;
}

/* Whether an operand lies in @base, or in what a resource cut from it. */
gboolean cug_operation_uses_memory (const CugOperation *operation, const CugAllocation *base);

/* What touches an operand: kernels reach less than copies do. */
typedef enum
{
  CUG_REACH_KERNEL,
  CUG_REACH_COPY
} CugReach;

gboolean cug_operand_check_far_reach (const CugOperand *operand,
                                      CugContext *context,
                                      CugReach reach,
                                      const char *role,
                                      GError **error);

/* @role names the operand in the message, as in "The source". */
static inline gboolean
cug_operand_check_reach (const CugOperand *operand,
                         CugContext *context,
                         CugReach reach,
                         const char *role,
                         GError **error)
{
  const CugAllocation *allocation = cug_operand_get_allocation (operand);

  if (allocation == NULL ||
      G_LIKELY (allocation->lifetime.context == context && !allocation->read_only &&
                allocation->kind != CUG_MEMORY_KIND_HOST &&
                cug_allocation_is_reached_by (allocation, context->device)))
    return TRUE;

  return cug_operand_check_far_reach (operand, context, reach, role, error);
}

/* Says why the memory cannot be used outside a graph, and returns FALSE. */
gboolean cug_allocation_fail_dormant (const CugAllocation *self, GError **error);

/* Fails if the memory does not exist outside its graph. Only for work that runs at once. */
static inline gboolean
cug_operation_check_resident (const CugOperation *operation, GError **error)
{
  CUG_FOR_EACH_OPERAND (operand, operation)
    if (cug_operand_is_memory (operand) &&
        G_UNLIKELY (g_atomic_int_get (&cug_operand_get_allocation (operand)->base->dormant)))
      return cug_allocation_fail_dormant (cug_operand_get_allocation (operand), error);

  return TRUE;
}

static inline gboolean
cug_ranges_overlap (guint64 a, guint64 a_size, guint64 b, guint64 b_size)
{
  return a_size > 0 && b_size > 0 && a < b + b_size && b < a + a_size;
}

/* Appends "pooled device", "pinned" or the like. */
void cug_operand_print_memory (const CugOperand *operand, GString *text);
