# SPDX-License-Identifier: LGPL-2.1-or-later

# A project as a user would write it. The check puts examples/ and embed.py beside this file.
project('user-project', 'c')

cugraph_dep = dependency('cugraph-glib-1.0',
  default_options: ['introspection=disabled', 'examples=false', 'tests=false'],
)
math_dep = meson.get_compiler('c').find_library('m')

executable('network-c', 'examples/c/network.c', 'examples/c/model.c', 'examples/c/pass.c',
  'examples/c/network-file.c', 'examples/c/network-replay.c', 'examples/c/network-result.c',
  custom_target(
    input: 'examples/kernels/network.cu',
    output: '@PLAINNAME@.inc',
    command: [find_program('embed.py'), '@INPUT@', '@OUTPUT@'],
  ),
  dependencies: [cugraph_dep, math_dep],
  install: true,
)

# The subproject is built without bindings.
if cugraph_dep.type_name() != 'internal'
  add_languages('vala', native: false)
  executable('network-vala', 'examples/vala/network.vala',
    import('gnome').compile_resources('kernels', 'examples/vala/kernels.gresource.xml',
      source_dir: 'examples/kernels',
    ),
    c_args: '-w', # The C is valac's.
    dependencies: [cugraph_dep, math_dep],
    install: true,
  )
endif
