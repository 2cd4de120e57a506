/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-timeline-private.h"

/* To the driver, an aborted collective ends like any other work, so it is our waits that must fail. A
 * spoiled timeline fails its next wait, which reports it, and every wait that began before that report. */

/* Says that the unfinished work which uses @lifetime will end without its results. */
void cug_lifetime_spoil_uses (CugLifetime *lifetime);

/* How many reports the process has made. A wait reads it as it begins, for @earlier_reports. */
int cug_spoiling_count_reports (void);

/* Comes after a wait for the timeline. */
gboolean cug_timeline_check_unspoiled (CugTimeline *self, int earlier_reports, GError **error);

/* Checks each timeline that has used @lifetime. This is no report, so their next waits fail too. */
gboolean cug_lifetime_check_unspoiled (CugLifetime *lifetime, int earlier_reports, GError **error);
