/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-port-record-private.h"

/* The ports of a graph, in order of creation. NULL is an empty table. */
typedef struct _CugPorts CugPorts;

CugPorts *cug_ports_copy (const CugPorts *self);

/* Closes the ports. */
void cug_ports_free (CugPorts *self);

/* Makes the table if there is none. Returns a port that the table owns. */
CugPortRecord *cug_ports_add (CugPorts **self,
                              CugContext *context,
                              const char *name,
                              CugPortDirection direction,
                              const GValue *value,
                              GError **error);

guint cug_ports_count (const CugPorts *self);
CugPortRecord *cug_ports_get (const CugPorts *self, guint index);

/* NULL if there is none. */
CugPortRecord *cug_ports_look_up (const CugPorts *self, const char *name);

/* Returns the port's index, or fails with the names that there are. */
gboolean cug_ports_find (const CugPorts *self, const char *name, guint *index, GError **error);

/* Whether one can take the place of the other: the same names, directions and kinds of value. */
gboolean cug_ports_check_alike (const CugPorts *self, const CugPorts *other, GError **error);

/* Gives each port the value of its like in @model. */
void cug_ports_assign (CugPorts *self, const CugPorts *model);

/* Exchanges each port's memory with that in an array of CugPortValue, where that has any. */
void cug_ports_exchange_values (CugPorts *self, GArray *values);
