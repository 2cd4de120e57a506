# SPDX-License-Identifier: LGPL-2.1-or-later

installed_tests_dir = get_option('libexecdir') / 'installed-tests' / api_name

# Each folder adds its suites: name → sources.
backend_suites = {}
subdir('driver')
subdir('compiler')
subdir('builtins')

foreach name, sources : backend_suites
  test(name,
    executable('test-' + name, sources,
      dependencies: backend_dep,
      include_directories: '.',
      install: get_option('installed_tests'),
      install_dir: installed_tests_dir,
    ),
    protocol: 'tap',
    timeout: 300,
  )
endforeach
