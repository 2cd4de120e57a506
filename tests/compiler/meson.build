# SPDX-License-Identifier: LGPL-2.1-or-later

backend_suites += {
  'compiler-effects': files('compile.c', 'test-effects.c'),
  'compiler-everyday': files('compile.c', 'test-everyday.c'),
  'compiler-images': files('compile.c', 'test-images.c'),
  'compiler-signatures': files('compile.c', 'test-signatures.c'),
  'compiler-sources': files('compile.c', 'test-sources.c'),
  'compiler-toolkit': files('test-toolkit.c'),
  'kernels-classic': files('compile.c', 'launch.c', 'test-classic.c'),
  'kernels-intrinsics': files('compile.c', 'launch.c', 'test-intrinsics.c'),
  'kernels-modules': files('compile.c', 'launch.c', 'test-modules.c'),
}
