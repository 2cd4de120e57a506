/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cuda.h>
#include <glib.h>

/* The binaries of the modules that other code has loaded since cug_keep_foreign_code(). CUPTI
 * reports a GPU's, and the CPU device its own. Any thread may call these, also from within the
 * driver: none calls it. */

void cug_kept_code_start (void);
gboolean cug_kept_code_is_started (void);

/* Between these two, what this thread loads is the library's own, and is not kept. */
void cug_kept_code_pause (void);
void cug_kept_code_resume (void);

/* Notes a module that @context knows as @id, if it has numbers for them. Equal binaries share one
 * copy. Returns a number for cug_kept_code_tie(), which is 0 if nothing was kept. */
guint64 cug_kept_code_add (CUcontext context, guint32 id, gconstpointer image, gsize size);
void cug_kept_code_remove (CUcontext context, guint32 id);

/* Makes the binary with that @number the one of @module, in the place of any that @module had. */
void cug_kept_code_tie (guint64 number, CUmodule module);
void cug_kept_code_forget_module (CUmodule module);

/* Notes that the binary was loaded for @kernel, which is a CUkernel or a CUfunction. */
void cug_kept_code_tie_to_kernel (guint64 number, gpointer kernel);

/* The binary that is tied to @module, or NULL. */
GBytes *cug_kept_code_dup_tied (CUmodule module);

typedef struct
{
  GBytes *image;
  gpointer kernel; /* or NULL */
} CugUntiedCode;

/* The binaries of @context that are tied to no module. */
GArray *cug_kept_code_list_untied (CUcontext context);
