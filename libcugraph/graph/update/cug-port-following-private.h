/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-executable-private.h"

/* Finds where the ports go if a rebind's changes are made. Returns a CugPortValue for each port, which
 * is zeroed if it stays, or fails if a port would be left in two places. */
GArray *cug_executable_follow_ports (CugExecutable *self, const GArray *changes, GError **error);
