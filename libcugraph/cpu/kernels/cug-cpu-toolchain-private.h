/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-backend-private.h"

/* The host's C++ compiler, and a private folder for it to work in. */
typedef struct
{
  GStrv command;
  char *version;
  gboolean is_clang;
  char *folder;
} CugCpuToolchain;

char *cug_cpu_toolchain_describe (GError **error);
char *cug_cpu_toolchain_identify (void);

CugCpuToolchain *cug_cpu_toolchain_new (GError **error);

/* Removes the folder. */
void cug_cpu_toolchain_free (CugCpuToolchain *self);

/* These take the name of a file in the folder. */
GBytes *cug_cpu_toolchain_read (CugCpuToolchain *self, const char *name, GError **error);
gboolean cug_cpu_toolchain_write (
    CugCpuToolchain *self, const char *name, const char *data, gssize size, GError **error);

/* Runs the compiler with @arguments, which it empties, and returns what the compiler printed. If
 * that fails, the error is COMPILE, and its message is what it printed. */
char *cug_cpu_toolchain_run (CugCpuToolchain *self, GStrvBuilder *arguments, GError **error);

/* Links object files into an image. */
GBytes *cug_cpu_toolchain_link (CugCpuToolchain *self, GPtrArray *objects, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugCpuToolchain, cug_cpu_toolchain_free)
