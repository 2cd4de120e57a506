/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-allocation-private.h"

/* The allocations whose address foreign code may know. What that code captures is matched against
 * them, so that the graph can keep them alive. The book itself holds nothing. */

typedef struct
{
  guint64 start;
  guint64 end;
} CugExtent;

/* Lists @allocation, and notes that it has been handed out. */
void cug_address_book_add (CugAllocation *allocation);

/* Only lists it. This is for memory whose address no one but a device may have learnt. */
void cug_address_book_list_only (CugAllocation *allocation);
void cug_address_book_remove (CugAllocation *allocation);

/* Changes the size of an allocation, whether it is listed or not. */
void cug_address_book_resize (CugAllocation *allocation, guint64 size);

/* Rules out most words that are no address, with no lock. */
gboolean cug_address_book_may_have (guint64 address);

/* Adds a hold on each allocation that contains @address to @found, the smallest first. */
void cug_address_book_find (const CugBackend *backend, guint64 address, GPtrArray *found);

/* As cug_address_book_find(), but it leaves out wrappers, at no cost however many there are. */
void cug_address_book_find_own (const CugBackend *backend, guint64 address, GPtrArray *found);

/* Whether any listed allocation has a byte of @extent, which must not be empty. */
gboolean cug_address_book_overlaps (const CugBackend *backend, CugExtent extent);

/* Returns a hold on each listed allocation, in order of address. */
GPtrArray *cug_address_book_list (const CugBackend *backend);

/* How often an allocation has been listed, or has grown. */
guint64 cug_address_book_get_edition (void);

/* Appends the extents of the allocations that were listed or grew since @edition, and makes that the
 * current one. FALSE, with nothing appended, if the book does not remember so many. */
gboolean cug_address_book_read_log (guint64 *edition, GArray *extents);

/* A buffer may be dropped between the foreign call that captured it and our reading of that node. So
 * until its watch ends, a capture holds each listed allocation whose buffer goes. */
typedef struct _CugAddressWatch CugAddressWatch;

CugAddressWatch *cug_address_watch_begin (void);
void cug_address_watch_end (CugAddressWatch *self);
void cug_address_watch_offer (CugAllocation *allocation);

/* Whether a listed allocation starts there, so that the address is not just the end of another. */
gboolean cug_address_starts_memory (CugContext *context, guint64 address);
