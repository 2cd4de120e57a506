# SPDX-License-Identifier: LGPL-2.1-or-later

backend_sources += files(
)

subdir('kernels')
subdir('native')
