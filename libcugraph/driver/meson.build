# SPDX-License-Identifier: LGPL-2.1-or-later

backend_sources += files(
  'cug-binary.c',
  'cug-cublas.c',
  'cug-cuda-backend.c',
  'cug-driver.c',
  'cug-toolkit.c',
)

subdir('signature')
subdir('builtins')
subdir('nvrtc')
