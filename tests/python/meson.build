# SPDX-License-Identifier: LGPL-2.1-or-later

if not with_python
  subdir_done()
endif

python_suites = [
  'arguments', 'arrays', 'async', 'cupy', 'exchange', 'graphs', 'interop', 'ledger', 'lifetimes',
  'memory', 'nodes', 'passes', 'port_users', 'ports', 'process', 'properties', 'resources', 'stubs',
  'file_format', 'profile', 'profile_torch', 'saving', 'temporaries', 'toolkit', 'torch', 'waits',
]
python_suites += [
  'capture_torch', 'from_torch', 'from_torch_architectures', 'from_torch_compiled', 'from_torch_errors',
  'from_torch_keys', 'from_torch_random', 'from_torch_training', 'from_torch_workloads',
]
python_suites += [
  'cupy_pool', 'from_torch_fallback', 'torch_blocks', 'torch_plain', 'torch_schemas', 'torch_spans',
  'torch_trees',
]
python_suites += ['collectives', 'collectives_torch', 'package']
if get_option('examples')
  python_suites += 'example_heat'
endif

python_test_files = files(
  'conftest.py', 'ranks.py', 'run-suite.py', 'support.py', 'torch_support.py', 'try_bad_values.py',
  'workloads.py',
)
foreach name : python_suites
  source = files('test_@0@.py'.format(name))
  python_test_files += source
  test('python-' + name, python,
    args: [files('run-suite.py'), source],
    depends: python_targets,
    env: binding_env,
    protocol: 'tap',
    suite: 'python',
    timeout: 300,
  )
endforeach

# These also run programs of the build.
program_env = binding_env
program_env.set('CUG_GRAPH_PROGRAM', cug_graph.full_path())
program_suites = {'cug_graph': cug_graph, 'from_torch_saving': cug_graph}
if get_option('examples')
  program_env.set('CUG_RUN_FILE_PROGRAM', run_file_example.full_path())
  program_suites += {'examples': run_file_example}
  if with_gstreamer
    foreach variable : ['GST_PLUGIN_PATH_1_0', 'GST_REGISTRY_1_0']
      program_env.set(variable, gst_test_env[variable])
    endforeach
    program_suites += {'example_filter': gst_plugin}
  endif
endif

foreach name, program : program_suites
  source = files('test_@0@.py'.format(name))
  python_test_files += source
  test('python-' + name, python,
    args: [files('run-suite.py'), source],
    depends: [python_targets, program],
    env: program_env,
    protocol: 'tap',
    suite: 'python',
    timeout: 300,
  )
endforeach

if get_option('installed_tests')
  install_data(python_test_files, install_dir: installed_tests_dir / 'python' / 'tests' / 'python')
  configure_file(
    input: 'test-python.in',
    output: 'test-python',
    configuration: {'PYTHON': python.full_path()},
    install_dir: installed_tests_dir,
    install_mode: 'rwxr-xr-x',
  )
endif
