/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-progress-private.h"
#include "cug-error-private.h"

/* The outside of a .cug file: a header, the manifest, the data, and a checksum for each piece of the
 * data. docs/file-format.md describes it. */

#define CUG_FORMAT_VERSION 1

#define CUG_DATA_ALIGNMENT 256
#define CUG_PIECE_SIZE ((gsize) 4 << 20)
#define CUG_LARGEST_MANIFEST (1 << 30)

/* Refuses a manifest whose checksum is right, but which no writer of ours made. */
#define cug_fail_malformed(error, format, ...)                                                     \
  cug_fail (error, INVALID_ARGUMENT, "The file is malformed: " format, ##__VA_ARGS__)

/* The same for functions that return a pointer. */
#define cug_fail_malformed_null(error, ...) ((void) cug_fail_malformed (error, __VA_ARGS__), NULL)

/* The data of a file that is yet to be written. */
typedef struct _CugPayload CugPayload;

/* Copies @size bytes at @address to @destination. */
typedef gboolean (*CugFetchFunc) (
    gpointer data, guint64 address, gpointer destination, gsize size, GError **error);

CugPayload *cug_payload_new (void);
void cug_payload_free (CugPayload *self);

/* Each returns where the bytes will be in the data: @phase beyond a multiple of the alignment. */
guint64 cug_payload_add_bytes (CugPayload *self, GBytes *bytes);
guint64 cug_payload_add_range (CugPayload *self,
                               CugFetchFunc fetch,
                               gpointer fetch_data,
                               guint64 address,
                               guint64 size,
                               guint phase);

guint64 cug_container_measure (GVariant *manifest, const CugPayload *payload);
gboolean cug_container_write (GVariant *manifest,
                              const CugPayload *payload,
                              GOutputStream *output,
                              const CugProgress *progress,
                              GError **error);

/* A file whose header and manifest are whole. */
typedef struct
{
  guint version;
  GVariant *manifest; /* in normal form */
  GBytes *data;
  GBytes *checksums;
  guint64 size;
} CugContainer;

CugContainer *cug_container_open (GBytes *bytes, const GVariantType *manifest_type, GError **error);
void cug_container_free (CugContainer *self);

/* Fails as malformed unless the data has these bytes. The slice keeps the whole file mapped. */
GBytes *
cug_container_slice (const CugContainer *self, guint64 offset, guint64 size, GError **error);

/* Whether the piece of the data with that @index matches its checksum. @copy, unless it is NULL, gets
 * the piece, which is read from memory only once. */
gboolean cug_container_verify_piece (const CugContainer *self, gsize index, guint8 *copy);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugPayload, cug_payload_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugContainer, cug_container_free)
