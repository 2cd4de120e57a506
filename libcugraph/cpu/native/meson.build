# SPDX-License-Identifier: LGPL-2.1-or-later

backend_sources += files(
  'cug-cpu-blas.c',
  'cug-cpu-builtins.c',
  'cug-cpu-gemm.c',
)
