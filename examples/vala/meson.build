# SPDX-License-Identifier: LGPL-2.1-or-later

vala_examples = []
foreach name, sources : {
  'arena': ['arena.vala', 'arena-resource.vala'],
  'network': [
    'network.vala',
    gnome.compile_resources('kernels', 'kernels.gresource.xml', source_dir: '../kernels'),
  ],
}
  vala_examples += executable('vala-' + name, sources,
    c_args: '-w', # The C is valac's.
    vala_args: '--fatal-warnings',
    dependencies: [cugraph_dep, gio_dep, math_dep, vapi_dep],
    install: get_option('installed_tests'),
    install_dir: installed_tests_dir,
  )
endforeach

compiled_examples += {'vala': vala_examples}
