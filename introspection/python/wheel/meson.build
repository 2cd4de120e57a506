# SPDX-License-Identifier: LGPL-2.1-or-later

# A wheel takes only the files with the tag python-runtime. It has no links, so the library is
# stored under its soname.
foreach name, source : {
  'lib@0@.so.0'.format(api_name): library,
  'Cug-@0@.typelib'.format(api_version): typelib,
  'cug-graph': cug_graph,
  'cug-info': cug_info,
  '__init__.py': 'bundle.py',
}
  custom_target('bundled-' + name,
    input: source,
    output: name,
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: bundle_dir,
    install_tag: 'python-runtime',
  )
endforeach
