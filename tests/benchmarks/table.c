/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define LINE "%-42s %-6s %18s %18s  %-13s %-16s %s\n"

typedef struct
{
  double median;
  double spread; /* half the distance between the quartiles */
} Summary;

static struct
{
  const char *const *filters;
  const char *const *skipped;
  gboolean as_tsv;
  guint n_rows, n_met, n_missed;
} table;

void
table_begin (const char *const *filters, const char *const *skipped, gboolean as_tsv)
{
  table.filters = filters;
  table.skipped = skipped;
  table.as_tsv = as_tsv;

  if (as_tsv)
    {
      g_print ("row\tunit\tmedian\tspread\tbaseline\tbaseline_median\tbaseline_spread\t"
               "target\tverdict\tdevice\n");
      return;
    }

  g_print ("Device: %s\n", cug_device_get_name (bench.device));
  g_print ("Medians of interleaved repeats, +- half the distance between their quartiles.\n");
  if (!bench.on_gpu)
    g_print ("Sizes are scaled down here, and targets for a GPU are not judged.\n");
  g_print ("\n" LINE, "Row", "Unit", "Ours", "Baseline", "which is", "Target", "Verdict");
}

static gboolean
contains_any (const char *name, const char *const *texts)
{
  for (const char *const *text = texts; text != NULL && *text != NULL; text++)
    if (strstr (name, *text) != NULL)
      return TRUE;

  return FALSE;
}

gboolean
table_wants (const char *name)
{
  if (contains_any (name, table.skipped))
    return FALSE;

  return table.filters == NULL || contains_any (name, table.filters);
}

static int
compare_samples (gconstpointer a, gconstpointer b)
{
  double first = *(const double *) a, second = *(const double *) b;

  return (first > second) - (first < second);
}

static Summary
summarize (double *samples, guint count)
{
  qsort (samples, count, sizeof *samples, compare_samples);
  return (Summary){ samples[count / 2], (samples[count - 1 - count / 4] - samples[count / 4]) / 2 };
}

static double
sample (SampleFunc func, gboolean with_context, gpointer data)
{
  double value;

  if (func == NULL)
    return 0;
  if (!with_context)
    return func (data);

  bench_enter_context ();
  value = func (data);
  bench_leave_context ();
  return value;
}

static char *
describe_target (const Row *row)
{
  switch (row->target)
    {
    case TARGET_AT_MOST:
      return g_strdup_printf ("at most %g", row->bound);
    case TARGET_OVER:
      return g_strdup_printf ("at most +%g", row->bound);
    case TARGET_TIMES:
      return g_strdup_printf ("at most %gx", row->bound);
    case TARGET_FASTER:
      return g_strdup_printf ("%gx as fast", row->bound);
    default:
      return g_strdup ("");
    }
}

static const char *
judge (const Row *row, double ours, double baseline)
{
  const double limits[] = {
    [TARGET_AT_MOST] = row->bound,
    [TARGET_OVER] = baseline + row->bound,
    [TARGET_TIMES] = baseline * row->bound,
    [TARGET_FASTER] = row->bound > 0 ? baseline / row->bound : 0,
  };
  gboolean is_met = ours <= limits[row->target];

  if (row->target == TARGET_NONE || !(bench.on_gpu || row->on_any_device))
    return "";

  *(is_met ? &table.n_met : &table.n_missed) += 1;
  return is_met ? "met" : "missed";
}

static char *
format_summary (Summary summary)
{
  int digits = summary.median < 10 ? 3 : summary.median < 1000 ? 1 : 0;

  if (table.as_tsv)
    return g_strdup_printf ("%g\t%g", summary.median, summary.spread);
  return g_strdup_printf ("%.*f +-%-6.*f", digits, summary.median, digits, summary.spread);
}

static void
print_row (const Row *row, Summary ours, Summary baseline)
{
  const char *unit = row->unit != NULL ? row->unit : "us";
  const char *verdict = judge (row, ours.median, baseline.median);
  const char *baseline_name = row->baseline_name != NULL ? row->baseline_name : "raw driver";
  g_autofree char *target = describe_target (row);
  g_autofree char *our_text = format_summary (ours);
  g_autofree char *baseline_text = format_summary (baseline);
  gboolean is_alone = row->baseline == NULL;

  if (table.as_tsv)
    g_print ("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", row->name, unit, our_text,
             is_alone ? "" : baseline_name, is_alone ? "\t" : baseline_text, target, verdict,
             cug_device_get_name (bench.device));
  else
    g_print (LINE, row->name, unit, our_text, is_alone ? "" : baseline_text,
             is_alone ? "" : baseline_name, target, verdict);
}

static void
measure_row (const Row *row, gpointer data)
{
  g_autofree double *ours = g_new (double, row->repeats);
  g_autofree double *baseline = g_new (double, row->repeats);

  if (row->repeats > 1)
    {
      sample (row->ours, !row->without_context, data);
      sample (row->baseline, TRUE, data);
    }

  /* The sides take turns at going first, so that neither always finds the caches warm. */
  for (guint i = 0; i < row->repeats; i++)
    {
      if (i % 2 == 0)
        baseline[i] = sample (row->baseline, TRUE, data);
      ours[i] = sample (row->ours, !row->without_context, data);
      if (i % 2 == 1)
        baseline[i] = sample (row->baseline, TRUE, data);
    }

  print_row (row, summarize (ours, row->repeats), summarize (baseline, row->repeats));
  table.n_rows++;
}

gboolean
table_measure (const Row *row, gpointer data)
{
  Row measured = *row;

  if (!table_wants (row->name))
    return FALSE;

  if (bench.is_alone)
    {
      measured.baseline = NULL;
      measured.target = TARGET_NONE;
    }

  measure_row (&measured, data);
  return TRUE;
}

guint
table_end (void)
{
  if (!table.as_tsv && table.n_rows > 0)
    g_print ("\nTargets: %u met, %u missed\n", table.n_met, table.n_missed);

  return table.n_rows;
}
