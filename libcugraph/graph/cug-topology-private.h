/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device-private.h"
#include "core/cug-operation-private.h"
#include "graph/cug-graph.h"

/* What a graph really is. CugGraph and CugNode are handles onto these records, and a driver graph is
 * derived from them. An executable has a copy of its own, so all of this serves both. */

typedef struct _CugBinding CugBinding;
typedef struct _CugExecutable CugExecutable;
typedef struct _CugPlacement CugPlacement;
typedef struct _CugTopology CugTopology;
typedef struct _CugVertex CugVertex;

typedef struct
{
  CugVertex *vertex;
  CUgraphEdgeData data;
  guint mirror; /* its index at the other end */
} CugEdge;

typedef struct
{
  CugEdge *items;
  guint length;
} CugEdges;

/* The names by which an executable finds a definition's vertex. */
typedef struct
{
  guint64 id;
  guint64 origin; /* the id of the vertex that was first copied into a body or child */
} CugIdentity;

struct _CugVertex
{
  CugOperation *operation; /* NULL once the graph is closed */
  char *name;              /* a GRefString, or NULL */
  guint n_bodies;
  guint8 enabled; /* An update compares all members up to here, so they lie together. */
  guint8 removed;
  CugTopology **bodies; /* held */
  CugIdentity identity;
  CugEdges dependencies;
  CugEdges dependents;
  guint index;
  guint mark; /* for walks, which only an edit may make */
  int references;

  /* Its node in the topology's source. Unless .anchor_is_real, that is an empty one which only
   * keeps the order. */
  guint8 anchor_is_real;
  guint8 edited;
  CUgraphNode anchor;

  GWeakRef node;

  /* In an executable. */
  CugIdentity latest; /* of the graph that it was last updated from */
  CugBinding *bindings;
};

/* A driver graph that we cannot do without: foreign code captured into it, or it has allocation
 * nodes, whose addresses are its own. */
typedef struct
{
  CugLifetime lifetime;
  CUgraph graph;
  gboolean owned;    /* FALSE until its capture has ended */
  gboolean spoiled;  /* deriving into it failed halfway */
  CugLifetime *user; /* the executable last made from it; referenced */
  int instantiated;
} CugSource;

/* The indices of the last vertices whose operation, name or enabled flag changed. */
#define CUG_JOURNAL_LENGTH 32

typedef struct
{
  guint64 count;
  guint indices[CUG_JOURNAL_LENGTH];
} CugJournal;

/* What an executable's topology knows of the definition that it was last made or updated from. */
typedef struct
{
  guint64 version;    /* the definition has the same shape while it has this version */
  gboolean journaled; /* they differ only where the two journals say, from these counts on */
  guint64 own_count;
  guint64 definition_count;
} CugMatch;

struct _CugTopology
{
  CugLifetime lifetime;
  CugDevice *device;
  GPtrArray *vertices; /* in order of creation; NULL where one was removed */
  guint count;
  guint n_backward_edges; /* those from a later vertex to an earlier one */
  guint last_mark;
  guint64 version; /* changes with its vertices and edges, and no two topologies share one */
  GPtrArray *kept; /* holds */
  CugJournal journal;
  GWeakRef graph;

  guint depth;
  gboolean in_body;
  gboolean closed;
  gboolean capturing;
  gboolean frozen; /* the driver has it as it is, so it cannot change */

  /* With .pinned, it can be derived only into its source, and only once: .plan is the result. */
  CugSource *source;
  gboolean pinned;
  CugTopology *plan;

  /* In an executable, whose lock guards it. */
  CugExecutable *executable; /* referenced */
  CugInstantiateFlags flags; /* those that deriving it heeds */
  CugTopology *parent;
  CugVertex *owner;
  CugMatch match;
  CugPlacement *placements;
  CugEdges *schedule; /* the edges that run, if those are not its own */
  GHashTable *conditions;
  gboolean never_instantiated; /* by us, so that no node can be disabled afterwards */
};

typedef enum
{
  CUG_COPY_CLONE,    /* a new graph */
  CUG_COPY_EMBEDDED, /* a body or child, whose vertices remember their origin */
  CUG_COPY_SNAPSHOT, /* for an executable, whose vertices have the same identities */
} CugCopyMode;

CugTopology *cug_topology_new (CugDevice *device);
CugTopology *
cug_topology_copy (const CugTopology *self, CugCopyMode mode, guint depth, gboolean in_body);

/* Drops all that it and its bodies hold. */
void cug_topology_close (CugTopology *self);

/* Takes a reference on @operation, and checks nothing. */
CugVertex *cug_topology_append (CugTopology *self, CugOperation *operation);
void cug_topology_connect (CugTopology *self,
                           CugVertex *before,
                           CugVertex *after,
                           const CUgraphEdgeData *data);
void cug_topology_disconnect (CugTopology *self, CugVertex *before, CugVertex *after);
void cug_topology_remove (CugTopology *self, CugVertex *vertex);

/* Takes over a hold. */
void cug_topology_keep (CugTopology *self, gpointer lifetime);

/* A mark that no vertex has yet. */
static inline guint
cug_topology_new_mark (CugTopology *self)
{
  return ++self->last_mark;
}

/* Gives @vertices a new mark, and returns that. */
guint cug_topology_mark_all (CugTopology *self, const GPtrArray *vertices);

/* Must follow each change of a vertex's operation, name or enabled flag. */
static inline void
cug_topology_touch (CugTopology *self, const CugVertex *vertex)
{
  self->journal.indices[self->journal.count++ % CUG_JOURNAL_LENGTH] = vertex->index;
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

static inline const CugEdges *
cug_topology_get_predecessors (const CugTopology *self, const CugVertex *vertex)
{
  return self->schedule != NULL ? &self->schedule[vertex->index] : &vertex->dependencies;
}

void cug_edges_append (CugEdges *self, CugEdge edge);
void cug_schedule_free (CugEdges *schedule, guint length);

CugVertex *cug_vertex_ref (CugVertex *self);
void cug_vertex_unref (CugVertex *self);
gboolean cug_vertex_depends_on (const CugVertex *self, const CugVertex *other);

static inline CugOperationKind
cug_vertex_get_kind (const CugVertex *self)
{
  return self->operation->klass->kind;
}

static inline gboolean
cug_kind_is_conditional (CugOperationKind kind)
{
  return kind == CUG_OPERATION_IF || kind == CUG_OPERATION_WHILE || kind == CUG_OPERATION_SWITCH;
}

/* As in `memcpy node 3 “upload”`. */
char *cug_vertex_get_label (const CugVertex *self);

/* Puts the label before the message, and returns FALSE. */
gboolean cug_vertex_blame (const CugVertex *self, GError **error);

char *cug_topology_to_dot (const CugTopology *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugTopology, cug_lifetime_unhold)
