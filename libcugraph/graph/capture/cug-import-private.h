/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-topology-private.h"

/* Reads the nodes that foreign code put in a driver graph, as typed vertices. The context is current.
 * A node that cannot be read becomes a foreign vertex, and ties the topology to its driver graph. */
typedef struct
{
  CugTopology *topology;
  CugDriverGraph *driver_graph; /* the captured graph, which the nodes' attributes stay in */
  GHashTable *vertices;         /* anchor → vertex */
  GHashTable *functions;        /* CUfunction → CugKernel */
  GHashTable *kept;             /* the allocations that are kept for unreadable nodes */
  char *label;                  /* borrowed: what the next vertices get */
  guint n_imported;
} CugImporter;

typedef struct
{
  CugOperation operation;
  const char *description;
} CugForeignOperation;

extern const CugOperationClass cug_foreign_class;

void cug_importer_init (CugImporter *self, CugTopology *topology, CugDriverGraph *driver_graph);
void cug_importer_clear (CugImporter *self);

/* Finds a node's vertex, after reading it and its ancestors if they are new. */
CugVertex *cug_importer_resolve (CugImporter *self, CUgraphNode node, GError **error);
gboolean cug_importer_read_all (CugImporter *self, CUgraph graph, GError **error);

/* Comes once the driver graph has been read whole. */
void cug_importer_finish (CugImporter *self);

/* Reads a copy of a graph that other code made. */
CugTopology *cug_topology_new_from_handle (CugDevice *device, CUgraph handle, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugImporter, cug_importer_clear)
