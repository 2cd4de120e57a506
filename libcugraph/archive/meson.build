# SPDX-License-Identifier: LGPL-2.1-or-later

public_headers += files('cug-archive.h')
install_headers('cug-archive.h', subdir: api_name / 'archive')

# cug-graph writes its files with this too.
whole_file_source = files('cug-whole-file.c')

library_sources += whole_file_source + files(
  'codecs/cug-gemm-codec.c',
  'codecs/cug-launch-codec.c',
  'codecs/cug-structure-codecs.c',
  'codecs/cug-transfer-codecs.c',
  'cug-archive-async.c',
  'cug-archive.c',
  'cug-codec.c',
  'cug-container.c',
  'cug-files.c',
  'cug-graph-decoding.c',
  'cug-graph-encoding.c',
  'cug-inspect.c',
  'cug-load.c',
  'cug-memory-reader.c',
  'cug-memory-writer.c',
  'cug-progress.c',
  'cug-regions.c',
  'cug-save.c',
  'cug-stretch.c',
  'cug-verifier.c',
)

subdir('code')
