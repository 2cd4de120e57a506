/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-topology-private.h"

/* What a CugLedger is, apart from its GObject: another library's operators and blocks of memory, beside
 * the vertices that were captured from it. Time is counted in vertices.
 *
 * Settling the accounts has three parts, each in a file: the survey finds what each vertex uses, the
 * lanes spread scratch memory, and the relocation declares and moves it all. */

/* Why a block cannot move. */
typedef enum
{
  CUG_TETHER_NONE,
  CUG_TETHER_UNDECLARED, /* this alone still lets a port move it */
  CUG_TETHER_OPAQUE,
  CUG_TETHER_INDIRECT,
  CUG_TETHER_DOUBTFUL,
  CUG_TETHER_UNWRITTEN,
} CugTether;

#define CUG_N_TETHERS (CUG_TETHER_UNWRITTEN + 1)

/* One of the other library's blocks. Lots that share bytes at one time are united, and move together. */
typedef struct _CugLot CugLot;

struct _CugLot
{
  guint64 start;
  guint64 end;
  int born; /* -1 if it was there before the capture */
  int died; /* -1 if it outlasts the capture */
  guint id;
  CugBlockFlags flags;
  gboolean is_named; /* by some operator, so that it is an array */
  gboolean is_found; /* by the survey: it is not the other library's */

  CugLot *leader;    /* of those that it is united with; see cug_lot_get_leader() */
  CugBuffer *outlet; /* what stands for a port's block afterwards */

  /* A leader has these for all. */
  guint64 lowest;
  guint64 highest;
  CugTether tether;
  CugAllocationTraits traits; /* BLANK here says that it is scratch memory */
  gboolean is_used;
  gboolean is_written;
  gboolean is_held;  /* by one of our own nodes */
  gboolean outlasts; /* it or one of the others is there before or after the capture */
  CugLot *port;      /* the one that is for a port */
  CugBuffer *place;  /* the memory that the nodes get for it */
  CugBlockFate fate;
};

typedef struct
{
  guint first; /* its vertices */
  guint end;
  CugOperatorFlags flags;
  guint first_mention;
  guint n_mentions;
  gboolean needs_own_scratch; /* not a copy */
} CugOperatorRecord;

/* An address that an operator was given. */
typedef struct
{
  guint64 address;
  CugAccess access;
} CugMention;

/* How a vertex reaches a lot. */
typedef enum
{
  CUG_ROUTE_WORD,    /* one of its words points into it */
  CUG_ROUTE_OPERAND, /* the operand with the use's index lies in it */
  CUG_ROUTE_IMPLIED, /* an earlier vertex of its operator may have stored the address */
} CugRoute;

typedef struct
{
  CugLot *lot;
  CugRoute route;
  CugAccess access;
  guint operand;
  gboolean is_scratch;
  guint lane; /* which copy of scratch memory it gets; 0 is the lot itself */
} CugLotUse;

typedef struct
{
  guint first_use;
  guint n_uses;
  gboolean is_declared; /* those are all that it uses */
} CugVertexAccount;

typedef struct
{
  CugTopology *topology; /* held */
  guint first;           /* the vertices that it is about */
  guint end;

  GPtrArray *lots;
  GArray *operators;
  GArray *mentions;

  /* What the survey finds. */
  GArray *uses;
  CugVertexAccount *vertices;
  guint n_lanes;
} CugAccounts;

CugAccounts *cug_accounts_new (CugTopology *topology);
void cug_accounts_free (CugAccounts *self);

CugLot *cug_accounts_add_lot (
    CugAccounts *self, guint64 address, guint64 size, int born, int died, CugBlockFlags flags);

/* A few lines on what became of the lots. */
char *cug_accounts_explain (const CugAccounts *self);

CugLot *cug_lot_get_leader (CugLot *self);
void cug_lot_unite (CugLot *self, CugLot *other);
void cug_lot_tether (CugLot *self, CugTether tether);

static inline CugVertexAccount *
cug_accounts_get_vertex (const CugAccounts *self, guint index)
{
  return &self->vertices[index - self->first];
}

#define CUG_FOR_EACH_LOT_USE(use, accounts, vertex)                                                \
  for (CugLotUse *use = (CugLotUse *) (accounts)->uses->data + (vertex)->first_use,                \
                 *use##_end = use + (vertex)->n_uses;                                              \
       use < use##_end; use++)
