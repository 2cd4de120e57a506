/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-executable-private.h"

struct _CugNode
{
  GObject parent_instance;

  CugTopology *topology;     /* held; NULL if the library did not make this object */
  CugVertex *vertex;         /* referenced */
  CugExecutable *executable; /* referenced; NULL in a definition */
  GMutex lock;               /* stands in for the executable's in a definition */

  /* Set in a stand-in that shows what the properties were before a change. */
  const CugOperation *former;
};
