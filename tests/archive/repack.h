/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-manifest-private.h"
#include "support/support.h"

/* Takes a file apart, and puts one together with the right checksums, whatever its manifest says. */

static inline CugContainer *
open_container (GBytes *bytes)
{
  return checked (cug_container_open (bytes, G_VARIANT_TYPE (CUG_MANIFEST_TYPE), &error));
}

static inline GBytes *
repack (GVariant *manifest, GBytes *data)
{
  g_autoptr (GOutputStream) output = g_memory_output_stream_new_resizable ();
  g_autoptr (CugPayload) payload = cug_payload_new ();

  cug_payload_add_bytes (payload, data);
  assert_ok (cug_container_write (manifest, payload, output, &(CugProgress){ 0 }, &error));
  assert_ok (g_output_stream_close (output, NULL, &error));
  return g_memory_output_stream_steal_as_bytes (G_MEMORY_OUTPUT_STREAM (output));
}
