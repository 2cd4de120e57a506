/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "gst-cug-number.h"

/* An element's children: one GstCugNumber for each name of a number port. The array is read and
 * changed under the element's lock, and the element is a GstChildProxy. */
typedef struct
{
  GstElement *element;
  GPtrArray *numbers;
} GstCugChildren;

void gst_cug_children_init (GstCugChildren *self, GstElement *element);
void gst_cug_children_clear (GstCugChildren *self);

guint gst_cug_children_count (GstCugChildren *self);

/* A reference, or NULL. */
GstCugNumber *gst_cug_children_dup (GstCugChildren *self, guint index);

/* A reference to the child of that name, which is added with the value @saved if it is missing. */
GstCugNumber *gst_cug_children_ensure (GstCugChildren *self, const char *name, double saved);

/* Makes them those of the file, without running its code. A child whose name the file has too
 * stays, and so does a number that was set. A file that cannot be read has none. */
void gst_cug_children_follow_file (GstCugChildren *self, const char *path);
