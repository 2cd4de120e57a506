/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/code/cug-blobs-private.h"
#include "kernel/cug-program-private.h"

/* All that a program is compiled from: its text, path and working folder; its defines, include
 * paths, instances and flags; its standard and switches; and the path and text of each header. */
#define CUG_SOURCE_TYPE "((tt)ayayaayaayaayaayayua(ay(tt)))"

/* A floating array of sources: the program's own, those of its parts, or none if any is missing. */
GVariant *cug_sources_write (CugProgram *program, CugBlobWriter *blobs);

gboolean cug_sources_check (GVariant *sources, CugBlobReader *blobs, GError **error);

/* A program that is not set up, and whose binary has nothing but the headers. So
 * cug_program_compile() compiles it from the file's texts. */
CugProgram *
cug_sources_read (GVariant *sources, gsize index, CugBlobReader *blobs, CugDevice *device);
