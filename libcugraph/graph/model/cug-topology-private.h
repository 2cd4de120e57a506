/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device-private.h"
#include "graph/model/cug-ports-private.h"
#include "graph/model/cug-vertex-private.h"
#include "memory/cug-allocation-private.h"

typedef struct _CugDriverGraph CugDriverGraph;

/* What a graph shares with the bodies and children in it. It keeps what keep_alive() was given, and
 * each copy of the graph holds it, so that those owners outlast earlier executables too. */
typedef struct
{
  CugLifetime lifetime;
  int n_vertices;     /* at any depth; atomic */
  int n_edges;        /* likewise */
  gboolean has_marks; /* it has marked memory, or has had some; atomic */
} CugFamily;

#define CUG_JOURNAL_LENGTH 32

/* The indices of the last vertices that changed. */
typedef struct
{
  guint64 count;
  guint indices[CUG_JOURNAL_LENGTH];
} CugJournal;

/* Vertices and their edges: what a graph really is. A CugGraph is a handle onto one. An executable
 * has a copy of its own, and keeps all that it derives from that copy in its plan. */
struct _CugTopology
{
  CugLifetime lifetime;
  CugDevice *device;
  CugFamily *family;   /* held */
  GPtrArray *vertices; /* in order of creation; NULL where one was removed */
  guint count;
  guint n_edges;
  guint n_backward_edges; /* those from a later vertex to an earlier one */
  guint last_mark;
  guint search_debt; /* see cug-cycles.c */

  /* It changes with the vertices and edges. Two topologies with one version have the same shape. */
  guint64 version;

  CugPorts *ports;     /* only a graph that is in no other has any */
  GSList *kept;        /* holds */
  CugJournal *journal; /* NULL until a vertex changes */
  GWeakRef graph;

  guint8 depth;
  guint8 in_body;
  guint8 closed;
  guint8 capturing;
  guint8 frozen; /* the driver has it as it is, so it cannot change */

  /* A tied topology runs only as its driver graph, which is completed once, as .tie records. */
  guint8 tied;
  CugDriverGraph *driver_graph; /* held */
  CugLifetime *tie;             /* held */
};

CugTopology *cug_topology_new (CugDevice *device);

/* An empty topology for a vertex of @parent to hold. */
CugTopology *cug_topology_new_nested (CugTopology *parent, gboolean is_body);

/* Three kinds of copy, which all share the operations. A clone is a graph of its own. An embedded
 * copy has no ports, and its vertices remember their origin. Those of a snapshot keep their identities. */
CugTopology *cug_topology_clone (const CugTopology *self);
CugTopology *
cug_topology_copy_into (const CugTopology *self, CugTopology *parent, gboolean is_body);
CugTopology *cug_topology_snapshot (const CugTopology *self);

/* Drops all that it and its bodies hold. */
void cug_topology_close (CugTopology *self);

/* Takes a body or child that is no longer part of its graph out of that graph's family. */
void cug_topology_orphan (CugTopology *self);

/* Takes over a reference on @operation, and checks nothing. */
CugVertex *cug_topology_append (CugTopology *self, CugOperation *operation);
void
cug_topology_connect (CugTopology *self, CugVertex *before, CugVertex *after, CUgraphEdgeData data);
void cug_topology_disconnect (CugTopology *self, CugVertex *before, CugVertex *after);
void cug_topology_remove (CugTopology *self, CugVertex *vertex);

/* Takes over a hold, which may be NULL. */
void cug_topology_keep (CugTopology *self, gpointer lifetime);

/* Returns holds on all that a copy of it must keep. */
GSList *cug_topology_copy_kept (const CugTopology *self);

/* Memory that the graph uses in a way that no node shows. */
typedef struct
{
  CugLifetime lifetime;
  guint64 address;
  guint64 size;
  const CugAllocation *allocation;
  gboolean is_used; /* other code has said that it uses it; otherwise it is only kept */
} CugMarkedMemory;

static inline CugOperand
cug_marked_memory_to_operand (const CugMarkedMemory *self)
{
  return (CugOperand){
    .lifetime = (CugLifetime *) self->allocation,
    .address = self->address,
    .size = self->size,
    .access = CUG_ACCESS_READ_WRITE,
  };
}

/* The caller has a hold on the memory. What is only kept is marked for the whole family. */
void cug_topology_mark_memory (
    CugTopology *self, CugAllocation *allocation, guint64 address, guint64 size, gboolean is_used);

/* Searches the marked memory at any depth, until @func returns TRUE. */
typedef gboolean (*CugMarkedMemoryFunc) (const CugMarkedMemory *marked, gpointer data);
gboolean cug_topology_find_marked (CugTopology *self, CugMarkedMemoryFunc func, gpointer data);

/* Notes that it is about to take over the marks of @other, at any depth. */
void cug_topology_expect_marks (CugTopology *self, const CugTopology *other);

/* A mark that no vertex has yet. */
static inline guint
cug_topology_new_mark (CugTopology *self)
{
  return ++self->last_mark;
}

/* Gives @vertices a new mark, and returns that. */
guint cug_topology_mark_all (CugTopology *self, const GPtrArray *vertices);

/* Must follow each change of a vertex. */
static inline void
cug_topology_touch (CugTopology *self, const CugVertex *vertex)
{
  if (G_UNLIKELY (self->journal == NULL))
    self->journal = g_new0 (CugJournal, 1);

  self->journal->indices[self->journal->count++ % CUG_JOURNAL_LENGTH] = vertex->index;
}

static inline guint64
cug_topology_count_changes (const CugTopology *self)
{
  return self->journal != NULL ? self->journal->count : 0;
}

/* The vertices, each after its dependencies. */
GPtrArray *cug_topology_sort (const CugTopology *self);

/* Calls @func for each vertex at any depth, until it returns FALSE. */
typedef gboolean (*CugVertexFunc) (CugTopology *topology, CugVertex *vertex, gpointer data);
gboolean cug_topology_walk (CugTopology *self, CugVertexFunc func, gpointer data);

/* The same for one vertex and all that is within it. */
gboolean
cug_vertex_walk (CugTopology *topology, CugVertex *self, CugVertexFunc func, gpointer data);

static inline CugVertex *
cug_topology_get (const CugTopology *self, guint index)
{
  return self->vertices->pdata[index];
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugTopology, cug_lifetime_unhold)
