/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>

/* Loads an archive, and shows the progress of a long load if the standard error is a terminal.
 * Meanwhile Ctrl-C fails it with G_IO_ERROR_CANCELLED, and a second one ends the process. */
CugArchive *load_archive (CugDevice *device, GFile *file, GError **error);
