/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/fixture.h"

/* What the tests of a file's code share. Their graphs leave integers in the port "out". */

#define N_RESULTS 4

typedef enum
{
  LOAD_WITHOUT_COMPILER,
  LOAD_WITH_COMPILER,
} LoadMode;

/* In a fresh process, such a test only does what assert_runs() or save_elsewhere() asks. */
void add_code_test (const char *path, GTestFunc test);

/* A folder that lasts until the test ends. */
char *make_folder (void);

CugBuffer *allocate_results (void);

/* Names @results as the port. */
void add_results_port (CugGraph *graph, CugBuffer *results);

/* A graph that launches each kernel in turn with the results as its one argument. */
CugGraph *make_chain (CugKernel *const *kernels, gsize n_kernels);

/* Launches the file's graph once in a fresh process, on @device or else on this one's. @pattern is for
 * its results, as in "1 2 0 0", or for its error. */
void assert_runs (GFile *file, const char *device, LoadMode mode, const char *pattern);

/* What a fresh process saves after it has loaded @file on @device. */
GFile *save_elsewhere (GFile *file, const char *device);

/* A copy in which the first @old in the manifest is @replacement, with the right checksums. */
GFile *patch_manifest (GFile *file, const char *old, const char *replacement);

/* A copy whose first program seems to be for another build of the library, or another GPU. */
GFile *make_binary_unfit (GFile *file);

/* The "aa{sv}" that describes its programs. */
GVariant *describe_programs (GFile *file);
