# SPDX-License-Identifier: LGPL-2.1-or-later

headers = files('cug-profile-entry.h', 'cug-profile.h')
public_headers += headers
install_headers(headers, subdir: api_name / 'profile')

library_sources += files(
  'cug-graph-exec-profile.c',
  'cug-group.c',
  'cug-outline.c',
  'cug-profile-entry.c',
  'cug-profile.c',
  'cug-report-picture.c',
  'cug-report-table.c',
  'cug-report-trace.c',
  'cug-tally.c',
  'cug-timing.c',
  'cug-wording.c',
)
