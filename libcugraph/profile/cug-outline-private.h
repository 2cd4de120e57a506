/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-executable-private.h"

/* A plan with its times, flattened into rows. It copies all that a report needs, and so stays true when
 * the executable changes. Times are in nanoseconds, and are sums over all launches. */

#define CUG_NO_ROW G_MAXUINT

/* A row waits for an earlier one. */
typedef struct
{
  guint row;
  gboolean is_programmatic;
  gboolean is_critical;
} CugRowLink;

/* A step, or a join that only keeps the order. */
typedef struct
{
  char *work;    /* its kernel's short name, or as in "memcpy of 4.0 KiB"; NULL for a join */
  char *name;    /* or NULL */
  char *path;    /* its labels and the bodies around it, joined by slashes; or NULL */
  CugNode *node; /* or NULL */
  GArray *links;
  guint fork; /* for the join of a conditional's bodies: the row that they all follow */

  gboolean is_timed;   /* host functions and events are not */
  gboolean is_enabled; /* a disabled fill has a stand-in, which runs */
  gboolean is_in_loop;
  gboolean is_critical;
  guint64 count;
  guint64 time;
} CugRow;

/* One run of a row's work. */
typedef struct
{
  guint row;
  guint launch;
  guint64 start;
  guint64 end;
} CugRun;

typedef struct
{
  char *device_name;
  GArray *rows; /* each after those that it waits for; the last waits for all */
  GArray *runs; /* of the first launches, by their starts */

  guint n_launches;
  guint64 time; /* from each launch's first work to its last */
  guint64 idle_time;
  guint64 critical_time;
} CugOutline;

/* @executable is locked, or NULL for an outline with no work. @step_rows gets the row of each step of
 * its plan, by the step's id; that of a child or a conditional is the join at its end. */
CugOutline *cug_outline_new (CugExecutable *executable, guint *step_rows);
void cug_outline_free (CugOutline *self);

/* Marks the rows and links, once the rows have their times. */
void cug_outline_find_critical_path (CugOutline *self);

/* The rows that a profile has entries for, longest first. */
GPtrArray *cug_outline_rank_rows (const CugOutline *self);

/* One sentence on the launch, its critical path and its idle time. */
char *cug_outline_summarize (const CugOutline *self);

/* As in `“mix” in layer1/attention: softmax<float>`, on one line. */
char *cug_row_describe (const CugRow *self);

static inline CugRow *
cug_outline_get_row (const CugOutline *self, guint index)
{
  return &g_array_index (self->rows, CugRow, index);
}

static inline double
cug_to_microseconds (guint64 time)
{
  return (double) time / 1000;
}

/* The microseconds of @time in one launch. */
static inline double
cug_outline_average (const CugOutline *self, guint64 time)
{
  return cug_to_microseconds (time) / MAX (self->n_launches, 1);
}

static inline double
cug_outline_get_percentage (const CugOutline *self, guint64 time)
{
  return 100 * (double) time / (double) MAX (self->time, 1);
}

#define CUG_FOR_EACH_ROW_LINK(link, row)                                                           \
  for (CugRowLink *link = (CugRowLink *) (row)->links->data;                                       \
       link < (CugRowLink *) (row)->links->data + (row)->links->len; link++)

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugOutline, cug_outline_free)
