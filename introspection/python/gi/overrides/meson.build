# SPDX-License-Identifier: LGPL-2.1-or-later

overrides_dir = python_site_dir / 'gi' / 'overrides'
python_override = files('_cug_mixins.py', 'Cug.py')

# What a Python program needs in order to use the build tree.
python_targets = [
  gir[1],
  shared_module('_cug', python_extension_sources,
    name_prefix: '',
    name_suffix: 'abi3.so',
    dependencies: [
      cugraph_dep,
      math_dep,
      threads_dep,
      python_deps,
    ],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: overrides_dir,
  ),
]

foreach module : [
  'Cug.py',
  '_cug_access.py',
  '_cug_async.py',
  '_cug_claims.py',
  '_cug_exports.py',
  '_cug_interop.py',
  '_cug_mixins.py',
  '_cug_resources.py',
  '_cug_torch.py',
  '_cug_values.py',
  '_cug_waits.py',
]
  python_targets += import('fs').copyfile(module, install: true, install_dir: overrides_dir)
endforeach
