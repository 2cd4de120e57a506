/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The options of the commands that launch a graph. */

#pragma once

#include "subject.h"

typedef struct
{
  char **assignments;
  char *repeat;
  guint n_launches; /* from inputs_check(); 0 if --repeat was not given */
} Inputs;

void inputs_clear (Inputs *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Inputs, inputs_clear)

/* These are called in turn: before parsing, after parsing, and after instantiating. */
void inputs_add_options (Inputs *self, GOptionContext *context);
gboolean inputs_check (Inputs *self, guint most_launches, GError **error);
gboolean inputs_apply (const Inputs *self, const Subject *subject, GError **error);
