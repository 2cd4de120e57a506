/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-cupti-activity-private.h"

/* A library that plays CUPTI. A test steers it through its variable “mock_cupti”. */

/* That of the executable NULL. Any other is its own id. */
#define MOCK_EXEC_ID 7

typedef union
{
  CugCuptiRecord head;
  guint64 words[32];
} MockRecord;

typedef struct
{
  guint32 version;
  int refusal;       /* what enabling any kind of record answers */
  guint64 enabled;   /* a bit for each kind */
  gpointer receiver; /* of the buffers */
  size_t n_dropped;
  size_t body_buffer_size;

  /* The next flush delivers these. */
  MockRecord records[2048];
  guint n_records;
} MockCupti;
