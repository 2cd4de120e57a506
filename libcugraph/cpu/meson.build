# SPDX-License-Identifier: LGPL-2.1-or-later

backend_sources += files(
  'cug-cpu-backend.c',
  'cug-cpu-call.c',
  'cug-cpu-context.c',
  'cug-cpu-device.c',
  'cug-cpu-result.c',
  'graphs/cug-cpu-allocation-node.c',
  'graphs/cug-cpu-condition.c',
  'graphs/cug-cpu-executable.c',
  'graphs/cug-cpu-graph.c',
  'graphs/cug-cpu-node.c',
  'graphs/cug-cpu-replay.c',
  'graphs/cug-cpu-tracer.c',
  'graphs/cug-cpu-update.c',
  'graphs/cug-cpu-user-object.c',
  'memory/cug-cpu-graph-memory.c',
  'memory/cug-cpu-managed.c',
  'memory/cug-cpu-memory-block.c',
  'memory/cug-cpu-memory.c',
  'memory/cug-cpu-pool-sharing.c',
  'memory/cug-cpu-pool.c',
  'memory/cug-cpu-virtual.c',
  'operations/cug-cpu-copy.c',
  'operations/cug-cpu-fill.c',
  'operations/cug-cpu-launch.c',
  'operations/cug-cpu-operation.c',
  'streams/cug-cpu-capture.c',
  'streams/cug-cpu-counter.c',
  'streams/cug-cpu-event.c',
  'streams/cug-cpu-mark.c',
  'streams/cug-cpu-stream.c',
  'streams/cug-cpu-worker.c',
)

subdir('collectives')
subdir('kernels')
subdir('native')
