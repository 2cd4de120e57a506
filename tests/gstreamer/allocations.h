/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* Counts the library's calls of the driver for memory, since a loaded file uses no resource that
 * a program can see. */
void allocations_watch (void);

int allocations_count_made (void);
int allocations_count_live (void);
