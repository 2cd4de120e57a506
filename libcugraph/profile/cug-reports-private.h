/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "profile/cug-outline-private.h"

/* The three forms of a profile, each in a file of its own. */
char *cug_outline_to_table (const CugOutline *self);
char *cug_outline_to_picture (const CugOutline *self);
char *cug_outline_to_trace (const CugOutline *self);
