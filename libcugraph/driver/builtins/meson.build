# SPDX-License-Identifier: LGPL-2.1-or-later

embed_ptx = generator(embed,
  output: '@PLAINNAME@.inc',
  arguments: ['@INPUT@', '@OUTPUT@'],
)

backend_sources += files('cug-cuda-builtins.c')
backend_sources += embed_ptx.process('condition.ptx', 'memory.ptx')
