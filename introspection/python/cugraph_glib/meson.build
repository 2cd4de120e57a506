# SPDX-License-Identifier: LGPL-2.1-or-later

foreach file : ['__init__.py', 'py.typed']
  python_targets += import('fs').copyfile(file,
    install: true,
    install_dir: python_site_dir / 'cugraph_glib',
  )
endforeach
