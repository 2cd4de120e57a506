/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A command is one file, a declaration here, and a line in main.c. */

#pragma once

#include <glib.h>

/* The exit statuses, which are those of cmp(1). */
typedef enum
{
  STATUS_SUCCESS,
  STATUS_DIFFERENT,
  STATUS_FAILURE,
} Status;

typedef struct
{
  const char *name;
  const char *summary;
  const char *details; /* the end of its --help */

  /* Adds its options to @context, parses @arguments, and does its work. Only STATUS_FAILURE comes
   * with an error. */
  Status (*run) (GOptionContext *context, char ***arguments, GError **error);
} Command;

extern const Command dot_command;
extern const Command info_command;
extern const Command profile_command;
extern const Command run_command;
