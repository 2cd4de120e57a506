/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "arena.h"

G_DEFINE_FINAL_TYPE (TestArena, test_arena, CUG_TYPE_MEMORY_RESOURCE)

static CugBuffer *
allocate (CugMemoryResource *resource, guint64 size, CugStream *stream, GError **error)
{
  TestArena *self = TEST_ARENA (resource);
  guint64 rounded = self->flaw == TEST_FLAW_SHORT ? size - 1 : (size + 255) / 256 * 256;
  CugBuffer *block;

  if (rounded > cug_buffer_get_size (self->memory) - self->used)
    g_set_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_OUT_OF_MEMORY, "The arena is full");
  else if (self->flaw == TEST_FLAW_FAILS)
    g_set_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NOT_SUPPORTED, "Not today");
  if (*error != NULL || self->flaw == TEST_FLAW_SILENT)
    return NULL;

  block = cug_buffer_slice (self->memory, self->used, rounded, error);
  self->used += rounded;
  g_ptr_array_add (self->lent, block);
  if (self->flaw == TEST_FLAW_CLOSED)
    cug_buffer_close (block);
  return block;
}

static gboolean
deallocate (CugMemoryResource *resource, CugBuffer *block, CugStream *stream, GError **error)
{
  TestArena *self = TEST_ARENA (resource);

  g_assert_true (g_ptr_array_remove (self->lent, block));
  self->n_returned++;
  self->returned_on = g_thread_self ();
  return TRUE;
}

static int
get_device_id (CugMemoryResource *resource)
{
  return -1;
}

static gboolean
is_accessible (CugMemoryResource *resource)
{
  return TRUE;
}

static void
test_arena_finalize (GObject *object)
{
  g_object_unref (TEST_ARENA (object)->memory);
  g_ptr_array_unref (TEST_ARENA (object)->lent);

  G_OBJECT_CLASS (test_arena_parent_class)->finalize (object);
}

static void
test_arena_class_init (TestArenaClass *klass)
{
  CugMemoryResourceClass *resource_class = CUG_MEMORY_RESOURCE_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = test_arena_finalize;
  resource_class->allocate = allocate;
  resource_class->deallocate = deallocate;
  resource_class->get_device_id = get_device_id;
  resource_class->is_device_accessible = is_accessible;
  resource_class->is_host_accessible = is_accessible;
}

static void
test_arena_init (TestArena *self)
{
  self->memory = test_allocate_pinned (MIB);
  self->lent = g_ptr_array_new ();
}
