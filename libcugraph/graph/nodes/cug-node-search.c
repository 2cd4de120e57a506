/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/nodes/cug-node-search-private.h"

#include "kernel/cug-launch-private.h"

typedef struct
{
  CugExecutable *executable;
  GPatternSpec *pattern;
  GPtrArray *nodes;
} Search;

static gboolean
matches_text (const Search *search, const char *text)
{
  return text != NULL && g_pattern_spec_match_string (search->pattern, text);
}

static gboolean
add_if_matching (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  const CugLaunch *launch = cug_operation_as_launch (vertex->operation);
  const Search *search = data;

  if (matches_text (search, vertex->name) || matches_text (search, vertex->label) ||
      (launch != NULL && matches_text (search, cug_launch_get_kernel (launch)->function->name)))
    g_ptr_array_add (search->nodes, cug_vertex_get_node (search->executable, topology, vertex));

  return TRUE;
}

GPtrArray *
cug_topology_find_nodes (CugTopology *self, CugExecutable *executable, const char *pattern)
{
  g_autofree char *valid = g_utf8_make_valid (pattern, -1);
  g_autoptr (GPatternSpec) spec = g_pattern_spec_new (valid);
  Search search = { .executable = executable,
                    .pattern = spec,
                    .nodes = g_ptr_array_new_with_free_func (g_object_unref) };

  cug_topology_walk (self, add_if_matching, &search);
  return search.nodes;
}
