/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "test-backend.h"

/* A stream on the device under test, whose context is current. */
typedef struct
{
  const CugBackend *backend;
  const CugDriver *driver;
  CUcontext context;
  CUstream stream;
  GArray *allocations;
} Fixture;

typedef void (*FixtureTest) (Fixture *fixture, gconstpointer data);

void fixture_add_test (const char *path, gconstpointer data, FixtureTest test);

/* Device memory that lasts until the test ends. */
guint64 fixture_allocate (Fixture *self, gsize size);
guint64 fixture_upload (Fixture *self, gconstpointer data, gsize size);

/* Waits for the stream, and compares. */
void fixture_assert_memory (Fixture *self, guint64 address, gconstpointer expected, gsize size);

/* Instantiates @graph, runs it once, and destroys it. */
void fixture_run_graph (Fixture *self, CUgraph graph);
