/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-heap-private.h"

#include "core/cug-object-private.h"
#include "core/cug-releases-private.h"
#include "cug-enums.h"
#include "memory/cug-buffer-private.h"

/* Blocks come in eight sizes for each power of two, so that at most an eighth is wasted. */
#define SMALLEST_BLOCK 256
#define STEPS 8
#define N_BINS (64 * STEPS)

/* Larger blocks are neither rounded up nor cached. A driver's pool reuses them well enough, and can
 * split and join them. Without a pool, the limit is the size from which rounding up could be the
 * reason that a block does not fit. */
#define LARGEST_POOLED_BLOCK (G_GUINT64_CONSTANT (32) << 20)
#define LARGEST_UNPOOLED_BLOCK (G_GUINT64_CONSTANT (2) << 30)
#define CACHE_SIZE (G_GUINT64_CONSTANT (256) << 20)

struct _CugHeap
{
  CugLifetime lifetime;
  CugPool *pool;
  guint64 limit;
  guint64 cache_size;
  guint64 largest_rounded;

  GMutex lock;
  guint64 current;
  guint64 peak;
  guint64 cached;
  GArray *bins[N_BINS]; /* of addresses */
  GHashTable *imports;  /* the exporter's name → Import */
};

typedef struct
{
  int bin; /* -1 if it is not cached */
  guint64 size;
} SizeClass;

typedef struct
{
  guint64 name;
  guint64 address;
  guint n_blocks;
} Import;

typedef struct
{
  CugAllocation allocation;
  CugHeap *heap;
  SizeClass size_class;
  Import *import;
} Block;

static SizeClass
classify_size (const CugHeap *self, guint64 size)
{
  guint64 last = MAX (size, SMALLEST_BLOCK) - 1;
  guint shift = g_bit_storage (last) - g_bit_storage (STEPS);
  guint64 step = last >> shift;

  if (self->cache_size == 0 || size > self->largest_rounded)
    return (SizeClass){ .bin = -1, .size = size };

  return (SizeClass){
    .bin = (int) (shift * STEPS + step - STEPS),
    .size = (step + 1) << shift,
  };
}

void
cug_heap_empty_cache (CugHeap *self)
{
  g_autoptr (GPtrArray) bins = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref);

  g_mutex_lock (&self->lock);
  for (guint i = 0; i < N_BINS; i++)
    if (self->bins[i] != NULL)
      g_ptr_array_add (bins, g_steal_pointer (&self->bins[i]));
  self->cached = 0;
  g_mutex_unlock (&self->lock);

  for (guint i = 0; i < bins->len; i++)
    {
      const GArray *bin = bins->pdata[i];

      for (guint j = 0; j < bin->len; j++)
        cug_pool_free (self->pool, g_array_index (bin, guint64, j));
    }
}

static void
release_heap (CugLifetime *lifetime)
{
  CugHeap *self = (CugHeap *) lifetime;

  cug_context_remove_cache (lifetime->context, self);
  cug_heap_empty_cache (self);
  cug_lifetime_unhold (self->pool);
  g_clear_pointer (&self->imports, g_hash_table_unref);
  g_mutex_clear (&self->lock);
}

static void
shed_heap (CugLifetime *lifetime, gboolean out_of_memory)
{
  CugHeap *self = (CugHeap *) lifetime;

  cug_heap_empty_cache (self);
  if (out_of_memory)
    cug_pool_trim (self->pool, 0, NULL);
}

/* A checker sees a use after free only if the memory really is freed. */
static gboolean
is_cache_wanted (const CugContext *context)
{
  const char *setting = g_getenv ("CUG_MEMORY_CACHE");

  if (setting != NULL)
    return !g_str_equal (setting, "0");

  return context->backend->kind != CUG_DEVICE_KIND_CPU || g_getenv ("CUG_CPU_DEBUG") == NULL;
}

CugHeap *
cug_heap_new (CugPool *pool, guint64 limit)
{
  static const CugLifetimeClass heap_class = { .release = release_heap, .shed = shed_heap };
  CugContext *context = pool->lifetime.context;
  CugHeap *self = cug_lifetime_new (&heap_class, sizeof *self, context);

  self->pool = pool;
  self->largest_rounded = pool->options.pooled ? LARGEST_POOLED_BLOCK : LARGEST_UNPOOLED_BLOCK;
  self->limit = limit != 0 ? limit : G_MAXUINT64;
  if (is_cache_wanted (context) && !pool->imported)
    self->cache_size = MIN (CACHE_SIZE, (guint64) pool->options.release_threshold);
  if (pool->imported)
    self->imports = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL);
  g_mutex_init (&self->lock);
  cug_context_add_cache (context, self);

  return self;
}

CugPool *
cug_heap_get_pool (CugHeap *self)
{
  return self->pool;
}

static void
free_block (CugAllocation *allocation)
{
  Block *block = (Block *) allocation;
  CugHeap *self = block->heap;
  SizeClass size_class = block->size_class;

  /* Freeing an unpooled block needs an idle device, so those are kept however many there are. */
  gboolean bounded = self->pool->options.pooled || self->pool->options.release_threshold >= 0;
  gboolean cached;

  g_mutex_lock (&self->lock);
  self->current -= allocation->size;
  cached = size_class.bin >= 0 && (!bounded || self->cached + size_class.size <= self->cache_size);
  if (cached)
    {
      if (self->bins[size_class.bin] == NULL)
        self->bins[size_class.bin] = g_array_new (FALSE, FALSE, sizeof (guint64));
      g_array_append_val (self->bins[size_class.bin], allocation->address);
      self->cached += size_class.size;
    }
  else if (block->import != NULL && --block->import->n_blocks == 0)
    {
      /* Under the lock, so that the table and the driver's mapping change together. */
      g_hash_table_remove (self->imports, block->import);
      cug_pool_free (self->pool, allocation->address);
    }
  g_mutex_unlock (&self->lock);

  if (!cached && self->imports == NULL && allocation->size > 0)
    cug_pool_free (self->pool, allocation->address);
  cug_lifetime_unhold (self);
}

static const CugAllocationClass block_class = CUG_ALLOCATION_CLASS (.free = free_block);

/* The caller has counted @size in the figures. */
static CugBuffer *
wrap_block (CugHeap *self, CugDevice *device, guint64 address, guint64 size, SizeClass size_class)
{
  Block *block = cug_allocation_new (&block_class, sizeof *block, self->lifetime.context,
                                     self->pool->options.kind, address, size);

  block->allocation.pooled = self->pool->options.pooled;
  block->allocation.reach = cug_pool_get_reach (self->pool);
  block->heap = cug_lifetime_hold (self);
  block->size_class = size_class;
  return cug_buffer_new (device, block);
}

static guint64
take_cached_locked (CugHeap *self, SizeClass size_class)
{
  GArray *bin = size_class.bin >= 0 ? self->bins[size_class.bin] : NULL;
  guint64 address;

  if (bin == NULL || bin->len == 0)
    return 0;

  self->cached -= size_class.size;
  address = g_array_index (bin, guint64, bin->len - 1);
  g_array_remove_index_fast (bin, bin->len - 1);
  return address;
}

static guint64
allocate_from_pool (CugHeap *self, guint64 size, SizeClass size_class, GError **error)
{
  CugContext *context = self->lifetime.context;
  g_auto (CugScope) scope = { 0 };
  guint64 address = 0, cached;
  CUresult result;

  if (cug_releases_relieve (size_class.size))
    {
      g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

      address = take_cached_locked (self, size_class);
      if (address != 0)
        return address;
    }

  cug_heap_get_figures (self, NULL, NULL, &cached);
  if (cached > self->cache_size)
    cug_heap_empty_cache (self);
  if (!self->pool->options.pooled)
    cug_releases_run_if_idle (context);

  for (guint attempt = 0; attempt < 2; attempt++)
    {
      if (attempt > 0)
        cug_releases_reclaim (context);
      if (!cug_scope_enter (&scope, context, error))
        return 0;

      result = cug_pool_allocate (self->pool, size_class.size, &address);
      cug_scope_leave (&scope);
      if (result != CUDA_ERROR_OUT_OF_MEMORY)
        return cug_context_check (context, result, "allocate memory", error) ? address : 0;
    }

  return cug_fail (error, OUT_OF_MEMORY,
                   "There is no room for %" G_GUINT64_FORMAT
                   " bytes of %s memory, even after releasing all that was dropped: close buffers "
                   "and graphs that are no longer needed",
                   size, cug_enum_get_nick (CUG_TYPE_MEMORY_KIND, self->pool->options.kind));
}

CugBuffer *
cug_heap_allocate (CugHeap *self, CugDevice *device, guint64 size, GError **error)
{
  SizeClass size_class = size > 0 ? classify_size (self, size) : (SizeClass){ .bin = -1 };
  g_autoptr (GMutexLocker) locker = NULL;
  guint64 address;

  if (!cug_context_check_alive (device->context, error))
    return NULL;

  locker = g_mutex_locker_new (&self->lock);
  if (size > self->limit - self->current)
    return cug_fail_null (
        error, OUT_OF_MEMORY,
        "%" G_GUINT64_FORMAT
        " more bytes would exceed the resource's max-size of %" G_GUINT64_FORMAT
        ", of which %" G_GUINT64_FORMAT
        " are in use: close buffers that are no longer needed, or use a larger max-size",
        size, self->limit, self->current);

  self->current += size;
  address = take_cached_locked (self, size_class);
  if (address == 0 && size > 0)
    {
      g_mutex_unlock (&self->lock);
      address = allocate_from_pool (self, size, size_class, error);
      g_mutex_lock (&self->lock);

      if (address == 0)
        {
          self->current -= size;
          return NULL;
        }
    }

  self->peak = MAX (self->peak, self->current);
  g_clear_pointer (&locker, g_mutex_locker_free);
  return wrap_block (self, device, address, size, size_class);
}

static Import *
map_import (CugHeap *self, guint64 name, CUmemPoolPtrExportData *data, GError **error)
{
  CugContext *context = self->lifetime.context;
  Import *import = g_hash_table_lookup (self->imports, &name);
  g_auto (CugScope) scope = { 0 };
  CUdeviceptr address;
  CUresult result;

  if (import == NULL)
    {
      if (!cug_scope_enter (&scope, context, error))
        return NULL;

      result = scope.driver->MemPoolImportPointer (&address, self->pool->handle, data);
      if (!cug_context_check (context, result, "open the other process's buffer", error))
        return NULL;

      import = g_memdup2 (&(Import){ .name = name, .address = address }, sizeof *import);
      g_hash_table_add (self->imports, import);
    }

  import->n_blocks++;
  return import;
}

CugBuffer *
cug_heap_import (CugHeap *self,
                 CugDevice *device,
                 guint64 name,
                 CUmemPoolPtrExportData *data,
                 guint64 size,
                 GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  Import *import = NULL;
  CugBuffer *buffer;

  if (size > 0)
    {
      import = map_import (self, name, data, error);
      if (import == NULL)
        return NULL;
    }

  self->current += size;
  self->peak = MAX (self->peak, self->current);
  buffer = wrap_block (self, device, import != NULL ? import->address : 0, size,
                       (SizeClass){ .bin = -1, .size = size });
  ((Block *) buffer->allocation)->import = import;
  return buffer;
}

CugHeap *
cug_heap_of (CugBuffer *buffer)
{
  CugAllocation *base = buffer->allocation->base;

  return base->lifetime.klass == &block_class.lifetime ? ((Block *) base)->heap : NULL;
}

void
cug_heap_get_figures (CugHeap *self, guint64 *current, guint64 *peak, guint64 *cached)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (current != NULL)
    *current = self->current;
  if (peak != NULL)
    *peak = self->peak;
  if (cached != NULL)
    *cached = self->cached;
}

void
cug_heap_reset_peak (CugHeap *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->peak = self->current;
}

gboolean
cug_device_has_pools (CugDevice *device, CugMemoryKind kind)
{
  static const CugFeature features[] = {
    [CUG_MEMORY_KIND_DEVICE] = CUG_FEATURE_DEVICE_POOLS,
    [CUG_MEMORY_KIND_PINNED] = CUG_FEATURE_PINNED_POOLS,
    [CUG_MEMORY_KIND_UNIFIED] = CUG_FEATURE_UNIFIED_POOLS,
  };

  return cug_device_has_feature (device, features[kind]);
}

static gpointer
new_scratch_heap (CugDevice *device, gconstpointer options, GError **error)
{
  return cug_heap_new (cug_pool_get (device, options), 0);
}

CugBuffer *
cug_device_allocate_scratch (CugDevice *device, CugMemoryKind kind, guint64 size, GError **error)
{
  static const char *const keys[] = {
    [CUG_MEMORY_KIND_DEVICE] = "cug-device-scratch",
    [CUG_MEMORY_KIND_PINNED] = "cug-pinned-scratch",
    [CUG_MEMORY_KIND_UNIFIED] = "cug-unified-scratch",
  };
  CugPoolOptions options = {
    .kind = kind,
    .pooled = cug_device_has_pools (device, kind),
    .release_threshold = -1,
  };
  GQuark key = g_quark_from_static_string (keys[kind]);
  CugHeap *heap = cug_device_get_shared (device, key, new_scratch_heap, &options, NULL);

  return cug_heap_allocate (heap, device, size, error);
}

CugBuffer *
cug_device_allocate_block (CugDevice *device, guint64 size, GError **error)
{
  CugPoolOptions options = { .kind = CUG_MEMORY_KIND_DEVICE, .release_threshold = 0 };
  GQuark key = g_quark_from_static_string ("cug-device-blocks");
  CugHeap *heap = cug_device_get_shared (device, key, new_scratch_heap, &options, NULL);

  return cug_heap_allocate (heap, device, size, error);
}
