/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-operation-private.h"

typedef struct _CugTopology CugTopology;
typedef struct _CugVertex CugVertex;

typedef struct
{
  CugVertex *vertex;
  CUgraphEdgeData data; /* only among a vertex's dependencies */
  guint mirror;         /* its index at the other end */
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

/* One node of a topology. A CugNode is a handle onto it. */
struct _CugVertex
{
  /* An update compares these members of every vertex, so they lie together. */
  CugOperation *operation; /* NULL once the graph is closed */
  char *name;              /* a GRefString, or NULL */
  char *label;             /* the same: the labels that were open, joined by slashes */
  guint n_bodies;
  gint16 priority; /* of the stream that it was captured from */
  guint8 enabled;
  guint8 removed;

  CugTopology **bodies; /* held; the topology that has the vertex releases them */
  CugIdentity identity;
  CugEdges dependencies;
  CugEdges dependents;
  guint64 level; /* see cug-cycles-private.h */
  guint index;
  guint mark; /* for walks, which only an edit may make */
  int references;

  /* Its node in the topology's driver graph. Unless .anchor_is_real, that is an empty one which only
   * keeps the order. */
  guint8 anchor_is_real;
  guint8 edited;
  guint8 is_imported; /* the capture that made this very vertex read it from other code's node */
  CUgraphNode anchor;

  gboolean has_had_node; /* atomic */
  GWeakRef node;
  GSList *borrowers; /* of CugHome */
};

/* Takes over a reference on @operation. */
CugVertex *cug_vertex_new (CugOperation *operation);
CugVertex *cug_vertex_ref (CugVertex *self);
void cug_vertex_unref (CugVertex *self);

/* Drops the operation and the edges, without telling their other ends. */
void cug_vertex_clear (CugVertex *self);

void cug_vertex_connect (CugVertex *before, CugVertex *after, CUgraphEdgeData data);
void cug_vertex_disconnect (CugVertex *before, CugVertex *after);
gboolean cug_vertex_depends_on (const CugVertex *self, const CugVertex *other);

/* Whether an edge means less than "after it has ended", as a programmatic one does. */
static inline gboolean
cug_edge_data_is_special (CUgraphEdgeData data)
{
  return data.type != CU_GRAPH_DEPENDENCY_TYPE_DEFAULT || data.from_port != 0 || data.to_port != 0;
}

/* A getter lends the vertex's name or label, or an object of its operation, with no reference. If another
 * thread then changes the vertex, the borrower's thread is the one that lets go of them, in its next
 * call. So cug_vertex_end_loans() comes before each change of either. The caller's lock keeps the two
 * functions apart. */
void cug_vertex_lend (CugVertex *self);
void cug_vertex_end_loans (CugVertex *self);

/* As in `memcpy node 3 “upload” in “layer1/attention”`. */
char *cug_vertex_describe (const CugVertex *self);

/* Puts the description before the message, and returns FALSE. */
gboolean cug_vertex_blame (const CugVertex *self, GError **error);

/* Is cug_fail() for an error that names the vertex. */
#define cug_vertex_fail(self, error, code, ...)                                                    \
  (cug_set_error (error, CUG_CUDA_ERROR_##code, __VA_ARGS__), cug_vertex_blame (self, error))

static inline char *
cug_name_acquire (char *name)
{
  return name != NULL ? g_ref_string_acquire (name) : NULL;
}

/* Any text as a name or a label. NULL gives NULL. */
char *cug_name_new (const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugVertex, cug_vertex_unref)
