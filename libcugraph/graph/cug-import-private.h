/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/cug-topology-private.h"

/* Reads the nodes that foreign code put in a driver graph, as typed vertices. The context is current.
 * A node that cannot be read becomes a foreign vertex, and pins the topology to its source. */
typedef struct
{
  CugTopology *topology;
  CugSource *source;     /* the captured graph, which the nodes' attributes stay in */
  GHashTable *vertices;  /* anchor → vertex */
  GHashTable *functions; /* CUfunction → CugKernel */
  guint n_imported;
} CugImporter;

typedef struct
{
  CugOperation operation;
  const char *description;
} CugForeignOperation;

void cug_importer_init (CugImporter *self, CugTopology *topology, CugSource *source);
void cug_importer_clear (CugImporter *self);

/* Finds a node's vertex, after reading it and its ancestors if they are new. */
CugVertex *cug_importer_resolve (CugImporter *self, CUgraphNode node, GError **error);
gboolean cug_importer_read_all (CugImporter *self, CUgraph graph, GError **error);

/* Returns NULL if the node's parameters are more than an operation can hold. */
CugOperation *
cug_importer_read_operation (CugImporter *self, CUgraphNode node, CUgraphNodeType type);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugImporter, cug_importer_clear)
