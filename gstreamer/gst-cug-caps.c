/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gst-cug-caps.h"

/* What a graph fixes about its frames. The other fields of caps pass through. */
static const char *const frame_fields[] = { "format", "width", "height" };

static void
copy_frame_fields (GstStructure *to, const GstStructure *from)
{
  for (gsize i = 0; i < G_N_ELEMENTS (frame_fields); i++)
    {
      const GValue *value = gst_structure_get_value (from, frame_fields[i]);

      if (value != NULL)
        gst_structure_set_value (to, frame_fields[i], value);
    }
}

/* Gives each structure of @caps the format and the size of @target. */
static void
retarget_caps (GstCaps *caps, GstCaps *target)
{
  const GstStructure *fields = gst_caps_get_structure (target, 0);
  const char *format = gst_structure_get_string (fields, "format");

  for (guint i = 0; i < gst_caps_get_size (caps); i++)
    {
      GstStructure *structure = gst_caps_get_structure (caps, i);

      if (g_strcmp0 (gst_structure_get_string (structure, "format"), format) != 0)
        gst_structure_remove_fields (structure, "colorimetry", "chroma-site", NULL);
      copy_frame_fields (structure, fields);
    }
}

GstCaps *
gst_cug_caps_transform (GPtrArray *runners, GstPadDirection direction, GstCaps *caps)
{
  GstCaps *result = gst_caps_new_empty ();

  for (guint i = 0; i < runners->len; i++)
    {
      GstCugRunner *runner = runners->pdata[i];
      GstCaps *from = direction == GST_PAD_SINK ? runner->input_caps : runner->output_caps;
      GstCaps *to = direction == GST_PAD_SINK ? runner->output_caps : runner->input_caps;
      GstCaps *part = gst_caps_intersect_full (caps, from, GST_CAPS_INTERSECT_FIRST);

      part = gst_caps_make_writable (part);
      retarget_caps (part, to);
      result = gst_caps_merge (result, part);
    }

  return result;
}

GstCugRunner *
gst_cug_caps_find_runner (GPtrArray *runners, GstCaps *input, GstCaps *output)
{
  for (guint i = 0; i < runners->len; i++)
    {
      GstCugRunner *runner = runners->pdata[i];

      if (gst_caps_can_intersect (input, runner->input_caps) &&
          gst_caps_can_intersect (output, runner->output_caps))
        return runner;
    }

  return NULL;
}

/* The text of @caps without the fields that pass through, which cannot be a refusal's cause. */
static char *
summarize_caps (GstCaps *caps)
{
  g_autoptr (GstCaps) summary = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (caps); i++)
    {
      const GstStructure *whole = gst_caps_get_structure (caps, i);
      GstStructure *part = gst_structure_new_empty (gst_structure_get_name (whole));
      GstCapsFeatures *features = gst_caps_features_copy (gst_caps_get_features (caps, i));

      copy_frame_fields (part, whole);
      summary = gst_caps_merge_structure_full (summary, part, features);
    }

  return gst_caps_to_string (summary);
}

char *
gst_cug_caps_explain_refusal (GPtrArray *runners, GstCaps *input)
{
  g_autoptr (GstCaps) taken = gst_cug_caps_transform (runners, GST_PAD_SRC, GST_CAPS_ANY);
  g_autofree char *input_text = NULL;
  g_autofree char *taken_text = NULL;

  if (gst_caps_can_intersect (input, taken))
    return NULL;

  input_text = summarize_caps (input);
  taken_text = summarize_caps (taken);
  return g_strdup_printf ("No graph of the file takes %s. Its graphs take %s. Put videoconvert and "
                          "videoscale before the element, or save a graph for those frames",
                          input_text, taken_text);
}

char *
gst_cug_caps_explain_dead_end (GPtrArray *runners, GstCaps *input, GstPad *source_pad)
{
  g_autoptr (GstCaps) given = gst_cug_caps_transform (runners, GST_PAD_SINK, input);
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (source_pad, given);
  g_autofree char *given_text = NULL;

  if (!gst_caps_is_empty (wanted))
    return NULL;

  given_text = gst_caps_to_string (given);
  return g_strdup_printf ("The next element takes nothing that the file's graphs give, which is "
                          "%s. Put videoconvert and videoscale after the element",
                          given_text);
}
