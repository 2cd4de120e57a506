# SPDX-License-Identifier: LGPL-2.1-or-later

can_watch_heap = get_option('b_sanitize') == 'none' and cc.has_function('mallinfo2')

call_sources = files('heap.c', 'rows-calls.c', 'rows-ports.c', 'setup.c', 'table.c', 'tally.c')

# It calls the shared library, as a program would. The private headers only lead it to the driver.
bench_deps = [
  cugraph_dep,
  internal_dep.partial_dependency(compile_args: true, includes: true),
  math_dep,
]
gstreamer_rows_dep = []
if with_gstreamer
  gstreamer_rows_dep = declare_dependency(
    compile_args: '-DWITH_GSTREAMER',
    dependencies: gst_check_dep,
    sources: 'rows-gstreamer.c',
  )
endif

bench = executable('bench',
  call_sources,
  'bench.c',
  'rows-collectives.c',
  'rows-files.c',
  'rows-graphs.c',
  'rows-growth.c',
  'rows-lowering.c',
  'rows-memory.c',
  'rows-network.c',
  'rows-programs.c',
  'rows-temporaries.c',
  '../../examples/c/model.c',
  '../../examples/c/pass.c',
  custom_target(
    input: '../../examples/kernels/network.cu',
    output: '@PLAINNAME@.inc',
    command: [find_program('../../libcugraph/driver/builtins/embed.py'), '@INPUT@', '@OUTPUT@'],
  ),
  c_args: can_watch_heap ? ['-DWATCH_HEAP'] : [],
  dependencies: [bench_deps, gstreamer_rows_dep],
  include_directories: [tests_include, '../../examples/c'],
  install: get_option('installed_tests'),
  install_dir: installed_tests_dir,
)

shared_module('bench-raw', call_sources,
  name_prefix: '',
  dependencies: bench_deps,
  include_directories: tests_include,
  install: get_option('installed_tests'),
  install_dir: installed_tests_dir,
)

executable('bench-first-result', 'first-result.c',
  dependencies: cugraph_dep,
  install: get_option('installed_tests'),
  install_dir: installed_tests_dir,
)

benchmark('bench', bench, timeout: 300)

if with_python
  test('benchmarks-publish', python,
    args: ['-B', files('../python/run-suite.py', 'test_publish.py')],
    depends: python_targets,
    env: binding_env,
    protocol: 'tap',
    suite: 'docs',
  )
endif

# The launcher adds the rows of the bindings and their peers. The scripts find the network's kernels
# as they lie in the source tree.
launcher = {
  'GJS': with_introspection ? 'gjs' : '',
  'PYTHON': with_python ? python.full_path() : '',
}
configure_file(
  input: 'run-bench.in',
  output: 'run-bench-uninstalled',
  configuration: launcher + {'SCRIPTS': meson.current_source_dir()},
)

if get_option('installed_tests')
  configure_file(
    input: 'run-bench.in',
    output: 'run-bench',
    configuration: launcher + {'SCRIPTS': '$here/benchmarks/tests/benchmarks'},
    install_dir: installed_tests_dir,
    install_mode: 'rwxr-xr-x',
  )
  install_data(
    'beside.py',
    'compare.py',
    'first_result_torch.py',
    'graphed_torch.py',
    'measure.js',
    'measure.py',
    'measure_torch.py',
    'memory_torch.py',
    'results.py',
    'side.py',
    'side_cuda_core.py',
    'side_cug.py',
    'side_cupy.py',
    'side_raw.py',
    'side_torch.py',
    'side_triton.py',
    'targets.py',
    'targets_torch.py',
    'trial_network.py',
    'trial_ports.py',
    'trial_tensors.py',
    'trials.py',
    'trials_files.py',
    'trials_profiles.py',
    'trials_torch.py',
    install_dir: installed_tests_dir / 'benchmarks' / 'tests' / 'benchmarks',
  )
  install_data('../python/workloads.py',
    install_dir: installed_tests_dir / 'benchmarks' / 'tests' / 'python',
  )
  install_data('../../examples/kernels/network.cu',
    install_dir: installed_tests_dir / 'benchmarks' / 'examples' / 'kernels',
  )
endif
