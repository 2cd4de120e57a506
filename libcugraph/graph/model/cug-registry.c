/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-registry-private.h"

/* It is complete before any other code runs, and so needs no lock. */
static const CugKind *kinds;

void
cug_registry_add (CugKind *kind)
{
  g_return_if_fail (cug_registry_lookup (kind->klass->name) == NULL);

  kind->next = kinds;
  kinds = kind;
}

const CugKind *
cug_registry_lookup (const char *name)
{
  const CugKind *kind = kinds;

  while (kind != NULL && !g_str_equal (kind->klass->name, name))
    kind = kind->next;

  return kind;
}

const CugKind *
cug_registry_find (const CugOperationClass *klass)
{
  const CugKind *kind = kinds;

  while (kind != NULL && kind->klass != klass)
    kind = kind->next;

  return kind;
}
