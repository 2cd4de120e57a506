/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-container-private.h"

/* The types, numbers and limits of a manifest of version 1, which can never change.
 * docs/file-format.md says what each member means. */

#define CUG_REGION_TYPE "(ybttu)"
#define CUG_VIEW_TYPE "(yaxaxt)"
#define CUG_SPAN_TYPE "(uttbm" CUG_VIEW_TYPE ")"
#define CUG_SPAN_FORMAT "(uttbm@" CUG_VIEW_TYPE ")" /* takes the view as a GVariant, or NULL */
#define CUG_RELOCATION_TYPE "(tut)"
#define CUG_VARIABLE_TYPE "(usua" CUG_RELOCATION_TYPE "at)"
#define CUG_MEMORY_TYPE "(a" CUG_REGION_TYPE "a" CUG_SPAN_TYPE "a" CUG_VARIABLE_TYPE ")"

#define CUG_EDGE_TYPE "(uyyy)"
#define CUG_NODE_TYPE "(svmsmsbna" CUG_EDGE_TYPE "au)"
#define CUG_NUMBER_TYPE "(yyt)"
#define CUG_PORT_TYPE "(syv)"
#define CUG_GRAPH_TYPE "(saa" CUG_NODE_TYPE "a" CUG_PORT_TYPE "au)"

#define CUG_MANIFEST_TYPE "(sv" CUG_MEMORY_TYPE "aua" CUG_GRAPH_TYPE ")"

enum
{
  CUG_MANIFEST_DEVICE,
  CUG_MANIFEST_CODE,
  CUG_MANIFEST_MEMORY,
  CUG_MANIFEST_CONDITIONS,
  CUG_MANIFEST_GRAPHS,
};

enum
{
  CUG_MEMORY_REGIONS,
  CUG_MEMORY_SPANS,
  CUG_MEMORY_VARIABLES,
};

typedef enum
{
  CUG_REGION_DEVICE = 0,
  CUG_REGION_PINNED = 1,
  CUG_REGION_UNIFIED = 2,
  CUG_REGION_PAGEABLE = 3,
  CUG_REGION_VARIABLE = 4,
  CUG_REGION_BLANK = 5,
  CUG_REGION_TEMPORARY = 6,
} CugRegionKind;

/* Whether a region of this kind has its bytes in the file. */
static inline gboolean
cug_region_kind_is_stored (CugRegionKind kind)
{
  return kind < CUG_REGION_BLANK;
}

#define CUG_MOST_SAVED_GRAPHS 65536
#define CUG_MOST_SAVED_PORTS 16384    /* of a graph */
#define CUG_MOST_SAVED_OPERANDS 16384 /* of a kernel, beside its arguments */
