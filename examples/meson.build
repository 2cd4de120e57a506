# SPDX-License-Identifier: LGPL-2.1-or-later

# The folders of the compiled languages add their programs, as folder → executables.
compiled_examples = {}

subdir('c')
if with_introspection
  subdir('python')
  subdir('js')
  if with_vapi
    subdir('vala')
  endif
endif

foreach language, programs : compiled_examples
  script = language / 'test-examples-' + language
  if get_option('tests')
    test('examples-' + language, find_program(script),
      args: meson.current_build_dir() / language,
      depends: programs,
      env: test_env,
      protocol: 'tap',
      suite: 'examples',
      timeout: 300,
    )
  endif
  if get_option('installed_tests')
    install_data(script, install_dir: installed_tests_dir, install_mode: 'rwxr-xr-x')
  endif
endforeach
