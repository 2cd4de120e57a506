# SPDX-License-Identifier: LGPL-2.1-or-later

# Each program carries the text of its kernels.
embed_kernels = generator(find_program('../../libcugraph/driver/builtins/embed.py'),
  output: '@PLAINNAME@.inc',
  arguments: ['@INPUT@', '@OUTPUT@'],
)

c_examples = []
foreach name, sources : {
  'network': ['network.c', 'model.c', 'pass.c'],
  'conjugate-gradient': ['conjugate-gradient.c'],
}
  c_examples += executable(name, sources, embed_kernels.process('../kernels' / name + '.cu'),
    dependencies: [cugraph_dep, math_dep],
    install: get_option('installed_tests'),
    install_dir: installed_tests_dir,
  )
endforeach

if get_option('tests')
  test('examples-c', find_program('test-examples-c'),
    args: meson.current_build_dir(),
    depends: c_examples,
    env: test_env,
    protocol: 'tap',
    suite: 'examples',
    timeout: 300,
  )
endif

if get_option('installed_tests')
  install_data('test-examples-c', install_dir: installed_tests_dir, install_mode: 'rwxr-xr-x')
endif
