/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/cug-group-private.h"

#include <string.h>

/* The rest of a deeper path is one level. */
#define MOST_LEVELS 32

void
cug_group_free (CugGroup *self)
{
  g_free (self->path);
  g_clear_pointer (&self->members, g_ptr_array_unref);
  g_free (self);
}

static GPtrArray *
new_members (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) cug_group_free);
}

static CugGroup *
new_group (const char *path)
{
  CugGroup *self = g_new0 (CugGroup, 1);

  self->path = g_strdup (path);
  self->members = new_members ();
  return self;
}

static void
count_in (CugGroup *self, const CugGroup *member)
{
  self->n_rows += member->n_rows;
  self->time += member->time;
  self->critical_time += member->critical_time;
  self->is_critical |= member->is_critical;
}

static CugGroup *
ensure_member (CugGroup *self, GHashTable *groups, const char *path, gsize length)
{
  g_autofree char *start = g_strndup (path, length);
  CugGroup *member = g_hash_table_lookup (groups, start);

  if (member == NULL)
    {
      member = new_group (start);
      g_hash_table_insert (groups, member->path, member);
      g_ptr_array_add (self->members, member);
    }

  return member;
}

/* A dot also ends a level, as in PyTorch's layers.0.gate/aten.mm. In the last label it does so only if
 * @is_outer, which says that other paths lie within this one. So each group has one place in the tree. */
static const char *
find_level_end (const char *rest, guint level, gboolean is_outer)
{
  if (level >= MOST_LEVELS || (!is_outer && strchr (rest, '/') == NULL))
    return NULL;

  return strpbrk (rest, "./");
}

/* The set of paths within which others lie. */
static GHashTable *
find_outer_paths (const CugOutline *outline)
{
  GHashTable *paths = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < outline->rows->len; i++)
    {
      const char *path = cug_outline_get_row (outline, i)->path;
      const char *end = path != NULL ? find_level_end (path, 1, FALSE) : NULL;

      for (guint level = 2; end != NULL; level++)
        {
          g_hash_table_add (paths, g_strndup (path, end - path));
          end = find_level_end (end + 1, level, FALSE);
        }
    }

  return paths;
}

static void
add_row (CugGroup *group, GHashTable *groups, GHashTable *outer_paths, const CugRow *row)
{
  gboolean is_outer = row->path != NULL && g_hash_table_contains (outer_paths, row->path);
  const char *rest = row->path;
  CugGroup leaf = {
    .path = g_strdup (row->path),
    .row = row,
    .n_rows = 1,
    .time = row->time,
    .critical_time = row->is_critical ? row->time : 0,
    .is_critical = row->is_critical,
  };

  count_in (group, &leaf);
  for (guint level = 1; rest != NULL; level++)
    {
      const char *end = find_level_end (rest, level, is_outer);

      group = ensure_member (group, groups, row->path,
                             end != NULL ? (gsize) (end - row->path) : strlen (row->path));
      count_in (group, &leaf);
      rest = end != NULL ? end + 1 : NULL;
    }

  g_ptr_array_add (group->members, g_memdup2 (&leaf, sizeof leaf));
}

CugGroup *
cug_group_new_root (const CugOutline *outline)
{
  g_autoptr (GHashTable) groups = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) outer_paths = find_outer_paths (outline);
  CugGroup *self = new_group (NULL);

  for (guint i = 0; i < outline->rows->len; i++)
    {
      const CugRow *row = cug_outline_get_row (outline, i);

      if (row->node != NULL || row->count > 0)
        add_row (self, groups, outer_paths, row);
    }

  return self;
}

static void
gather_members (CugGroup *self, guint n_groups)
{
  gsize count;
  g_autofree gpointer *members = g_ptr_array_steal (self->members, &count);

  for (guint i = 0; i < n_groups; i++)
    {
      CugGroup *group = new_group (NULL);

      for (gsize j = i * count / n_groups; j < (i + 1) * count / n_groups; j++)
        {
          count_in (group, members[j]);
          g_ptr_array_add (group->members, members[j]);
        }

      g_ptr_array_add (self->members, group);
    }
}

void
cug_group_limit_members (CugGroup *self, guint most)
{
  if (self->members == NULL)
    return;

  if (self->members->len > most)
    gather_members (self, MAX (most / 3, 2));
  for (guint i = 0; i < self->members->len; i++)
    cug_group_limit_members (self->members->pdata[i], most);
}
