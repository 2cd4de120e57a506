/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-object-private.h"
#include "memory/cug-memory-resource.h"

#define CUG_RESOURCE_CLOSED_MESSAGE "The memory resource was closed: make a new one"
#define CUG_OTHER_RESOURCE_MESSAGE                                                                 \
  "The buffer was not allocated by this resource: give it to the resource that allocated it, or "  \
  "close() it"

/* What a built-in resource has beyond the five public members. */
typedef struct
{
  CugSetupFunc set_up;
  void (*close) (CugMemoryResource *self);

  /* Its allocate() makes new root buffers that release themselves, so they need no wrapping. */
  gboolean direct;
} CugBuiltinResource;

/* For an instance's init function. */
void cug_memory_resource_set_builtin (CugMemoryResource *self, const CugBuiltinResource *builtin);

/* Sets the resource up if that has not happened yet, and fails if it is closed. */
gboolean cug_memory_resource_check_open (gpointer resource, GError **error);

/* The members of a resource that makes device memory directly. */
void cug_memory_resource_class_set_device_memory (CugMemoryResourceClass *klass);
