/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gmodule.h>

/* A library of the CUDA toolkit that is opened at run time. */
typedef struct
{
  const char *title;    /* for people: `cuBLAS` */
  const char *stem;     /* `libcublas` */
  const char *variable; /* of the environment; a file that it names is the only candidate */
} CugToolkitLibrary;

/* The files to try, best first: bare sonames for the dynamic linker to find, then absolute paths
 * under CUDA_HOME and /usr/local/cuda. */
GStrv cug_toolkit_list_candidates (const CugToolkitLibrary *library);

/* Opens the first candidate that loads, for good. Fails with NOT_SUPPORTED. */
GModule *cug_toolkit_open (const CugToolkitLibrary *library, GError **error);

/* Stores the address of @name in @function. Fails with NOT_SUPPORTED. */
gboolean cug_toolkit_resolve (const CugToolkitLibrary *library,
                              GModule *module,
                              const char *name,
                              gpointer *function,
                              GError **error);

/* The file that @function was loaded from. */
const char *cug_toolkit_get_path (gconstpointer function);
