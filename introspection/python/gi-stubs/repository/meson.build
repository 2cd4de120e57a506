# SPDX-License-Identifier: LGPL-2.1-or-later

python_stubs = custom_target(
  input: ['generate-stubs.py', gir[0], python_override],
  output: 'Cug.pyi',
  command: [python, '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: python_site_dir / 'gi-stubs' / 'repository',
  install_tag: 'python-runtime',
)
python_targets += python_stubs
