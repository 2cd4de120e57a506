# SPDX-License-Identifier: LGPL-2.1-or-later

library_include = include_directories('.')
library_deps = [gio_dep, gio_unix_dep, gmodule_dep, math_dep, threads_dep, cuda_headers_dep]
library_args = ['-DCUG_COMPILATION', '-DG_LOG_DOMAIN="Cug"']

backend_sources = files('cug-error.c')
subdir('driver')
subdir('cpu')

backend_lib = static_library('cug-backend', backend_sources,
  c_args: library_args,
  dependencies: library_deps,
  include_directories: library_include,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
backend_dep = declare_dependency(
  link_with: backend_lib,
  compile_args: '-DCUG_COMPILATION',
  dependencies: library_deps,
  include_directories: library_include,
)
