/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-ports-private.h"

/* Ties an operation to the ports: each operand that one stands for gets its id, and each number its
 * value. The words of an undeclared kernel that point into a port get an operand that owns them.
 * After an executable's setter, @before is what it replaces, and what is unchanged stays as it is.
 * Returns a reference on the result, which is @operation itself if there was nothing to do. */
CugOperation *cug_ports_bind (const CugPorts *self,
                              CugOperation *operation,
                              const CugOperation *before,
                              GError **error);

/* The same for a new body or child of an executable, in which the memory that the definition gave a
 * port stands for that port, wherever it is now. */
CugOperation *
cug_ports_bind_as_defined (const CugPorts *self, CugOperation *operation, GError **error);

/* Makes @moved what an operand of a port becomes with a new value. It owns what it has. */
gboolean cug_port_move_operand (const CugPortRecord *port,
                                const CugOperation *operation,
                                guint index,
                                const CugPortValue *value,
                                CugOperand *moved,
                                GError **error);
