# SPDX-License-Identifier: LGPL-2.1-or-later

tests_include = include_directories('.')

# Each folder adds its GTest suites, as name → sources. They link the library statically, so that
# they can play foreign code through its driver table.
backend_suites = {}
suites = {}
foreach folder : ['driver', 'compiler', 'builtins', 'core', 'memory', 'kernel', 'graph', 'promises']
  subdir(folder)
endforeach

support_dep = declare_dependency(
  link_with: static_library('test-support', 'support/support.c',
    dependencies: internal_dep,
    include_directories: tests_include,
  ),
  dependencies: internal_dep,
)

foreach name, sources : backend_suites + suites
  test(name,
    executable('test-' + name, sources,
      dependencies: name in suites ? support_dep : backend_dep,
      include_directories: tests_include,
      install: get_option('installed_tests'),
      install_dir: installed_tests_dir,
    ),
    env: test_env,
    protocol: 'tap',
    suite: 'c',
    timeout: 300,
  )
endforeach

if get_option('installed_tests')
  install_data('run-installed', install_dir: installed_tests_dir, install_mode: 'rwxr-xr-x')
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
