# SPDX-License-Identifier: LGPL-2.1-or-later

backend_sources += files(
  'cug-binary.c',
  'cug-cublas.c',
  'cug-cuda-backend.c',
  'cug-cupti-tracer.c',
  'cug-cupti.c',
  'cug-driver.c',
  'cug-kept-code.c',
  'cug-module-watch.c',
  'cug-nccl.c',
  'cug-toolkit.c',
)

# Kernels and their headers are part of the library, so that it needs no data files.
embed = find_program('builtins/embed.py')

subdir('signature')
subdir('builtins')
subdir('nvrtc')
