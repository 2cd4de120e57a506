# SPDX-License-Identifier: LGPL-2.1-or-later

foreach name, source : {
  '__init__.py': is_wheel ? '../wheel/package.py' : '__init__.py',
  'py.typed': 'py.typed',
}
  python_targets += import('fs').copyfile(source, name,
    install: true,
    install_dir: python_site_dir / 'cugraph_glib',
    install_tag: 'python-runtime',
  )
endforeach
