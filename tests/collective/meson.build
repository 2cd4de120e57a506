# SPDX-License-Identifier: LGPL-2.1-or-later

collective_fixture = files('fixture.c', 'group.c')

foreach topic : ['calls', 'exit', 'failures', 'lifetimes', 'refusals']
  suites += {'collective-' + topic: files('test-@0@.c'.format(topic)) + collective_fixture}
endforeach

suites += {
  'collective-graphs': files('test-graphs.c') + collective_fixture + dot_order,
  'collective-nccl': files('test-nccl.c'),
}
