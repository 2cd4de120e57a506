# SPDX-License-Identifier: LGPL-2.1-or-later

headers = files('cug-foreign-code.h')
public_headers += headers
install_headers(headers, subdir: api_name / 'archive' / 'code')

library_sources += files(
  'cug-blobs.c',
  'cug-code-check.c',
  'cug-code-record.c',
  'cug-code-restore.c',
  'cug-code-writer.c',
  'cug-code.c',
  'cug-foreign-code.c',
  'cug-image.c',
  'cug-signature-record.c',
  'cug-source-record.c',
  'cug-variables.c',
)
