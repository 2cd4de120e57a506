/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "profile/cug-outline-private.h"

/* The graph in the DOT language, coloured by time. */
char *cug_outline_to_picture (const CugOutline *self);
