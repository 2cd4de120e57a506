# SPDX-License-Identifier: LGPL-2.1-or-later

# The suites of files use these too.
graph_fixture = files('fixture.c', 'ports.c')
toy_framework = files('framework.c')
driver_spy = files('spy.c')

graph_helpers = {
  'declared-access': dot_order,
  'foreign-order': driver_spy,
  'new-kind': dot_order,
  'parallel': dot_order,
  'priorities': driver_spy,
  'workspaces': dot_order,
}

foreach topic : [
  'allocations', 'blas', 'capture', 'capture-safety', 'closed', 'condition-updates', 'control-flow',
  'driver-rules', 'editing', 'explain', 'foreign', 'foreign-order', 'lifetimes', 'lowering',
  'new-kind', 'node-limit', 'nodes', 'notices', 'parallel', 'priorities', 'properties', 'races',
  'rebind', 'rebind-memory', 'splicing', 'updates',
]
  sources = files('test-@0@.c'.format(topic), 'fixture.c') + graph_helpers.get(topic, [])
  suites += {'graph-' + topic: sources}
endforeach

suites += {'graph-exposure': files('test-exposure.c', 'fixture.c') + dot_order}
suites += {'graph-limits': files('test-limits.c', 'fixture.c')}

# These share the helpers for ports and temporaries.
foreach topic : [
  'declared-access', 'labels', 'port-edits', 'port-refusals', 'port-users',
  'ports', 'temporaries', 'workspaces',
]
  sources = files('test-@0@.c'.format(topic), 'fixture.c', 'ports.c') + graph_helpers.get(topic, [])
  suites += {'graph-' + topic: sources}
endforeach

foreach topic : ['ledger', 'ledger-blocks', 'ledger-ports', 'ledger-random']
  sources = files('test-@0@.c'.format(topic), 'fixture.c', 'framework.c', 'ports.c') + dot_order
  suites += {'graph-' + topic: sources}
endforeach

can_watch_heap = get_option('b_sanitize') == 'none' and cc.has_function('mallinfo2')
watched_heap = files('watched-heap.c')
if can_watch_heap
  suites += {'graph-port-heap': files('test-port-heap.c', 'fixture.c', 'ports.c') + watched_heap}
endif
