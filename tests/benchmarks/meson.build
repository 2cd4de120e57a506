# SPDX-License-Identifier: LGPL-2.1-or-later

can_watch_heap = get_option('b_sanitize') == 'none' and cc.has_function('mallinfo2')

# It calls the shared library, as a program would. The private headers only lead it to the driver.
bench = executable('bench',
  'bench.c',
  'heap.c',
  'rows-calls.c',
  'rows-graphs.c',
  'rows-memory.c',
  'rows-network.c',
  'rows-programs.c',
  'setup.c',
  'table.c',
  'tally.c',
  '../../examples/c/model.c',
  '../../examples/c/pass.c',
  custom_target(
    input: '../../examples/kernels/network.cu',
    output: '@PLAINNAME@.inc',
    command: [find_program('../../libcugraph/driver/builtins/embed.py'), '@INPUT@', '@OUTPUT@'],
  ),
  c_args: can_watch_heap ? ['-DWATCH_HEAP'] : [],
  dependencies: [
    cugraph_dep,
    internal_dep.partial_dependency(compile_args: true, includes: true),
    math_dep,
  ],
  include_directories: [tests_include, '../../examples/c'],
  install: get_option('installed_tests'),
  install_dir: installed_tests_dir,
)

benchmark('bench', bench, timeout: 300)
