# SPDX-License-Identifier: LGPL-2.1-or-later

# A folder that this Python really searches comes first, since a missing override is silent.
python_site_dir = get_option('python_site_dir')
if python_site_dir == '' and not is_wheel
  python_site_dir = run_command(python, '-c',
    'import site, sys; print(next((p for p in site.getsitepackages() if p.startswith(sys.argv[1])), ""))',
    get_option('prefix') / 'lib',
    check: true,
  ).stdout().strip()
endif
if python_site_dir == ''
  python_site_dir = python.get_install_dir(pure: false)
endif

# A wheel keeps its override out of PyGObject's folder, where another installation's may be.
bundle_dir = python_site_dir / '_cugraph_glib'
overrides_dir = is_wheel ? bundle_dir / 'overrides' : python_site_dir / 'gi' / 'overrides'

python_extension_sources = files(
  'extension/cug-python-anchor.c',
  'extension/cug-python-arguments.c',
  'extension/cug-python-callbacks.c',
  'extension/cug-python-exports.c',
  'extension/cug-python-graphs.c',
  'extension/cug-python-guards.c',
  'extension/cug-python-ledger.c',
  'extension/cug-python-memory.c',
  'extension/cug-python-module.c',
  'extension/cug-python-ports.c',
  'extension/cug-python-properties.c',
  'extension/cug-python-segments.c',
  'extension/cug-python-signals.c',
  'extension/cug-python-streams.c',
  'extension/cug-python-tensors.c',
  'extension/cug-python-values.c',
)

# The build folder is laid out as the installed one is, so that it can be on PYTHONPATH.
subdir('gi/overrides')
subdir('gi-stubs/repository')
subdir('cugraph_glib')
if is_wheel
  subdir('wheel')
endif

binding_env.prepend('PYTHONPATH', meson.current_build_dir())
meson.add_devenv({'PYTHONPATH': meson.current_build_dir()}, method: 'prepend')
