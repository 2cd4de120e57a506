/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-context-private.h"
#include "core/cug-device.h"

typedef struct
{
  guint max_threads_per_block;
  guint max_block[3];
  guint max_grid[3];
  guint max_shared_memory;
  guint multiprocessors;
  guint warp_size;
} CugLimits;

struct _CugDevice
{
  GObject parent_instance;

  CugContext *context; /* NULL if the library did not make this object */
  char name[256];
  guint features;
  guint compute_capability;
  guint64 total_memory;
  CugLimits limits;
};

CugDevice *
cug_device_new (const CugBackend *backend, CUcontext handle, gboolean wrapped, GError **error);

/* For a `device` property: fills it with the default if it was not set, and gets its context. */
CugContext *cug_device_resolve (CugDevice **device, GError **error);

/* Fails with NOT_SUPPORTED. */
gboolean cug_device_require (CugDevice *self, CugFeature feature, GError **error);

/* What the device keeps for a higher folder under @key: a lifetime that is made on first use, held
 * while the device lives, and not transferred. */
typedef gpointer (*CugSharedFunc) (CugDevice *device, gconstpointer data, GError **error);
gpointer cug_device_get_shared (
    CugDevice *self, GQuark key, CugSharedFunc make, gconstpointer data, GError **error);
