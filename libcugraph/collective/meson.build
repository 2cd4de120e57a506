# SPDX-License-Identifier: LGPL-2.1-or-later

public_headers += files('cug-communicator.h')
install_headers('cug-communicator.h', subdir: api_name / 'collective')

library_sources += files(
  'cug-collective-check.c',
  'cug-collective.c',
  'cug-communicator-calls.c',
  'cug-communicator.c',
  'cug-farewell.c',
  'cug-membership.c',
)
