# SPDX-License-Identifier: LGPL-2.1-or-later

# Defines cuda_headers_dep. Only the headers are needed: nothing links to a CUDA library.
cuda_search = run_command(find_program('find.sh'), get_option('toolkit_include_dir'),
  check: false,
  env: is_wheel ? {'PYTHON': python.full_path()} : {},
)
if cuda_search.returncode() != 0
  error('\n'.join([
    'Building needs cuda.h and cudaTypedefs.h from CUDA 13.0 or later.',
    'Install NVIDIA\'s package cuda-cudart-dev-13-0, or cuda-cudart-dev from conda-forge.',
    'If they are in an unusual place, set CUDA_HOME or -Dtoolkit_include_dir (now "@0@").'.format(
      get_option('toolkit_include_dir')),
    cuda_search.stderr(),
  ]))
endif

cuda_include_dir = cuda_search.stdout().strip()
message('CUDA headers:', cuda_include_dir)

# Naming the compiler's own folder again would break its #include_next.
cuda_headers_dep = declare_dependency(
  compile_args: cuda_include_dir == '/usr/include' ? [] : ['-isystem', cuda_include_dir],
)
