/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

/**
 * CugWaitFunc:
 * @user_data: (closure): the data that came with the function
 *
 * A function that decides whether a wait for a device goes on.
 *
 * Returns: %TRUE to go on waiting, or %FALSE to end the wait
 *
 * Since: 1.1
 */
typedef gboolean (*CugWaitFunc) (gpointer user_data);

CUG_AVAILABLE_IN_1_1
guint cug_add_wait_check (CugWaitFunc func, gpointer user_data, GDestroyNotify destroy);
CUG_AVAILABLE_IN_1_1
gboolean cug_remove_wait_check (guint id);

G_END_DECLS
