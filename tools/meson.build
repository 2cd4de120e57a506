# SPDX-License-Identifier: LGPL-2.1-or-later

cug_info = executable('cug-info', 'cug-info.c',
  c_args: '-DPACKAGE_VERSION="@0@"'.format(meson.project_version()),
  dependencies: cugraph_dep,
  install: true,
)

if get_option('tests')
  test('cug-info', find_program('test-cug-info'),
    args: cug_info,
    protocol: 'tap',
    suite: 'examples',
  )
endif

if get_option('installed_tests')
  install_data('test-cug-info', install_dir: installed_tests_dir, install_mode: 'rwxr-xr-x')
endif
