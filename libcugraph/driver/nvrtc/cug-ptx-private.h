/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* A name, a number, a sign, or a word that starts with a dot. */
typedef struct
{
  const char *text;
  gsize offset; /* in the PTX */
} CugPtxToken;

/* The tokens of `@p ld.global.f32 a, [b];` are `ld .global .f32 a , [ b ]`. */
typedef struct
{
  const CugPtxToken *tokens;
  guint n_tokens;
} CugPtxStatement;

typedef struct
{
  const char *name;
  gboolean is_kernel;
  gboolean is_external;
  GArray *instructions; /* of CugPtxStatement; NULL if the function is only declared */
  gsize body_offset;    /* just past the opening brace */
} CugPtxFunction;

/* A variable in global or constant memory. */
typedef struct
{
  const char *name;
  gboolean is_external;
  CugPtxStatement declaration;
} CugPtxVariable;

/* The functions and variables of PTX that a compiler has made. */
typedef struct
{
  GStringChunk *strings;
  GArray *tokens;
  CugPtxToken target;   /* such as `sm_90`; its text is NULL if there is none */
  GPtrArray *functions; /* of CugPtxFunction */
  GHashTable *functions_by_name;
  GArray *variables; /* of CugPtxVariable */
} CugPtx;

CugPtx *cug_ptx_new (const char *text);
void cug_ptx_free (CugPtx *self);

gboolean cug_ptx_statement_has (const CugPtxStatement *self, const char *token);

/* The first name outside parentheses after the first token: what a declaration declares, what a
 * call calls, and where most instructions put their result. It is empty if there is none. */
const char *cug_ptx_statement_get_subject (const CugPtxStatement *self);

/* The function called @name, and all that it may call. Code that is not here, as behind a pointer,
 * is listed as a function with no instructions. */
GPtrArray *cug_ptx_list_reachable (const CugPtx *self, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugPtx, cug_ptx_free)
