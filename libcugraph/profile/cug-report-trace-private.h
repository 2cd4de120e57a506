/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "profile/cug-outline-private.h"

/* Each run, as JSON in the Trace Event Format. */
char *cug_outline_to_trace (const CugOutline *self);
