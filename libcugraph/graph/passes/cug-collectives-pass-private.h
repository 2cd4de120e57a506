/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-pass-private.h"

extern const CugPass cug_collectives_pass;
