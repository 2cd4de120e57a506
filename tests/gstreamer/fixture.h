/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include "support/support.h"

typedef struct
{
  int width;
  int height;
  int n_channels;
} Size;

/* A graph with the ports "frame", "result" and "gain", an integer. Its kernel is one of these:
 *
 *   mix       scales the frame, and multiplies it by the gain; a gain of LOSING_GAIN traps
 *   clobber   does the same between frames of one size, and then zeroes its input
 *   locate    writes the addresses of its input and its output
 */
typedef struct
{
  Size input;
  Size output;
  const char *kernel; /* by default, mix */
  gboolean is_planar; /* the ports' memory has one plane a channel */
} Filter;

#define SAVED_GAIN 3
#define LOSING_GAIN "666"

/* Starts GTest and GStreamer. */
void fixture_init (int *argc, char ***argv);

/* Runs the tests, and deletes their files. */
int fixture_run (void);

/* A name in a folder of the tests' own. */
const char *new_path (void);

CugGraph *build_filter (const Filter *filter);

/* Saves the graphs as "graph0" and so on. */
const char *save_graphs (CugGraph *const *graphs, guint n_graphs);
const char *save_filters (const Filter *filters, guint n_filters);

/* The element in a harness, with a bus. */
typedef struct
{
  GstHarness *harness;
  GstElement *element;
  GstBus *bus;
} Rig;

Rig *rig_new (const char *path);
void rig_free (Rig *self);
void rig_set_size (Rig *self, Size size);

/* A buffer of the pool that the element proposes. */
GstBuffer *rig_acquire (Rig *self, Size size);

/* Pushes @input, and asserts that mix with @gain comes out. It takes @input. */
void rig_assert_filters (Rig *self, GstBuffer *input, const Filter *filter, int gain);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Rig, rig_free)

GstCaps *size_to_caps (Size size);
GstVideoInfo size_to_info (Size size);

/* Fills all of @buffer with random bytes, and gives it back. */
GstBuffer *randomize (GstBuffer *buffer);

/* Random, and pageable. */
GstBuffer *new_frame (Size size);

/* Computes mix on the host, and compares. */
void assert_mixed (GstBuffer *input, GstBuffer *output, const Filter *filter, int gain);

/* Asserts that the bus has exactly one message of @type, with that code and a matching text. */
void
assert_one_message (GstBus *bus, GstMessageType type, GQuark domain, int code, const char *pattern);
void assert_no_complaint (GstBus *bus);

/* Parses a pipeline, in which the element named "filter" gets the location @path. */
GstElement *new_pipeline (const char *description, const char *path);

/* Waits for the end of the stream or an error. */
GstMessage *await_end (GstElement *pipeline);
