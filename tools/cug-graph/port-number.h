/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>

/* Sets a number port to a decimal number, to true or false, or to the scalar in the .npy file that
 * @text names. An integer never passes through a double, which would round it. */
gboolean port_set_number (CugPort *port, const char *text, GError **error);
