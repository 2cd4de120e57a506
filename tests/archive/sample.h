/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/fixture.h"

/* Graphs that between them have each kind of node, memory, argument and port that a file can hold. */

/* It has no kernel, so its file holds no code. */
CugGraph *build_sample_without_code (void);
void check_sample_without_code (CugGraph *graph);

CugGraph *build_sample_with_code (void);
void check_sample_with_code (CugGraph *graph);
