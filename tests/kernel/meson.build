# SPDX-License-Identifier: LGPL-2.1-or-later

suites += {
  'compile-cache': files('test-compile-cache.c'),
  'signature': files('test-signature.c'),
}

foreach name : [
  'arguments',
  'binaries',
  'effects',
  'kept-text',
  'launches',
  'programs',
  'sources',
  'strict',
  'warps',
]
  suites += {'kernel-' + name: files('fixture.c', 'test-' + name + '.c')}
endforeach
