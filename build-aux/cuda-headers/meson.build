# SPDX-License-Identifier: LGPL-2.1-or-later

# Defines cuda_headers_dep. Only the headers are needed: nothing links to a CUDA library.
cuda_include_dir = get_option('toolkit_include_dir')
if cuda_include_dir == ''
  cuda_include_dir = '/usr/local/cuda/include'
endif
cuda_headers_dep = declare_dependency(compile_args: ['-isystem', cuda_include_dir])
