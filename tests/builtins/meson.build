# SPDX-License-Identifier: LGPL-2.1-or-later

backend_suites += {
  'builtins': files('fixture.c', 'test-builtins.c'),
  'blas-library': files('fixture.c', 'test-blas-library.c'),
}
