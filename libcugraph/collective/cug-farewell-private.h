/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-context-private.h"

/* NCCL's call that destroys or aborts a handle. It waits for peers, and for the graphs that captured the
 * handle, so it runs on a thread of its own. */
typedef struct
{
  CugContext *context;
  CugNcclResult (*end) (CugNcclComm handle);
  CugNcclComm handle;

  /* These are NULL unless calls and graphs may still use the handle. */
  CugLifetime *membership;
  GMutex *call_lock; /* within the membership, as is the next */
  const int *n_awaited_captures;
} CugFarewell;

/* Copies @farewell, and returns at once. */
void cug_farewell_start (const CugFarewell *farewell);

/* For the exit, which crashes if it goes on around NCCL's clean-up. It gives up after some seconds. */
void cug_farewell_await_all (void);
