/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Text for a terminal. Whatever may have come from a file is printed through these. */

#pragma once

#include <glib.h>

/* Spells out control characters, those that turn the direction of text, and bytes that are no
 * UTF-8, as in \x1b. The ASCII characters in @kept stay. */
char *text_escape (const char *text, const char *kept);

/* Prints one escaped line to the standard output. */
void text_print_line (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Appends the fewest digits that read back as the same double or, if @is_single, the same float. */
void text_append_real (GString *text, double number, gboolean is_single);

/* Appends a shape or an index, as in [2, 3]. */
void text_append_list (GString *text, const gint64 *numbers, gsize n_numbers);
