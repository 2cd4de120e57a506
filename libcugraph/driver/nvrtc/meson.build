# SPDX-License-Identifier: LGPL-2.1-or-later

backend_sources += files(
  'cug-nvrtc-compiler.c',
  'cug-nvrtc-exit.c',
  'cug-nvrtc-image.c',
  'cug-nvrtc-library.c',
  'cug-nvrtc-stand-ins.c',
  'cug-nvrtc-toolkit-headers.c',
  'cug-ptx-effects.c',
  'cug-ptx-overlap.c',
  'cug-ptx.c',
)

backend_sources += custom_target('cug-nvrtc-headers.c',
  input: common_kernel_headers + files(
    'include/cug-nvrtc-libc.cuh',
    'include/cug-nvrtc-prelude.cuh',
    'include/cug-nvrtc-std.cuh',
  ),
  output: 'cug-nvrtc-headers.c',
  command: [embed, '--headers', 'cug_nvrtc_headers', '@INPUT@', '@OUTPUT@'],
)
