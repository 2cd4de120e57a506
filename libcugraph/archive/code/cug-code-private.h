/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-container-private.h"
#include "kernel/cug-kernel-private.h"

/* The programs and kernels of a file. They are one member of its manifest, of the type "v". */

/* A variable that a kernel or the host can change. */
typedef struct
{
  guint program;
  char *name; /* by which cug_code_get_variable() finds it, on any device */
  guint64 address;
  guint64 size;
  GArray *linked_words; /* of guint64, ascending: where the loader puts an address into it */
} CugVariable;

typedef struct _CugCodeWriter CugCodeWriter;

CugCodeWriter *cug_code_writer_new (CugDevice *device, CugPayload *payload);
void cug_code_writer_free (CugCodeWriter *self);

/* Each function and each program is stored once. The caller keeps the kernel's module. */
gboolean
cug_code_writer_add_kernel (CugCodeWriter *self, CugKernel *kernel, guint *index, GError **error);

/* Those of all programs so far, as an array of CugVariable that the writer owns. */
const GArray *cug_code_writer_get_variables (CugCodeWriter *self);

/* Returns a floating reference. */
GVariant *cug_code_writer_end (CugCodeWriter *self);

/* Checks all of @record that can be checked without loading or compiling anything, and that @device
 * can run it. Without a device, only the first. */
gboolean
cug_code_check (GVariant *record, const CugContainer *container, CugDevice *device, GError **error);

/* For a checked record: an "aa{sv}" with an entry for each program. */
GVariant *cug_code_describe (GVariant *record);

typedef struct _CugCode CugCode;

/* Loads or compiles the programs of a checked record. Nothing of it refers to the container. */
CugCode *cug_code_load (GVariant *record,
                        const CugContainer *container,
                        CugDevice *device,
                        GCancellable *cancellable,
                        GError **error);
void cug_code_free (CugCode *self);

/* Both fail as malformed for a number that the file does not have. The first lends its result. */
CugKernel *cug_code_get_kernel (CugCode *self, guint index, GError **error);
CugBuffer *cug_code_get_variable (CugCode *self, guint program, const char *name, GError **error);

/* For a variable that was got: its linked words if its program was compiled here, and otherwise NULL.
 * They may be more than the file's, since a GPU knows a function by a plain number. */
const GArray *cug_code_get_linked_words (CugCode *self, guint program, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugCodeWriter, cug_code_writer_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugCode, cug_code_free)
