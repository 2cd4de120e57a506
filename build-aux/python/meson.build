# SPDX-License-Identifier: LGPL-2.1-or-later

# Defines with_python and, if that is true, python and python_deps.
with_python = false
if python_option.disabled()
  subdir_done()
endif

# The first python3 on the path is often one that cannot see the system's PyGObject. A wheel is
# built for the Python that meson-python names, from which an isolated build hides PyGObject.
python_modules = is_wheel ? [] : ['gi']
python_program = get_option('python_program')
foreach candidate : python_program != '' ? [python_program] : ['python3', '/usr/bin/python3']
  python = import('python').find_installation(candidate, modules: python_modules, required: false)
  with_python = python.found() and python.language_version().version_compare('>= 3.11')
  if with_python
    break
  endif
endforeach

if python_program != '' and not with_python
  error('-Dpython_program names @0@, which is no Python 3.11 or later with PyGObject'.format(python_program))
endif
python_option = python_option.require(with_python,
  error_message: 'it needs Python 3.11 or later with PyGObject, which -Dpython_program can name',
)
if with_python
  python_deps = [
    python.dependency(include_type: 'system', required: python_option),
    dependency('pygobject-3.0', version: '>= 3.42', include_type: 'system', required: python_option),
  ]
  with_python = python_deps[0].found() and python_deps[1].found()
endif
