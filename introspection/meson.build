# SPDX-License-Identifier: LGPL-2.1-or-later

gir = gnome.generate_gir(library,
  sources: [public_headers, enums, library_sources, files('../libcugraph/cug-error.c')],
  namespace: 'Cug',
  nsversion: api_version,
  identifier_prefix: 'Cug',
  symbol_prefix: 'cug',
  header: 'cugraph-glib.h',
  export_packages: api_name,
  includes: 'Gio-2.0',
  include_directories: library_include,
  extra_args: ['-DCUG_COMPILATION', '--quiet'],
  fatal_warnings: true,
  install: true,
)

# What a program in another language needs in order to use the build tree.
binding_env = environment()
binding_env.prepend('GI_TYPELIB_PATH', meson.current_build_dir())
binding_env.prepend('LD_LIBRARY_PATH', meson.project_build_root() / 'libcugraph')
binding_env.set('CUG_CACHE_DIR', test_cache_dir)

if with_vapi
  vapi_dep = gnome.generate_vapi(api_name,
    sources: [gir[0], 'Cug-1.0-custom.vala'],
    packages: 'gio-2.0',
    metadata_dirs: meson.current_source_dir(),
    install: true,
  )
endif

if with_python
  subdir('python')
endif
