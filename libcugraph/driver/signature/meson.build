# SPDX-License-Identifier: LGPL-2.1-or-later

# Headers that kernels are compiled with are part of the library, so that it needs no data files.
embed_headers = find_program('embed-headers.py')
common_kernel_headers = files('include/cug-signature.cuh')

backend_sources += files(
  'cug-elf.c',
  'cug-entity.c',
  'cug-source.c',
)
