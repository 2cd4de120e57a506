/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>

/* Checking what a pass has left in a buffer of floats. */

#define TOLERANCE 1e-5

/* Fills the buffer with NaNs, so that an earlier result cannot pass for the next one. */
gboolean result_spoil (CugBuffer *buffer, CugStream *stream, GError **error);

/* Returns an array of doubles, which is what a model's reference is. */
GArray *result_read (CugBuffer *buffer, CugStream *stream, GError **error);

/* Returns the largest difference, or a NaN if either side has one. */
double result_compare (const GArray *result, const double *expected);
