/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

/* How many bytes all parameters of a kernel may take, on a GPU and so on the CPU device. */
#define CUG_MAX_PARAMETER_BYTES 32764

/* How a fatbin starts. */
#define CUG_FATBIN_MAGIC "\x50\xed\x55\xba"

/* One parameter of a kernel. For a pointer, all but @kind and @size describe what it points to. */
struct _CugParameter
{
  CugParameterKind kind;
  CugParameterKind target_kind; /* of a pointer; UNKNOWN for void and for incomplete types */
  CugDataType data_type;        /* of a scalar, or of a vector's lanes */
  guint size;
  guint alignment; /* 1 where unknown */
  gboolean is_const;
};

/* What the compiler has shown of a kernel and of all that it calls. Zero is the safe answer. */
typedef enum
{
  CUG_KERNEL_TRAITS_NONE = 0,
  CUG_KERNEL_TRAIT_NO_TEXTURES = 1 << 0,       /* nor surfaces */
  CUG_KERNEL_TRAIT_NO_HIDDEN_EFFECTS = 1 << 1, /* such as the device's heap; variables aside */
  CUG_KERNEL_TRAITS_ALL = CUG_KERNEL_TRAIT_NO_TEXTURES | CUG_KERNEL_TRAIT_NO_HIDDEN_EFFECTS,
} CugKernelTraits;

/* A kernel or a global variable of a binary. */
typedef struct
{
  char *name;         /* as the source spells it: `f`, `ns::f`, `f<float>` */
  char *symbol;       /* as the driver finds it */
  GArray *parameters; /* of CugParameter; NULL for a variable, or where the signature is unknown */
  CugKernelTraits traits;
} CugSymbol;

/* What a compiler makes: all that is needed to load and call a program without that compiler. */
typedef struct
{
  GBytes *image; /* for ModuleLoadDataEx, or for link() if it was compiled as relocatable */
  char *log;
  GPtrArray *kernels;           /* of CugSymbol; overloads share a name */
  GPtrArray *variables;         /* of CugSymbol */
  GPtrArray *includes;          /* absolute paths of the files that the source included */
  GPtrArray *include_texts;     /* of GBytes, as they were compiled; NULL if that is unknown */
  gboolean has_mutable_globals; /* whether a kernel or the host can change any of its data */
} CugBinary;

/* Takes @parameters. */
CugSymbol *cug_symbol_new (const char *name, const char *symbol, GArray *parameters);

/* Starts with no image, no log and empty arrays that own their elements. */
CugBinary *cug_binary_new (void);
CugBinary *cug_binary_ref (CugBinary *self);
void cug_binary_unref (CugBinary *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugBinary, cug_binary_unref)
