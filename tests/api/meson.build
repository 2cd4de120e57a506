# SPDX-License-Identifier: LGPL-2.1-or-later

api_python = with_python ? python : find_program('python3')

test('api', api_python, args: ['-B', files('test-api.py'), gir[0]], protocol: 'tap', suite: 'api')

guard_depends = [library, gir[0]]
guard_args = [
  '--library', library.full_path(),
  '--include', meson.project_source_root() / 'libcugraph',
  '--include', meson.project_build_root() / 'libcugraph',
  '--pkg-config', find_program('pkg-config').full_path(),
  '--gir', gir[0].full_path(),
]
foreach word : cc.cmd_array()
  guard_args += '--compiler=' + word
endforeach
if with_python
  guard_depends += python_stubs
  guard_args += ['--python', python_stubs.full_path()]
endif
if with_vapi
  # Meson does not give out the VAPI's target, so this stands in for it.
  guard_depends += vala_tests
  guard_args += ['--vala', meson.project_build_root() / 'introspection' / api_name + '.vapi']
endif

foreach name, script : {'baseline': 'guard.py', 'guard': 'test-guard.py'}
  test('api-' + name, api_python,
    args: ['-B', files(script), guard_args],
    depends: guard_depends,
    priority: 1,
    protocol: 'tap',
    suite: 'api',
    timeout: 300,
  )
endforeach

run_target('update-api-baseline',
  command: [api_python, '-B', files('guard.py'), '--update', guard_args],
  depends: guard_depends,
)
