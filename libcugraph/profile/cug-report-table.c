/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/cug-report-table-private.h"

#include "cug-macros-private.h"
#include "profile/cug-group-private.h"
#include "profile/cug-wording-private.h"

#include <string.h>

#define MOST_ROWS 100
#define MOST_LABELS 60

static int
compare_group_times (gconstpointer a, gconstpointer b)
{
  const CugGroup *first = *(CugGroup *const *) a, *second = *(CugGroup *const *) b;

  return CUG_COMPARE (second->time, first->time);
}

/* Whether the group's path ends at a dot and has only one continuation, as "aten" may have "aten.mm". */
static gboolean
is_half_a_label (const CugGroup *self)
{
  const CugGroup *first = self->members->pdata[0];

  return self->members->len == 1 && first->path[strlen (self->path)] == '.';
}

/* Lists each group before its members, and among those the longest first. */
static void
list_groups (CugGroup *self, GPtrArray *groups)
{
  g_ptr_array_sort (self->members, compare_group_times);
  for (guint i = 0; i < self->members->len; i++)
    {
      CugGroup *member = self->members->pdata[i];

      if (member->members == NULL)
        continue;

      if (!is_half_a_label (member))
        g_ptr_array_add (groups, member);
      list_groups (member, groups);
    }
}

/* No member takes longer than its group, so those that are chosen still make a tree. */
static GHashTable *
choose_longest (GPtrArray *groups)
{
  g_autoptr (GPtrArray) ranked = g_ptr_array_copy (groups, NULL, NULL);
  GHashTable *chosen = g_hash_table_new (NULL, NULL);

  g_ptr_array_sort (ranked, compare_group_times);
  for (guint i = 0; i < MIN (ranked->len, MOST_LABELS); i++)
    g_hash_table_add (chosen, ranked->pdata[i]);

  return chosen;
}

static void
append_time (GString *text, const CugOutline *outline, guint64 time)
{
  g_string_append_printf (text, "%10.1f %5.1f%%", cug_outline_average (outline, time),
                          cug_outline_get_percentage (outline, time));
}

static void
append_labels (GString *text, const CugOutline *outline)
{
  g_autoptr (CugGroup) root = cug_group_new_root (outline);
  g_autoptr (GPtrArray) groups = g_ptr_array_new ();
  g_autoptr (GHashTable) chosen = NULL;

  list_groups (root, groups);
  if (groups->len == 0)
    return;

  chosen = choose_longest (groups);
  g_string_append (text, "\n µs/launch  share  critical µs    nodes  Label\n");
  for (guint i = 0; i < groups->len; i++)
    {
      const CugGroup *group = groups->pdata[i];

      if (!g_hash_table_contains (chosen, group))
        continue;

      append_time (text, outline, group->time);
      g_string_append_printf (text, " %12.1f %8u  %s\n",
                              cug_outline_average (outline, group->critical_time), group->n_rows,
                              cug_blank_controls (group->path));
    }

  if (groups->len > MOST_LABELS)
    g_string_append_printf (text, "Shorter labels that are left out: %u.\n",
                            groups->len - MOST_LABELS);
}

static void
append_row (GString *text, const CugOutline *outline, const CugRow *row)
{
  g_autofree char *description = cug_row_describe (row);

  append_time (text, outline, row->time);
  g_string_append_printf (text, " %12.2f %8" G_GUINT64_FORMAT " %c%s\n",
                          cug_to_microseconds (row->time) / (double) MAX (row->count, 1),
                          row->count, row->is_critical ? '*' : ' ', description);
}

static void
append_rows (GString *text, const CugOutline *outline)
{
  g_autoptr (GPtrArray) rows = cug_outline_rank_rows (outline);
  guint64 rest = 0;

  g_string_append (text,
                   "\n µs/launch  share      mean µs    count  Node (* on the critical path)\n");
  for (guint i = 0; i < rows->len; i++)
    if (i < MOST_ROWS)
      append_row (text, outline, rows->pdata[i]);
    else
      rest += ((CugRow *) rows->pdata[i])->time;

  if (rows->len > MOST_ROWS)
    {
      append_time (text, outline, rest);
      g_string_append_printf (text, "%24sshorter nodes: %u\n", "", rows->len - MOST_ROWS);
    }
}

char *
cug_outline_to_table (const CugOutline *self)
{
  g_autofree char *summary = cug_outline_summarize (self);
  GString *text = g_string_new (NULL);

  g_string_printf (text, "%u launch%s on %s\n%s\n", self->n_launches,
                   self->n_launches == 1 ? "" : "es", self->device_name, summary);
  append_labels (text, self);
  append_rows (text, self);
  return g_string_free (text, FALSE);
}
