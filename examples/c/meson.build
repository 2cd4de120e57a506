# SPDX-License-Identifier: LGPL-2.1-or-later

# Each program carries the text of its kernels.
embed_kernels = generator(find_program('../../libcugraph/driver/builtins/embed.py'),
  output: '@PLAINNAME@.inc',
  arguments: ['@INPUT@', '@OUTPUT@'],
)

c_examples = []
foreach name, sources : {
  'network': [
    'network.c', 'network-file.c', 'network-replay.c', 'network-result.c', 'model.c', 'pass.c',
  ],
  'conjugate-gradient': ['conjugate-gradient.c'],
}
  c_examples += executable(name, sources, embed_kernels.process('../kernels' / name + '.cu'),
    dependencies: [cugraph_dep, math_dep],
    install: get_option('installed_tests'),
    install_dir: installed_tests_dir,
  )
endforeach

run_file_example = executable('run-file', 'run-file.c',
  dependencies: cugraph_dep,
  install: get_option('installed_tests'),
  install_dir: installed_tests_dir,
)

compiled_examples += {'c': c_examples}
