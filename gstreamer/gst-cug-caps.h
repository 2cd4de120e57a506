/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "gst-cug-runner.h"

/* Which caps an array of runners takes and gives. */

/* What the other pad can have, if the pad of @direction has @caps. */
GstCaps *gst_cug_caps_transform (GPtrArray *runners, GstPadDirection direction, GstCaps *caps);

/* The first runner that takes @input and gives @output, or NULL. */
GstCugRunner *gst_cug_caps_find_runner (GPtrArray *runners, GstCaps *input, GstCaps *output);

/* Says that no runner takes @input, and what they do take. It gives NULL if one takes it. */
char *gst_cug_caps_explain_refusal (GPtrArray *runners, GstCaps *input);

/* Says what the runners make of @input, if the peer of @source_pad takes none of that. Otherwise it
 * gives NULL. */
char *gst_cug_caps_explain_dead_end (GPtrArray *runners, GstCaps *input, GstPad *source_pad);
