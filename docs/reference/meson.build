# SPDX-License-Identifier: LGPL-2.1-or-later

reference_config = configure_file(
  input: 'reference.toml.in',
  output: '@BASENAME@',
  configuration: {'VERSION': meson.project_version()},
)

site = custom_target(
  input: [reference_config, gir[0]],
  output: api_name,
  command: [find_program('build-site.py'), gi_docgen, '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
  depend_files: ['api_pages.py', 'site_pages.py', 'urlmap.js'],
  depfile: 'site.d',
  env: {'PYTHONDONTWRITEBYTECODE': '1'},
  install: true,
  install_dir: get_option('datadir') / 'doc',
)

if get_option('tests')
  test('reference', gi_docgen, args: ['check', '--config', reference_config, gir[0]], suite: 'docs')
endif
