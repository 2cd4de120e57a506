/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-allocation-private.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/cug-object-private.h"
#include "cug-enums.h"
#include "memory/cug-address-book-private.h"

gpointer
cug_allocation_new (const CugAllocationClass *klass,
                    gsize struct_size,
                    CugContext *context,
                    CugMemoryKind kind,
                    guint64 address,
                    guint64 size)
{
  static guint64 last_serial;
  CugAllocation *self = cug_lifetime_new (&klass->lifetime, struct_size, context);

  self->lifetime.weight = size;
  self->address = address;
  self->size = size;
  self->serial = __atomic_add_fetch (&last_serial, 1, __ATOMIC_RELAXED);
  self->kind = kind;
  self->base = self;
  return self;
}

void
cug_allocation_release (CugLifetime *lifetime)
{
  const CugAllocationClass *klass = (const CugAllocationClass *) lifetime->klass;
  CugAllocation *self = (CugAllocation *) lifetime;

  cug_address_book_remove (self);
  if (klass->free != NULL)
    klass->free (self);
}

typedef struct
{
  guint type;
  guint managed;
  int ordinal;
  CUmemoryPool pool;
} PointerInfo;

static gboolean
query_pointer (CugContext *context, guint64 address, PointerInfo *info, GError **error)
{
  CUpointer_attribute attributes[] = { CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                       CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                       CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE };
  void *results[] = { &info->type, &info->managed, &info->ordinal, &info->pool };

  return cug_context_check (context,
                            context->driver->PointerGetAttributes (G_N_ELEMENTS (attributes),
                                                                   attributes, results, address),
                            "look up an address", error);
}

static CugMemoryKind
get_pointer_kind (const PointerInfo *info)
{
  if (info->managed)
    return CUG_MEMORY_KIND_UNIFIED;
  if (info->type == CU_MEMORYTYPE_DEVICE)
    return CUG_MEMORY_KIND_DEVICE;
  if (info->type == CU_MEMORYTYPE_HOST)
    return CUG_MEMORY_KIND_PINNED;

  return CUG_MEMORY_KIND_HOST;
}

static gboolean
is_mapped_on_host (guint64 address, guint64 size)
{
  guint64 start = address - address % (guint64) sysconf (_SC_PAGESIZE);

  return msync (cug_address_to_pointer (start), address + size - start, MS_ASYNC) == 0;
}

static const CugAllocationClass foreign_class = CUG_ALLOCATION_CLASS ();

static CugAllocation *
new_wrapper (CugContext *context, CugMemoryKind kind, guint64 address, guint64 size)
{
  CugAllocation *self =
      cug_allocation_new (&foreign_class, sizeof *self, context, kind, address, size);

  self->wrapped = TRUE;
  return self;
}

static void
confine_to_device (CugAllocation *self, int ordinal)
{
  self->own_reach = 1U << ordinal;
  self->reach = &self->own_reach;
}

CugAllocation *
cug_allocation_new_part (CugAllocation *whole, guint64 address, guint64 size)
{
  CugAllocation *self = new_wrapper (whole->lifetime.context, whole->kind, address, size);

  self->serial = whole->serial;
  self->pooled = whole->pooled;
  self->read_only = whole->read_only;
  self->reach = whole->reach;
  self->base = whole->base;
  cug_lifetime_keep (self, cug_lifetime_hold (whole));
  return self;
}

/* Our own memory may come back as another library's array. It must then stay what it was, so that
 * rebinding finds it, and the array alone can keep it. */
static CugAllocation *
new_alias (CugContext *context, guint64 address, guint64 size)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new_with_free_func (cug_lifetime_unhold);

  cug_address_book_find_own (context->backend, address, found);
  for (guint i = 0; i < found->len; i++)
    {
      CugAllocation *own = found->pdata[i];

      if (size <= own->address + own->size - address)
        return cug_allocation_new_part (own, address, size);
    }

  return NULL;
}

static CugAllocation *
wrap_foreign_memory (
    CugContext *context, guint64 address, guint64 size, gboolean may_alias, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  PointerInfo first = { 0 }, last = { 0 };
  CugAllocation *self;
  CugMemoryKind kind;

  if (size > G_MAXINT64 || address > G_MAXUINT64 - size)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "Address 0x%" G_GINT64_MODIFIER "x plus size %" G_GUINT64_FORMAT
                          " overflows 64 bits: check the address and the size",
                          address, size);
  if (size == 0)
    return new_wrapper (context, CUG_MEMORY_KIND_DEVICE, address, 0);

  if (!cug_scope_enter (&scope, context, error))
    return NULL;

  self = may_alias ? new_alias (context, address, size) : NULL;
  if (self != NULL)
    return self;

  if (!query_pointer (context, address, &first, error) ||
      !query_pointer (context, address + size - 1, &last, error))
    return NULL;

  if (first.type != last.type || (first.type == 0 && !is_mapped_on_host (address, size)))
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "The %" G_GUINT64_FORMAT " bytes at 0x%" G_GINT64_MODIFIER
                          "x are not one range of allocated memory: check the address and the size",
                          size, address);

  kind = get_pointer_kind (&first);

  self = new_wrapper (context, kind, address, size);
  self->lifetime.weight = 0;
  self->pooled = first.pool != NULL;
  if (kind == CUG_MEMORY_KIND_DEVICE && first.ordinal >= 0)
    confine_to_device (self, first.ordinal);
  return self;
}

CugAllocation *
cug_allocation_new_foreign (CugContext *context, guint64 address, guint64 size, GError **error)
{
  return wrap_foreign_memory (context, address, size, TRUE, error);
}

CugAllocation *
cug_allocation_new_detached (CugContext *context, guint64 address, guint64 size, GError **error)
{
  return wrap_foreign_memory (context, address, size, FALSE, error);
}

CugAllocation *
cug_allocation_new_variable (CugContext *context, guint64 address, guint64 size, GError **error)
{
  CugAllocation *self = cug_allocation_new_foreign (context, address, size, error);

  if (self == NULL || self->base != self)
    return self;

  /* The driver does not know every module's memory by its address. */
  if (self->kind == CUG_MEMORY_KIND_HOST)
    self->kind = CUG_MEMORY_KIND_DEVICE;
  if (self->kind == CUG_MEMORY_KIND_DEVICE)
    confine_to_device (self, context->device);

  self->wrapped = FALSE;
  return self;
}

gboolean
cug_allocation_is_foreign (const CugAllocation *self)
{
  return self->base->lifetime.klass == &foreign_class.lifetime;
}

gboolean
cug_address_is_known_to_driver (CugContext *context, guint64 address)
{
  PointerInfo info = { 0 };

  /* A failure says nothing about the address, so it may well be memory. */
  return !query_pointer (context, address, &info, NULL) || info.type != 0;
}

gboolean
cug_address_find_device_range (CugContext *context, guint64 address, guint64 *start, guint64 *size)
{
  CUpointer_attribute attributes[] = { CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                       CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                       CU_POINTER_ATTRIBUTE_RANGE_SIZE };
  guint type = 0;
  void *results[] = { &type, start, size };

  *size = 0;
  return context->driver->PointerGetAttributes (G_N_ELEMENTS (attributes), attributes, results,
                                                address) == CUDA_SUCCESS &&
         type == CU_MEMORYTYPE_DEVICE && *size > 0;
}

gboolean
cug_operation_uses_memory (const CugOperation *operation, const CugAllocation *base)
{
  CUG_FOR_EACH_OPERAND (operand, operation)
    if (cug_operand_is_memory (operand) && cug_operand_get_allocation (operand)->base == base)
      return TRUE;

  return FALSE;
}

static int
get_device_ordinal (const CugAllocation *self)
{
  return self->base->own_reach != 0 ? g_bit_nth_lsf (self->base->own_reach, -1)
                                    : self->lifetime.context->device;
}

/* The code that allocated wrapped memory may have given other devices access to it. */
static gboolean
has_foreign_access (const CugAllocation *self, CugContext *context)
{
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
  g_auto (CugScope) scope = { 0 };
  CUdeviceptr address = 0;
  void *result = &address;

  if (!self->base->wrapped || !cug_scope_enter (&scope, context, NULL))
    return FALSE;

  return context->driver->PointerGetAttributes (1, &attribute, &result, self->address) ==
             CUDA_SUCCESS &&
         address != 0;
}

gboolean
cug_operand_check_far_reach (const CugOperand *operand,
                             CugContext *context,
                             CugReach reach,
                             const char *role,
                             GError **error)
{
  const CugAllocation *allocation = cug_operand_get_allocation (operand);

  if (operand->size == 0)
    return TRUE;
  if (allocation->read_only && (operand->access & CUG_ACCESS_WRITE))
    return cug_fail (error, INVALID_ARGUMENT,
                     "%s is read-only memory, and this work may write to it: copy it first, or "
                     "declare a kernel's pointer const",
                     role);

  if (allocation->kind == CUG_MEMORY_KIND_HOST && reach == CUG_REACH_COPY)
    return TRUE;
  if (allocation->kind == CUG_MEMORY_KIND_HOST)
    return cug_fail (error, INVALID_ARGUMENT,
                     "%s is pageable host memory, which the device cannot reach: use pinned or "
                     "unified memory, or copy it",
                     role);

  if (allocation->lifetime.context->backend != context->backend)
    return cug_fail (error, INVALID_ARGUMENT,
                     "%s belongs to another kind of device: move it with read() and write()", role);

  if (cug_allocation_is_reached_by (allocation, context->device) ||
      (reach == CUG_REACH_COPY && allocation->kind == CUG_MEMORY_KIND_DEVICE) ||
      has_foreign_access (allocation, context))
    return TRUE;

  return cug_fail (error, INVALID_ARGUMENT,
                   "%s is memory of device %d, which device %d cannot reach: give its resource "
                   "peer access, or copy it",
                   role, get_device_ordinal (allocation), context->device);
}

void
cug_operand_print_memory (const CugOperand *operand, GString *text)
{
  const CugAllocation *allocation = cug_operand_get_allocation (operand);

  if (allocation->base->temporary)
    g_string_append (text, "temporary ");
  else if (allocation->pooled)
    g_string_append (text, "pooled ");
  g_string_append (text, cug_enum_get_nick (CUG_TYPE_MEMORY_KIND, allocation->kind));
}

gboolean
cug_allocation_fail_dormant (const CugAllocation *self, GError **error)
{
  if (self->base->temporary)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A temporary has memory only within a launch of a graph: use it only as an "
                     "operand of nodes, or allocate an ordinary buffer");

  return cug_fail (
      error, INVALID_ARGUMENT,
      "A buffer from an allocation node exists outside its graph only after a launch that does "
      "not free it: launch the graph first, or use the buffer only in its nodes");
}
