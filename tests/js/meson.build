# SPDX-License-Identifier: LGPL-2.1-or-later

js_suites = [
  'async', 'collectives', 'graphs', 'kernels', 'memory', 'ports', 'process', 'profiles', 'properties',
  'resources', 'saving',
]
if get_option('examples')
  js_suites += 'examples'
endif

js_env = binding_env
js_env.set('G_DEBUG', 'fatal-warnings')

gjs = find_program('gjs', required: false, disabler: true)
js_paths = []
foreach name : js_suites
  js_paths += '/' + name
  test('js-' + name, gjs,
    args: ['-m', files('run.js'), '/' + name],
    depends: gir,
    env: js_env,
    protocol: 'tap',
    suite: 'js',
    timeout: 300,
  )
endforeach

if get_option('installed_tests')
  install_subdir('.',
    exclude_files: ['meson.build', 'test-js.in'],
    install_dir: installed_tests_dir / 'js' / 'tests' / 'js',
    strip_directory: true,
  )
  configure_file(
    input: 'test-js.in',
    output: 'test-js',
    configuration: {'PATHS': ' '.join(js_paths)},
    install_dir: installed_tests_dir,
    install_mode: 'rwxr-xr-x',
  )
endif
