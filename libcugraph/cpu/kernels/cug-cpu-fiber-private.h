/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* A stack and the place where its code stopped. A fiber stays on the thread that made it. */
typedef struct _CugCpuFiber CugCpuFiber;

/* @function must never return. NULL if there is no memory for the stack. */
CugCpuFiber *cug_cpu_fiber_new (void (*function) (gpointer data), gpointer data);

/* Stands for the calling thread's own stack. */
CugCpuFiber *cug_cpu_fiber_new_for_thread (void);

/* Drops whatever is on the stack, which must not be the caller's. */
void cug_cpu_fiber_free (CugCpuFiber *self);

gboolean cug_cpu_fiber_has_address (const CugCpuFiber *self, guint64 address);

/* How many bytes of its stack lie above @frame. */
gsize cug_cpu_fiber_get_depth (const CugCpuFiber *self, gconstpointer frame);

/* Stops @self, which is running, and returns when another fiber switches back to it. */
void cug_cpu_fiber_switch (CugCpuFiber *self, CugCpuFiber *next);
