/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-executable-private.h"

/* Setting the ports of an executable. Values are first staged, and then given to the nodes together. If
 * that needs a rebuild, or the memory overlaps, they stay pending until the next launch. */

/* One operand that a port stands for. */
typedef struct
{
  CugTopology *topology;
  CugVertex *vertex;
  guint operand;
} CugPortUser;

/* An array of CugPortUser, which is valid until a node is changed in another way. */
const GArray *cug_executable_get_port_users (CugExecutable *self, guint port);

/* One port with a new value. */
typedef struct
{
  guint port;
  const GValue *given;

  /*< private >*/
  CugPortValue former;
  gboolean was_pending;
} CugPortSetting;

/* Sets all of them or none. With @for_launch nothing stays pending, and the call fails instead. */
gboolean cug_executable_set_ports (CugExecutable *self,
                                   CugPortSetting *settings,
                                   gsize count,
                                   gboolean for_launch,
                                   GError **error);
