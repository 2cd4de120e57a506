/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>

/* Each example of the reference is the body of such a function, which returns its `error`. */
#define EXAMPLE_PARAMETERS                                                                         \
  CugDevice *device, CugStream *stream, CugMemoryResource *memory, CugKernel *saxpy,               \
      CugLaunchConfig *config, CugBuffer *x, CugBuffer *y, CugGraph *graph, CugGraphExec *run,     \
      GError *error

#define EXAMPLE(name) static GError *name (EXAMPLE_PARAMETERS)

typedef struct
{
  const char *name;
  GError *(*function) (EXAMPLE_PARAMETERS);
  gboolean needs_nccl;
} Example;

/* extract-examples.py writes them. The last has no name. */
extern const Example examples[];
