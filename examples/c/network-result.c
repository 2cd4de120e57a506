/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "network-result.h"

#include <math.h>

gboolean
result_spoil (CugBuffer *buffer, CugStream *stream, GError **error)
{
  return cug_buffer_fill (buffer, 0xFF, 1, stream, error);
}

GArray *
result_read (CugBuffer *buffer, CugStream *stream, GError **error)
{
  g_autoptr (GBytes) bytes = cug_buffer_read (buffer, stream, error);
  const float *values;
  GArray *result;
  gsize size;

  if (bytes == NULL)
    return NULL;

  values = g_bytes_get_data (bytes, &size);
  result = g_array_new (FALSE, FALSE, sizeof (double));
  g_array_set_size (result, size / sizeof *values);
  for (guint i = 0; i < result->len; i++)
    g_array_index (result, double, i) = values[i];

  return result;
}

double
result_compare (const GArray *result, const double *expected)
{
  double largest = 0;

  for (guint i = 0; i < result->len; i++)
    {
      double difference = fabs (g_array_index (result, double, i) - expected[i]);

      if (isnan (difference))
        return difference;
      largest = MAX (largest, difference);
    }

  return largest;
}
