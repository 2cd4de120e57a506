/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "profile/cug-outline-private.h"

/* The times by label and by node, as text for a terminal. */
char *cug_outline_to_table (const CugOutline *self);
