/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/cug-wording-private.h"

#include <string.h>

#define LONGEST_NAME 72
#define DEEPEST_KEPT 3

static char *
remove_qualifiers (const char *name)
{
  static GRegex *qualifiers;

  if (g_once_init_enter (&qualifiers))
    g_once_init_leave (
        &qualifiers,
        g_regex_new ("::\\{lambda[^}]*\\}|::operator\\(\\)\\(\\)( const)?|\\b\\w+::", 0, 0, NULL));

  return g_regex_replace_literal (qualifiers, name, -1, 0, "", 0, NULL);
}

/* Puts an ellipsis within each pair of brackets that is nested deeper than @most_levels. */
static char *
elide_brackets (const char *name, guint most_levels)
{
  GString *text = g_string_new (NULL);
  guint level = 0;

  for (const char *c = name; *c != '\0'; c++)
    {
      if (strchr (">)", *c) != NULL && level > 0)
        level--;
      if (level <= most_levels)
        g_string_append_c (text, *c);
      if (strchr ("<(", *c) != NULL && level++ == most_levels)
        g_string_append (text, "…");
    }

  return g_string_free (text, FALSE);
}

static gboolean
is_short (const char *name)
{
  return g_utf8_strlen (name, -1) <= LONGEST_NAME;
}

char *
cug_shorten_name (const char *name)
{
  g_autofree char *bare = is_short (name) ? g_strdup (name) : remove_qualifiers (name);
  g_autofree char *start = NULL;

  if (is_short (bare))
    return g_steal_pointer (&bare);

  for (guint levels = DEEPEST_KEPT; levels > 0; levels--)
    {
      g_autofree char *elided = elide_brackets (bare, levels);

      if (is_short (elided))
        return g_steal_pointer (&elided);
      if (levels == 1)
        start = g_utf8_substring (elided, 0, LONGEST_NAME - 1);
    }

  return g_strconcat (start, "…", NULL);
}

char *
cug_shorten_text (const char *text)
{
  const char *head_end, *tail;

  if (is_short (text))
    return g_strdup (text);

  head_end = g_utf8_offset_to_pointer (text, LONGEST_NAME / 2 - 1);
  tail = g_utf8_offset_to_pointer (text + strlen (text), -LONGEST_NAME / 2);
  return g_strdup_printf ("%.*s…%s", (int) (head_end - text), text, tail);
}

char *
cug_name_work (const CugOperation *operation)
{
  const CugOperationClass *klass = operation->klass;
  g_autoptr (GString) text = g_string_new (NULL);

  if (klass->print_briefly != NULL)
    klass->print_briefly (operation, text);
  else
    g_string_append (text, klass->name);

  return cug_shorten_name (text->str);
}

char *
cug_blank_controls (char *text)
{
  for (char *c = text; *c != '\0'; c++)
    if (g_ascii_iscntrl (*c))
      *c = ' ';

  return text;
}
