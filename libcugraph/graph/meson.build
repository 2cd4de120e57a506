# SPDX-License-Identifier: LGPL-2.1-or-later

headers = files(
  'cug-graph-builder.h',
  'cug-graph-exec.h',
  'cug-graph-memory-resource.h',
  'cug-graph.h',
)
public_headers += headers
install_headers(headers, subdir: api_name / 'graph')

node_headers = files('nodes/cug-node.h', 'nodes/cug-nodes.h')
public_headers += node_headers
install_headers(node_headers, subdir: api_name / 'graph' / 'nodes')

library_sources += files(
  'cug-capture-branch.c',
  'cug-capture.c',
  'cug-derive.c',
  'cug-dot.c',
  'cug-edit.c',
  'cug-executable.c',
  'cug-graph-add.c',
  'cug-graph-allocation.c',
  'cug-graph-builder.c',
  'cug-graph-exec.c',
  'cug-graph-memory-resource.c',
  'cug-graph.c',
  'cug-import-operation.c',
  'cug-import.c',
  'cug-instance.c',
  'cug-lower.c',
  'cug-rebind.c',
  'cug-schedule.c',
  'cug-source.c',
  'cug-topology.c',
  'cug-update-graph.c',
  'cug-update.c',
  'nodes/cug-event-nodes.c',
  'nodes/cug-fixed-nodes.c',
  'nodes/cug-gemm-node.c',
  'nodes/cug-host-node.c',
  'nodes/cug-kernel-node.c',
  'nodes/cug-memcpy-node.c',
  'nodes/cug-memset-node.c',
  'nodes/cug-nesting-nodes.c',
  'nodes/cug-node.c',
)
