/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "foreign.h"

/* Stands between the library and the driver, and reads each graph that the driver instantiates. Its
 * kernels must take the arguments of `append`, and are known by their digits. */
typedef struct
{
  gboolean uses_priorities;
  struct
  {
    int priority;
    guint n_full_edges; /* that lead to it */
    guint n_programmatic_edges;
  } kernels[10];
} Sighting;

/* The last such graph. */
extern Sighting spied;

void spy_start (void);
void spy_stop (void);
