# SPDX-License-Identifier: LGPL-2.1-or-later

# The program itself is tested with NumPy, in python/test_cug_graph.py.
test('npy',
  executable('test-npy', 'test-npy.c',
    dependencies: cug_graph_arrays_dep,
    install: get_option('installed_tests'),
    install_dir: installed_tests_dir,
  ),
  protocol: 'tap',
  suite: 'c',
  timeout: 300,
)
