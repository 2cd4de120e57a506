# SPDX-License-Identifier: LGPL-2.1-or-later

headers = files(
  'cug-buffer.h',
  'cug-memory-resource.h',
  'cug-pool-memory-resource.h',
  'cug-strided-view.h',
  'cug-tracking-memory-resource.h',
  'cug-virtual-memory-resource.h',
)
public_headers += headers
install_headers(headers, subdir: api_name / 'memory')

library_sources += files(
  'cug-address-book.c',
  'cug-allocation.c',
  'cug-bounce.c',
  'cug-buffer-numbers.c',
  'cug-buffer.c',
  'cug-copy-batch.c',
  'cug-copy.c',
  'cug-dlpack.c',
  'cug-fill.c',
  'cug-heap.c',
  'cug-ipc.c',
  'cug-layout.c',
  'cug-memory-kinds.c',
  'cug-memory-resource.c',
  'cug-migration.c',
  'cug-number.c',
  'cug-pool-memory-resource.c',
  'cug-pool.c',
  'cug-staging.c',
  'cug-strided-view.c',
  'cug-temporary.c',
  'cug-tracking-memory-resource.c',
  'cug-transfer.c',
  'cug-virtual-memory-resource.c',
)
