/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Moves arrays to and from memory ports, element by element, whatever a port's strides. */

#pragma once

#include "array.h"

/* Checks that the port can take the array, or be compared with it. */
gboolean port_check_array (CugPort *port, const Array *array, GError **error);

/* Writes into the memory that the port has. An array of float32 is rounded for a bfloat16 port. */
gboolean port_write_array (CugPort *port, Array *array, CugStream *stream, GError **error);

/* Fills an empty array. An untyped port gives a row of uint8. */
gboolean port_read_array (CugPort *port, Array *array, CugStream *stream, GError **error);
