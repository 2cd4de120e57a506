# SPDX-License-Identifier: LGPL-2.1-or-later

foreach name, helpers : {
  'buffers': ['route.c'],
  'dlpack': [],
  'ipc': [],
  'large': [],
  'machines': [],
  'pools': [],
  'resources': ['arena.c'],
  'views': ['route.c'],
  'wrappers': [],
}
  suites += {'memory-' + name: files('test-' + name + '.c', helpers) + core_fixture}
endforeach
