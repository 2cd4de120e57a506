# SPDX-License-Identifier: LGPL-2.1-or-later

# The scanner's GIR needs a correction, so it gets another file name, and no typelib is made of it.
scanned_gir = gnome.generate_gir(library,
  sources: [public_headers, enums, library_sources, files('../libcugraph/cug-error.c')],
  namespace: 'Cug',
  nsversion: 'scanned',
  identifier_prefix: 'Cug',
  symbol_prefix: 'cug',
  header: 'cugraph-glib.h',
  export_packages: api_name,
  includes: 'Gio-2.0',
  include_directories: library_include,
  extra_args: ['-DCUG_COMPILATION', '--quiet', '--nsversion=' + api_version],
  fatal_warnings: true,
  build_by_default: false,
)[0]

corrected_gir = custom_target(
  input: scanned_gir,
  output: 'Cug-@0@.gir'.format(api_version),
  command: [find_program('unpair-setters.py'), '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: get_option('datadir') / 'gir-1.0',
  install_tag: 'devel',
)
typelib = custom_target(
  input: corrected_gir,
  output: '@BASENAME@.typelib',
  command: [
    find_program('g-ir-compiler'), '@INPUT@', '--output', '@OUTPUT@',
    '--includedir', dependency('gobject-introspection-1.0').get_variable('girdir'),
  ],
  install: true,
  install_dir: get_option('libdir') / 'girepository-1.0',
  install_tag: 'typelib',
)
gir = [corrected_gir, typelib]

# What a program in another language needs in order to use the build tree.
binding_env = environment()
binding_env.prepend('GI_TYPELIB_PATH', meson.current_build_dir())
binding_env.prepend('LD_LIBRARY_PATH', meson.project_build_root() / 'libcugraph')
binding_env.set('CUG_CACHE_DIR', test_cache_dir)

if with_vapi
  # Meson takes only the scanner's own GIR here, and vapigen finds the metadata by that file's name.
  vapi_dep = gnome.generate_vapi(api_name,
    sources: [scanned_gir, 'Cug-1.0-custom.vala'],
    packages: 'gio-2.0',
    install: true,
  )
endif

if with_python
  subdir('python')
endif
