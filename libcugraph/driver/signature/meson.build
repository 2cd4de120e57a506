# SPDX-License-Identifier: LGPL-2.1-or-later

common_kernel_headers = files('include/cug-signature.cuh')

backend_sources += files(
  'cug-attempt.c',
  'cug-elf-variables.c',
  'cug-elf.c',
  'cug-entity.c',
  'cug-host-code.c',
  'cug-includes.c',
  'cug-mirror.c',
  'cug-scratch-folder.c',
  'cug-source-text.c',
  'cug-stand-ins.c',
)
