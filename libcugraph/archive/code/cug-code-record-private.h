/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/code/cug-image-private.h"
#include "archive/code/cug-signature-record-private.h"
#include "archive/code/cug-source-record-private.h"

/* The layout of the code in a manifest. It never changes; docs/file-format-code.md describes it. */

/* A kernel's symbol, name, traits and signature. */
#define CUG_SYMBOL_TYPE "(ssum" CUG_SIGNATURE_TYPE ")"

/* The members of CugProgramRecord. */
#define CUG_PROGRAM_TYPE                                                                           \
  "(u" CUG_TARGET_TYPE "(tt)sa" CUG_SYMBOL_TYPE "a(ss)a(st)a" CUG_SOURCE_TYPE ")"

/* The members of CugKernelRecord. */
#define CUG_KERNEL_TYPE "(usu" CUG_SIGNATURE_TYPE "ii)"

#define CUG_CODE_TYPE "(a" CUG_PROGRAM_TYPE "a" CUG_KERNEL_TYPE ")"

enum
{
  CUG_CODE_PROGRAMS,
  CUG_CODE_KERNELS,
};

enum
{
  CUG_STORED_PROGRAM_FOREIGN = 1,
  CUG_STORED_PROGRAM_MUTABLE_DATA = 2,
  CUG_STORED_PROGRAM_ALL = 3,

  CUG_STORED_TRAIT_NO_TEXTURES = 1,
  CUG_STORED_TRAIT_NO_HIDDEN_EFFECTS = 2,
  CUG_STORED_TRAIT_ALL = 3,

  CUG_STORED_KERNEL_FOREIGN = 1,
  CUG_STORED_KERNEL_NON_PORTABLE_CLUSTERS = 2,
  CUG_STORED_KERNEL_ALL = 3,
};

/* A program's record and a kernel's borrow their strings from the code's record. */
typedef struct
{
  guint32 flags;
  CugTarget target;
  guint64 offset;
  guint64 size;
  const char *log;
  GVariant *kernels;
  GVariant *named_variables; /* the symbol and name of each that the compiler lists */
  GVariant *variables;       /* the symbol and size of each that is saved */
  GVariant *sources;
} CugProgramRecord;

typedef struct
{
  guint32 program;
  const char *symbol;
  guint32 flags;
  GVariant *signature;
  gint32 max_dynamic_shared_memory;
  gint32 carveout;
} CugKernelRecord;

/* @record is of CUG_CODE_TYPE, and @member is CUG_CODE_PROGRAMS or CUG_CODE_KERNELS. */
gsize cug_code_record_count (GVariant *record, guint member);

void cug_program_record_init (CugProgramRecord *self, GVariant *record, gsize index);
void cug_program_record_clear (CugProgramRecord *self);
gboolean cug_program_record_has_source (const CugProgramRecord *self);

void cug_kernel_record_init (CugKernelRecord *self, GVariant *record, gsize index);
void cug_kernel_record_clear (CugKernelRecord *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugProgramRecord, cug_program_record_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugKernelRecord, cug_kernel_record_clear)
