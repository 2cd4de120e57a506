# SPDX-License-Identifier: LGPL-2.1-or-later

# The tests run these, and find them as they lie in the source tree.
if get_option('installed_tests')
  install_data(
    'gray-scott.js', 'heat.cu', 'heat.js', 'main.js', 'network.js', 'png.js', 'reaction.js',
    'run-file.js',
    install_dir: installed_tests_dir / 'js' / 'examples' / 'js',
  )
  install_data('../kernels/network.cu',
    install_dir: installed_tests_dir / 'js' / 'examples' / 'kernels',
  )
endif
