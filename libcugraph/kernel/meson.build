# SPDX-License-Identifier: LGPL-2.1-or-later

headers = files(
  'cug-arguments.h',
  'cug-blas.h',
  'cug-condition.h',
  'cug-kernel.h',
  'cug-launch-config.h',
  'cug-program.h',
)
public_headers += headers
install_headers(headers, subdir: api_name / 'kernel')

library_sources += files(
  'cug-blas.c',
  'cug-cache-entry.c',
  'cug-cache-inputs.c',
  'cug-compile-cache.c',
  'cug-condition.c',
  'cug-function.c',
  'cug-kernel.c',
  'cug-launch-access.c',
  'cug-launch-arguments.c',
  'cug-launch-config.c',
  'cug-launch-words.c',
  'cug-launch.c',
  'cug-overlap.c',
  'cug-parameter.c',
  'cug-program-async.c',
  'cug-program-options.c',
  'cug-program-symbols.c',
  'cug-program.c',
  'cug-recompile.c',
  'cug-signature.c',
  'cug-type-names.c',
)
