# SPDX-License-Identifier: LGPL-2.1-or-later

tests_include = include_directories('.')

# A source that several folders use needs one name, or Meson takes it for two.
dot_order = files('promises/dot-order.c')

# Each folder adds its GTest suites, as name → sources. They link the library statically, so that
# they can play foreign code through its driver table.
backend_suites = {}
suites = {}
foreach folder : [
  'driver', 'compiler', 'builtins', 'core', 'memory', 'kernel', 'graph', 'promises', 'archive',
  'profile', 'collective',
]
  subdir(folder)
endforeach

support_dep = declare_dependency(
  link_with: static_library('test-support', 'support/support.c',
    dependencies: internal_dep,
    include_directories: tests_include,
  ),
  dependencies: internal_dep,
)

# Suites share fixtures, so each source is compiled once, here. The archive itself is never made.
suite_sources = []
foreach name, sources : backend_suites + suites
  suite_sources += sources
endforeach
suite_objects = static_library('suites', suite_sources,
  build_by_default: false,
  c_pch: precompiled_header,
  dependencies: internal_dep.partial_dependency(compile_args: true, includes: true, sources: true),
  include_directories: tests_include,
  # Instrumented assertions take longer to optimise than to run.
  override_options: get_option('b_sanitize') == 'none' ? [] : ['optimization=0'],
)

# The suite that opens it looks beside itself.
mock_cupti = shared_module('mock-cupti', 'profile/mock-cupti.c',
  name_prefix: '',
  dependencies: internal_dep.partial_dependency(compile_args: true, includes: true, sources: true),
  include_directories: tests_include,
  install: get_option('installed_tests'),
  install_dir: installed_tests_dir,
)

# These start first, so that no core waits for them at the end.
long_suites = [
  'compiler-everyday', 'compiler-sources', 'faults', 'kernel-strict', 'kernel-styles',
  'kernels-classic', 'model', 'threads',
]

foreach name, sources : backend_suites + suites
  test(name,
    executable('test-' + name,
      objects: suite_objects.extract_objects(sources),
      dependencies: name in suites ? support_dep : backend_dep,
      install: get_option('installed_tests'),
      install_dir: installed_tests_dir,
    ),
    depends: name == 'profile-cupti' ? mock_cupti : [],
    env: test_env,
    priority: name in long_suites ? 1 : 0,
    protocol: 'tap',
    suite: 'c',
    timeout: 300,
  )
endforeach

if get_option('installed_tests')
  install_data('run-installed', install_dir: installed_tests_dir, install_mode: 'rwxr-xr-x')
endif

subdir('tools')
if with_gstreamer
  gst_check_dep = dependency('gstreamer-check-1.0')
  subdir('gstreamer')
endif
subdir('benchmarks')
if with_introspection
  subdir('python')
  subdir('js')
  if with_vapi
    subdir('vala')
  endif
  subdir('api')
endif
subdir('docs')
