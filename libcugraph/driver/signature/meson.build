# SPDX-License-Identifier: LGPL-2.1-or-later

common_kernel_headers = files('include/cug-signature.cuh')

backend_sources += files(
  'cug-elf.c',
  'cug-entity.c',
  'cug-source-text.c',
)
