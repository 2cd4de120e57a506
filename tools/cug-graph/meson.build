# SPDX-License-Identifier: LGPL-2.1-or-later

# The C suite links these too.
cug_graph_arrays_dep = declare_dependency(
  link_with: static_library('cug-graph-arrays',
    'array.c', 'comparison.c', 'element.c', 'npy-header.c', 'npy.c', 'path.c', 'summary.c',
    'text.c', whole_file_source,
    dependencies: [cugraph_dep, gio_unix_dep, math_dep],
  ),
  dependencies: [cugraph_dep, gio_unix_dep, math_dep],
  include_directories: include_directories('.'),
)

cug_graph = executable('cug-graph',
  'assignment.c', 'command-dot.c', 'command-info.c', 'command-profile.c', 'command-run.c',
  'inputs.c', 'json.c', 'loading.c', 'main.c', 'port-array.c', 'port-number.c', 'subject.c',
  c_args: version_define,
  dependencies: cug_graph_arrays_dep,
  install: true,
)

install_man('cug-graph.1')
install_data('cugraph-glib.xml', install_dir: get_option('datadir') / 'mime' / 'packages')
