/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "kernel/cug-function-private.h"
#include "kernel/cug-kernel.h"

struct _CugKernel
{
  GObject parent_instance;

  CugDevice *device;
  CugProgram *program;   /* NULL if foreign code captured it */
  CugLifetime *module;   /* the program's, or the carrier's */
  CugFunction *function; /* NULL if the library did not make this object */
  int closed;
};

CugKernel *cug_kernel_new (CugDevice *device, CugProgram *program, CugFunction *function);
gboolean cug_kernel_check_open (CugKernel *self, GError **error);
