/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/fixture.h"

/* A user's resource: it hands out slices of one pinned buffer, and notes what comes back. */
#define TEST_TYPE_ARENA (test_arena_get_type ())
G_DECLARE_FINAL_TYPE (TestArena, test_arena, TEST, ARENA, CugMemoryResource)

typedef enum
{
  TEST_FLAW_NONE,
  TEST_FLAW_FAILS,
  TEST_FLAW_SILENT,
  TEST_FLAW_SHORT,
  TEST_FLAW_CLOSED
} TestFlaw;

struct _TestArena
{
  CugMemoryResource parent_instance;

  CugBuffer *memory;
  guint64 used;
  TestFlaw flaw; /* what allocate() does wrong */

  GPtrArray *lent;
  int n_returned;
  GThread *returned_on;
};
