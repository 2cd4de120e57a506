# SPDX-License-Identifier: LGPL-2.1-or-later

# The tests run these, and find them as they lie in the source tree.
if with_python and get_option('installed_tests')
  install_data(
    'conjugate_gradient.py', 'find_bottleneck.py', 'heat_ranks.py', 'network.py', 'rendezvous.py',
    'save_edges.py', 'save_filter.py', 'save_model.py', 'torch_capture.py', 'train_pinn.py',
    install_dir: installed_tests_dir / 'python' / 'examples' / 'python',
  )
  install_data('../kernels/conjugate-gradient.cu', '../kernels/network.cu',
    install_dir: installed_tests_dir / 'python' / 'examples' / 'kernels',
  )
endif
