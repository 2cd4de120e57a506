/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "fixture.h"

/* Small programs that check their own results. They repeat a call that fails from an injected
 * fault, which must then work, and expect NOT_SUPPORTED where the device lacks a feature. */
typedef struct
{
  const char *name;
  void (*play) (void);
} Scene;

/* Ends with a NULL name. */
extern const Scene scenes[];

/* How many failures have come to the surface. */
extern guint n_reported_faults;
