# SPDX-License-Identifier: LGPL-2.1-or-later

# Meson cannot compile a Vala source from outside the target's folder.
arena_source = import('fs').copyfile('../../examples/vala/arena-resource.vala')

vala_tests = executable('test-vala',
  'async.vala', 'collectives.vala', 'graphs.vala', 'kernels.vala', 'main.vala', 'memory.vala', 'ports.vala',
  'process.vala', 'profiles.vala', 'properties.vala', 'resources.vala', 'saving.vala', 'support.vala',
  arena_source,
  gnome.compile_resources('kernels', 'kernels.gresource.xml', source_dir: '../js'),
  c_args: '-w', # The C is valac's.
  vala_args: '--fatal-warnings',
  dependencies: [cugraph_dep, gio_dep, vapi_dep],
  install: get_option('installed_tests'),
  install_dir: installed_tests_dir,
)

test('vala', vala_tests,
  env: test_env,
  protocol: 'tap',
  suite: 'vala',
  timeout: 300,
)
