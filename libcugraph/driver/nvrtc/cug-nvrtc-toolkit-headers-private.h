/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* The folders of the toolkit's headers for the NVRTC at @library_path, in the order to search them.
 * Python's packages each hold only a part, so there may be several. Headers of another major version
 * are left out, and those of another minor one come last. */
GStrv cug_nvrtc_find_include_folders (const char *library_path, int major, int minor);
