# SPDX-License-Identifier: LGPL-2.1-or-later

version_define = '-DPACKAGE_VERSION="@0@"'.format(meson.project_version())

subdir('cug-graph')

cug_info = executable('cug-info', 'cug-info.c',
  c_args: version_define,
  dependencies: cugraph_dep,
  install: true,
)
install_man('cug-info.1')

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
