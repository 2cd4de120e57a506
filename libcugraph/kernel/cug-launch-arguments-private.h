/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-number-private.h"

/* Converting between values and the types that a kernel's signature asks for. */

typedef struct _CugLaunch CugLaunch;

/* @kept gets references on objects that the launch borrows, and that the caller has none on. */
gboolean cug_launch_init_arguments (
    CugLaunch *self, const GValue *arguments, gsize n_arguments, GSList **kept, GError **error);

gboolean cug_launch_check_count (const CugLaunch *self, gsize n_arguments, GError **error);

/* Changes a copy that is not shared yet. */
gboolean
cug_launch_set_argument (CugLaunch *self, guint index, const GValue *value, GError **error);
/* Converts a plain number for a parameter that has one now. FALSE says nothing about why not. */
gboolean
cug_launch_convert_number (const CugLaunch *self, guint index, const GValue *value, guint64 *bits);

/* Converts the value of a number port. @bits change only on success. */
gboolean cug_launch_store_number (
    const CugLaunch *self, guint index, const CugNumber *number, guint64 *bits, GError **error);

gboolean
cug_launch_get_argument (const CugLaunch *self, guint index, GValue *value, GError **error);

/* Puts "Parameter 2 (const float *) of saxpy: " before the message. */
gboolean cug_launch_blame (const CugLaunch *self, guint index, GError **error);
