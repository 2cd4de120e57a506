/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "watch.h"

static GstPadProbeReturn
note_input (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Watch *self = data;

  gst_clear_buffer (&self->input);
  self->input = gst_buffer_copy_deep (GST_PAD_PROBE_INFO_BUFFER (info));
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
check_output (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Watch *self = data;
  g_autoptr (GstBuffer) input = g_steal_pointer (&self->input);
  GstBuffer *output = GST_PAD_PROBE_INFO_BUFFER (info);

  assert_mixed (input, output, self->filter, self->gain);
  g_assert_cmpuint (GST_BUFFER_PTS (output), ==, GST_BUFFER_PTS (input));
  self->last_time = GST_BUFFER_PTS (output);
  self->n_frames++;
  return GST_PAD_PROBE_OK;
}

void
watch_attach (Watch *self, GstElement *pipeline)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), "filter");
  g_autoptr (GstPad) sink = gst_element_get_static_pad (element, "sink");
  g_autoptr (GstPad) source = gst_element_get_static_pad (element, "src");

  gst_pad_add_probe (sink, GST_PAD_PROBE_TYPE_BUFFER, note_input, self, NULL);
  gst_pad_add_probe (source, GST_PAD_PROBE_TYPE_BUFFER, check_output, self, NULL);
}

void
play_to_end (GstElement *pipeline)
{
  g_autoptr (GstMessage) end = NULL;

  g_assert_cmpint (gst_element_set_state (pipeline, GST_STATE_PLAYING), !=,
                   GST_STATE_CHANGE_FAILURE);
  end = await_end (pipeline);
  g_assert_cmpstr (GST_MESSAGE_TYPE_NAME (end), ==, "eos");
  g_assert_cmpint (gst_element_set_state (pipeline, GST_STATE_NULL), ==, GST_STATE_CHANGE_SUCCESS);
}
