# SPDX-License-Identifier: LGPL-2.1-or-later

foreach topic : [
  'allocations', 'blas', 'capture', 'capture-safety', 'closed', 'control-flow', 'driver-rules',
  'editing', 'foreign', 'lifetimes', 'lowering', 'nodes', 'rebind', 'updates',
]
  suites += {'graph-' + topic: files('test-@0@.c'.format(topic), 'fixture.c')}
endforeach

suites += {'graph-exposure': files('test-exposure.c', 'fixture.c', '../promises/dot-order.c')}
suites += {'graph-limits': files('test-limits.c', 'fixture.c')}
