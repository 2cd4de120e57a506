/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/fixture.h"

/* The three ways that a fill or a copy reaches the device. Exactly one of .stream and .graph is
 * set. */
typedef enum
{
  ROUTE_STREAM,
  ROUTE_CAPTURE,
  ROUTE_NODES
} RouteKind;

typedef struct
{
  CugStream *stream;
  CugGraph *graph;
} Route;

Route route_begin (gconstpointer kind);
/* Runs what was sent, waits, and frees the route. */
void route_finish (Route *self);

gboolean route_fill (Route *self, CugBuffer *buffer, gint64 value, guint width, GError **error);
gboolean route_fill_pattern (Route *self, CugBuffer *buffer, GBytes *pattern, GError **error);
gboolean route_fill_view (Route *self, CugStridedView *view, const GValue *value, GError **error);
gboolean route_copy (Route *self, CugBuffer *to, CugBuffer *from, GError **error);
gboolean route_copy_view (Route *self, CugStridedView *to, CugStridedView *from, GError **error);

/* Adds @test once for each route, whose kind is its data. */
void add_for_each_route (const char *path, GTestDataFunc test);
