# SPDX-License-Identifier: LGPL-2.1-or-later

if not get_option('python')
  subdir_done()
endif

# The first python3 on the path is often one that cannot see the system's PyGObject.
python_program = get_option('python_program')
foreach candidate : python_program != '' ? [python_program] : ['python3', '/usr/bin/python3']
  python = import('python').find_installation(candidate, modules: ['gi'], required: false)
  if python.found() and python.language_version().version_compare('>= 3.11')
    break
  endif
endforeach
if not python.found() or python.language_version().version_compare('< 3.11')
  error('No Python 3.11 or later with PyGObject: name one with -Dpython_program, or pass -Dpython=false')
endif

# A folder that this Python really searches comes first, since a missing override is silent.
python_site_dir = get_option('python_site_dir')
if python_site_dir == ''
  python_site_dir = run_command(python, '-c',
    'import site, sys; print(next((p for p in site.getsitepackages() if p.startswith(sys.argv[1])), ""))',
    get_option('prefix') / 'lib',
    check: true,
  ).stdout().strip()
endif
if python_site_dir == ''
  python_site_dir = python.get_install_dir(pure: false)
endif

python_extension_sources = files(
  'extension/cug-python-arguments.c',
  'extension/cug-python-callbacks.c',
  'extension/cug-python-exports.c',
  'extension/cug-python-graphs.c',
  'extension/cug-python-memory.c',
  'extension/cug-python-module.c',
  'extension/cug-python-values.c',
)

# The build folder is laid out as the installed one is, so that it can be on PYTHONPATH.
subdir('gi/overrides')
subdir('gi-stubs/repository')

binding_env.prepend('PYTHONPATH', meson.current_build_dir())
meson.add_devenv({'PYTHONPATH': meson.current_build_dir()}, method: 'prepend')
