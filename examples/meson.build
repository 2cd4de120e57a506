# SPDX-License-Identifier: LGPL-2.1-or-later

subdir('c')
if get_option('introspection')
  subdir('python')
  subdir('js')
  if get_option('vapi')
    subdir('vala')
  endif
endif
