/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-regions-private.h"

#include "core/cug-device-private.h"
#include "core/cug-stream-private.h"
#include "cug-macros-private.h"
#include "memory/cug-heap-private.h"
#include "memory/cug-staging-private.h"
#include "memory/cug-temporary-private.h"
#include "memory/cug-virtual-memory-resource-private.h"

/* A region is uploaded in slabs, and progress is reported after each. Between two slabs the bus is
 * idle, so each is as large as the last one's speed allows within the interval. */
#define REPORT_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)
#define SMALLEST_SLAB ((guint64) 128 << 20)
#define LARGEST_SLAB ((guint64) 2 << 30)

#define LARGEST_REGION (G_GUINT64_CONSTANT (1) << 48)

typedef struct
{
  const CugContainer *container;
  CugVerifier *verifier;
  CugDevice *device;
  CugStream *stream;
  const CugProgress *progress;
  guint64 n_uploaded;
  GError **error;
} RegionLoad;

static void
clear_region (gpointer data)
{
  g_clear_object (&((CugRegion *) data)->buffer);
}

/* The plain regions lie together in the file, and are loaded as one block. */
static gboolean
is_plain_region (const CugRegion *region)
{
  return region->kind == CUG_REGION_DEVICE && !region->is_congruent;
}

static gboolean
check_region (const CugRegion *region, guint64 data_size, GError **error)
{
  if (region->kind > CUG_REGION_TEMPORARY || region->size > LARGEST_REGION)
    return cug_fail_malformed (error, "a region of memory has an unknown kind, or is too large");
  if (region->is_congruent ? region->kind != CUG_REGION_DEVICE && region->kind != CUG_REGION_BLANK
                           : region->phase >= CUG_DATA_ALIGNMENT)
    return cug_fail_malformed (error, "a region of memory asks for an impossible address");
  if (!cug_region_kind_is_stored (region->kind))
    return TRUE;

  if (region->place > data_size || region->size > data_size - region->place ||
      (region->place - region->phase) % CUG_DATA_ALIGNMENT != 0)
    return cug_fail_malformed (error, "a region of memory is beyond the data, or misaligned in it");

  return TRUE;
}

static int
compare_region_places (gconstpointer a, gconstpointer b)
{
  const CugRegion *first = *(CugRegion *const *) a, *second = *(CugRegion *const *) b;

  return CUG_COMPARE (first->place, second->place);
}

/* With no overlap, a file's contents never need more memory than the file has bytes. */
static gboolean
check_regions_apart (GArray *regions, GError **error)
{
  g_autoptr (GPtrArray) stored = g_ptr_array_new ();

  for (guint i = 0; i < regions->len; i++)
    if (cug_region_kind_is_stored (g_array_index (regions, CugRegion, i).kind))
      g_ptr_array_add (stored, &g_array_index (regions, CugRegion, i));

  g_ptr_array_sort (stored, compare_region_places);
  for (guint i = 1; i < stored->len; i++)
    {
      const CugRegion *before = stored->pdata[i - 1], *after = stored->pdata[i];

      if (before->place + before->size >= after->place)
        return cug_fail_malformed (error, "two regions of memory have no gap between them");
    }

  return TRUE;
}

GArray *
cug_regions_read (const CugContainer *container, GError **error)
{
  g_autoptr (GVariant) memory =
      g_variant_get_child_value (container->manifest, CUG_MANIFEST_MEMORY);
  g_autoptr (GVariant) list = g_variant_get_child_value (memory, CUG_MEMORY_REGIONS);
  g_autoptr (GArray) regions = g_array_new (FALSE, FALSE, sizeof (CugRegion));
  CugRegion region = { 0 };
  GVariantIter iter;
  guint8 kind;

  g_array_set_clear_func (regions, clear_region);
  g_variant_iter_init (&iter, list);
  while (g_variant_iter_next (&iter, CUG_REGION_TYPE, &kind, &region.is_congruent, &region.size,
                              &region.place, &region.phase))
    {
      region.kind = kind;
      if (!check_region (&region, g_bytes_get_size (container->data), error))
        return NULL;
      g_array_append_val (regions, region);
    }

  if (!check_regions_apart (regions, error))
    return NULL;

  return g_steal_pointer (&regions);
}

static gboolean
check_device_has_room (const GArray *regions, CugDevice *device, GError **error)
{
  guint64 total = 0;

  for (guint i = 0; i < regions->len && total <= device->total_memory; i++)
    {
      const CugRegion *region = &g_array_index (regions, CugRegion, i);

      if (region->kind == CUG_REGION_DEVICE || region->kind == CUG_REGION_BLANK)
        total += region->size;
    }

  if (total > device->total_memory)
    return cug_fail (error, OUT_OF_MEMORY,
                     "Its graphs need more memory than the device's %" G_GUINT64_FORMAT " bytes",
                     (guint64) device->total_memory);

  return TRUE;
}

/* A region is an allocation of its own, so that handing out its address exposes no other. */
static CugBuffer *
cut_region (CugBuffer *block, guint64 offset, const CugRegion *region)
{
  static const CugAllocationClass region_class = CUG_ALLOCATION_CLASS ();
  const CugAllocation *whole = block->allocation;
  CugAllocation *self = cug_allocation_new (&region_class, sizeof *self, whole->lifetime.context,
                                            whole->kind, block->address + offset, region->size);

  self->pooled = whole->pooled;
  self->reach = whole->reach;
  self->traits = (region->kind == CUG_REGION_BLANK ? CUG_ALLOCATION_BLANK : 0) |
                 (region->is_congruent ? CUG_ALLOCATION_KEEPS_LOW_BITS : 0);
  cug_lifetime_keep (self, cug_lifetime_hold (block->allocation));
  return cug_buffer_new (block->device, self);
}

guint64
cug_regions_size_next_slab (guint64 size, GTimeSpan elapsed)
{
  guint64 n_smallest = size / SMALLEST_SLAB * REPORT_INTERVAL / MAX (elapsed, 1);

  return CLAMP (n_smallest * SMALLEST_SLAB, SMALLEST_SLAB, LARGEST_SLAB);
}

static gboolean
upload_slab (RegionLoad *self, CugBuffer *slab, const guint8 *data)
{
  if (slab->size < CUG_STAGING_THRESHOLD || !cug_memory_kind_is_staged (slab->allocation->kind))
    return cug_buffer_write_data (slab, data, slab->size, self->stream, self->error);

  return cug_staging_upload_with (self->device, slab->address, data, slab->size, cug_verifier_stage,
                                  self->verifier, self->error);
}

static gboolean
upload_stored_bytes (RegionLoad *self, CugBuffer *buffer, guint64 place)
{
  gsize total;
  const guint8 *data = g_bytes_get_data (self->container->data, &total);
  guint64 slab_size = SMALLEST_SLAB, offset = 0;

  /* The verifier needs the large slabs to start where a piece does. */
  if (buffer->size >= CUG_PIECE_SIZE + CUG_STAGING_THRESHOLD && place % CUG_PIECE_SIZE != 0)
    slab_size = CUG_PIECE_SIZE - place % CUG_PIECE_SIZE;

  while (offset < buffer->size)
    {
      guint64 size = MIN (slab_size, buffer->size - offset);
      g_autoptr (CugBuffer) slab = cug_buffer_slice (buffer, offset, size, self->error);
      gint64 start = g_get_monotonic_time ();

      if (slab == NULL || !upload_slab (self, slab, data + place + offset))
        return FALSE;

      slab_size = cug_regions_size_next_slab (size, g_get_monotonic_time () - start);
      offset += size;
      self->n_uploaded = MIN (self->n_uploaded + size, total);
      if (!cug_progress_report (self->progress, self->n_uploaded, total, self->error))
        return FALSE;
    }

  return TRUE;
}

static gboolean
load_plain_regions (RegionLoad *self, GArray *regions)
{
  g_autoptr (CugBuffer) block = NULL, used = NULL;
  guint64 start = G_MAXUINT64, end = 0;

  for (guint i = 0; i < regions->len; i++)
    {
      const CugRegion *region = &g_array_index (regions, CugRegion, i);

      if (is_plain_region (region))
        {
          start = MIN (start, region->place - region->phase);
          end = MAX (end, region->place + region->size);
        }
    }

  if (start > end)
    return TRUE;

  block = cug_device_allocate_block (self->device, end - start + 1, self->error);
  if (block == NULL)
    return FALSE;

  used = cug_buffer_slice (block, 0, end - start, self->error);
  if (used == NULL || !upload_stored_bytes (self, used, start))
    return FALSE;

  for (guint i = 0; i < regions->len; i++)
    {
      CugRegion *region = &g_array_index (regions, CugRegion, i);

      if (is_plain_region (region))
        region->buffer = cut_region (block, region->place - start, region);
    }

  return TRUE;
}

static CugBuffer *
allocate_pageable (CugDevice *device, guint64 size, GError **error)
{
  g_autofree gpointer memory = g_try_malloc (size);
  CugAllocation *allocation;

  if (memory == NULL)
    return cug_fail_null (error, OUT_OF_MEMORY,
                          "The host has no room for %" G_GUINT64_FORMAT " bytes", size);

  allocation =
      cug_allocation_new_detached (device->context, cug_pointer_to_address (memory), size, error);
  if (allocation == NULL)
    return NULL;

  cug_lifetime_keep (allocation, cug_keepsake_new (g_steal_pointer (&memory), g_free));
  return cug_buffer_new (device, allocation);
}

static CugBuffer *
allocate_block_for (CugDevice *device, const CugRegion *region, GError **error)
{
  guint64 size = region->size + CUG_DATA_ALIGNMENT;

  if (region->is_congruent)
    return cug_device_allocate_congruent (device, region->phase, region->size + 1, error);

  switch (region->kind)
    {
    case CUG_REGION_PINNED:
      return cug_device_allocate_scratch (device, CUG_MEMORY_KIND_PINNED, size, error);
    case CUG_REGION_UNIFIED:
      if (!cug_device_require (device, CUG_FEATURE_UNIFIED_MEMORY, error))
        return NULL;
      return cug_device_allocate_scratch (device, CUG_MEMORY_KIND_UNIFIED, size, error);
    case CUG_REGION_PAGEABLE:
      return allocate_pageable (device, size, error);
    default:
      return cug_device_allocate_block (device, size, error);
    }
}

static gboolean
load_other_region (RegionLoad *self, CugRegion *region)
{
  g_autoptr (CugBuffer) block = NULL;

  if (region->kind == CUG_REGION_TEMPORARY)
    {
      region->buffer = cug_buffer_new_temporary (self->device, region->size, self->error);
      return region->buffer != NULL;
    }

  block = allocate_block_for (self->device, region, self->error);
  if (block == NULL)
    return FALSE;

  region->buffer =
      cut_region (block, (region->phase - block->address) % CUG_DATA_ALIGNMENT, region);
  if (region->kind == CUG_REGION_BLANK)
    return cug_buffer_fill (region->buffer, 0, 1, self->stream, self->error);

  return upload_stored_bytes (self, region->buffer, region->place);
}

gboolean
cug_regions_load (GArray *regions,
                  const CugContainer *container,
                  CugVerifier *verifier,
                  CugStream *stream,
                  const CugProgress *progress,
                  GError **error)
{
  RegionLoad load = {
    .container = container,
    .verifier = verifier,
    .device = stream->device,
    .stream = stream,
    .progress = progress,
    .error = error,
  };

  if (!check_device_has_room (regions, stream->device, error) ||
      !load_plain_regions (&load, regions))
    return FALSE;

  for (guint i = 0; i < regions->len; i++)
    {
      CugRegion *region = &g_array_index (regions, CugRegion, i);

      if (!is_plain_region (region) && region->kind != CUG_REGION_VARIABLE &&
          !load_other_region (&load, region))
        return FALSE;
    }

  return cug_stream_synchronize (stream, error);
}
