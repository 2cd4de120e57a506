# SPDX-License-Identifier: LGPL-2.1-or-later

# Defines precompiled_header, which saves a third of a sanitizer's build. The other builds go
# without it, since it would hide a missing #include.
precompiled_header = []
if get_option('b_sanitize') != 'none'
  precompiled_header = meson.current_source_dir() / 'cug-dependencies.h'
endif
