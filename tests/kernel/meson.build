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

styles = custom_target('test-styles.c',
  input: files(
    'styles/built-ins.cu',
    'styles/imaging.cu',
    'styles/language-models.cu',
    'styles/libraries.cu',
    'styles/linear-algebra.cu',
    'styles/simulation.cu',
  ),
  output: 'test-style-texts.c',
  command: [embed, '--headers', 'test_styles', '@INPUT@', '@OUTPUT@'],
)
suites += {'kernel-styles': files('fixture.c', 'test-styles.c') + styles}
