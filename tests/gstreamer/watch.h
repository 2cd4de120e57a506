/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "fixture.h"

/* Compares each frame that leaves a pipeline's element "filter" with the one that entered it. */
typedef struct
{
  const Filter *filter;
  int gain;

  GstBuffer *input;
  guint n_frames;
  GstClockTime last_time;
} Watch;

void watch_attach (Watch *self, GstElement *pipeline);

/* Plays to the end of the stream, and then stops. */
void play_to_end (GstElement *pipeline);
