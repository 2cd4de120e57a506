# SPDX-License-Identifier: LGPL-2.1-or-later

core_fixture = files('fixture.c')

foreach name : ['async', 'closed', 'devices', 'lifetimes', 'streams', 'waits']
  suites += {'core-' + name: files('test-' + name + '.c') + core_fixture}
endforeach
