/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/cug-report-trace-private.h"

static void
append_member (GString *json, const char *key, const char *text)
{
  g_string_append_printf (json, "\"%s\":\"", key);
  for (const char *c = text; *c != '\0'; c++)
    if (*c == '"' || *c == '\\' || g_ascii_iscntrl (*c))
      g_string_append_printf (json, "\\u%04x", *c);
    else
      g_string_append_c (json, *c);
  g_string_append (json, "\",");
}

/* The format counts microseconds, and no locale has a say in this form. */
static void
append_time_member (GString *json, const char *key, guint64 time)
{
  g_string_append_printf (json, "\"%s\":%" G_GUINT64_FORMAT ".%03u,", key, time / 1000,
                          (guint) (time % 1000));
}

static void
append_title (GString *json, const char *kind, guint track, const char *title)
{
  g_string_append_printf (json, "{\"name\":\"%s\",\"ph\":\"M\",\"pid\":1,\"tid\":%u,\"args\":{",
                          kind, track);
  append_member (json, "name", title);
  g_string_append (g_string_truncate (json, json->len - 1), "}}");
}

/* Returns the first track that is free, counted from 1. @ends has the time at which each will be. */
static guint
take_track (GString *json, GArray *ends, const CugRun *run)
{
  g_autofree char *title = NULL;

  for (guint i = 0; i < ends->len; i++)
    if (g_array_index (ends, guint64, i) < run->start)
      {
        g_array_index (ends, guint64, i) = run->end;
        return i + 1;
      }

  g_array_append_val (ends, run->end);
  title = g_strdup_printf ("Track %u", ends->len);
  append_title (g_string_append (json, ",\n"), "thread_name", ends->len, title);
  return ends->len;
}

static void
append_run (GString *json, const CugOutline *outline, const CugRun *run, guint track)
{
  const CugRow *row = cug_outline_get_row (outline, run->row);

  g_string_append (json, ",\n{");
  append_member (json, "name", row->name != NULL ? row->name : row->work);
  append_time_member (json, "ts", run->start - g_array_index (outline->runs, CugRun, 0).start);
  append_time_member (json, "dur", run->end - run->start);
  g_string_append_printf (json, "\"ph\":\"X\",\"cat\":\"node\",\"pid\":1,\"tid\":%u,\"args\":{",
                          track);
  if (row->path != NULL)
    append_member (json, "label", row->path);
  append_member (json, "work", row->work);
  g_string_append_printf (json, "\"launch\":%u,\"critical\":%s}}", run->launch,
                          row->is_critical ? "true" : "false");
}

char *
cug_outline_to_trace (const CugOutline *self)
{
  g_autoptr (GArray) ends = g_array_new (FALSE, FALSE, sizeof (guint64));
  GString *json = g_string_new ("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");

  append_title (json, "process_name", 1, self->device_name);
  for (guint i = 0; i < self->runs->len; i++)
    {
      const CugRun *run = &g_array_index (self->runs, CugRun, i);
      guint track = take_track (json, ends, run);

      append_run (json, self, run, track);
    }

  return g_string_free (g_string_append (json, "\n]}\n"), FALSE);
}
