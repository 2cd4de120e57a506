# SPDX-License-Identifier: LGPL-2.1-or-later

reference_config = configure_file(
  input: 'reference.toml.in',
  output: '@BASENAME@',
  configuration: {'VERSION': meson.project_version()},
)

# A link to a name that does not exist is a warning, and so fails the build.
custom_target(
  input: [reference_config, gir[0]],
  output: api_name,
  command: [
    gi_docgen, 'generate', '--quiet', '--fatal-warnings', '--no-namespace-dir',
    '--config=@INPUT0@', '--content-dir=@CURRENT_SOURCE_DIR@', '--output-dir=@OUTPUT@', '@INPUT1@',
  ],
  depend_files: ['ports.md', 'urlmap.js'],
  install: true,
  install_dir: get_option('datadir') / 'doc',
)

if get_option('tests')
  test('reference', gi_docgen, args: ['check', '--config', reference_config, gir[0]], suite: 'docs')
endif
