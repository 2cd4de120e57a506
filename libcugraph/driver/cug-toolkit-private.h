/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gmodule.h>

/* A library of the CUDA toolkit that is opened at run time. */
typedef struct
{
  const char *title;        /* for people: `cuBLAS` */
  const char *stem;         /* `libcublas` */
  const char *variable;     /* of the environment; a file that it names is the only candidate */
  const char *extra_folder; /* where else a toolkit may have it, with a final slash; may be NULL */

  /* Whether a second copy can be loaded beside one that other code has brought. If so, CUDA_HOME
   * comes first, since a bare soname would give that other copy. */
  gboolean is_self_contained;

  int own_major; /* of its soname, if it is released apart from the toolkit; otherwise 0 */

  /* Its folder among NVIDIA's Python packages, where it is not in `cu13`: `cublas`. May be NULL. */
  const char *package;
} CugToolkitLibrary;

/* The NVIDIA driver's major version of CUDA, or 0 if there is no driver. */
int cug_toolkit_get_driver_major (void);

/* The files to try, best first: bare sonames for the dynamic linker to find, and absolute paths under
 * CUDA_HOME, CUG_NVIDIA_PACKAGES and /usr/local. None is newer than @driver_major, unless that
 * is 0. */
GStrv cug_toolkit_list_candidates (const CugToolkitLibrary *library, int driver_major);

/* Opens the first candidate that loads, for good. Fails with NOT_SUPPORTED. */
GModule *cug_toolkit_open (const CugToolkitLibrary *library, GError **error);

/* Opens the copy that the process has, for good. NULL if there is none, or if the library's variable
 * names a file. */
GModule *cug_toolkit_open_loaded (const CugToolkitLibrary *library);

/* Stores the address of @name in @function. Fails with NOT_SUPPORTED. */
gboolean cug_toolkit_resolve (const CugToolkitLibrary *library,
                              GModule *module,
                              const char *name,
                              gpointer *function,
                              GError **error);

/* The file that @function was loaded from. */
const char *cug_toolkit_get_path (gconstpointer function);
