# SPDX-License-Identifier: LGPL-2.1-or-later

project('cugraph-glib', 'c',
  version: '1.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

api_version = '1.0'
api_name = 'cugraph-glib-' + api_version

cc = meson.get_compiler('c')
gnome = import('gnome')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  cc.get_supported_arguments(
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wformat=2',
    '-Wno-missing-field-initializers',
    '-Wno-unused-parameter',
  ),
  language: 'c',
)

# The wheel's programs take the library beside them, whatever LD_LIBRARY_PATH says.
is_wheel = get_option('wheel')
if is_wheel
  add_project_link_arguments('-Wl,--disable-new-dtags,-rpath,$ORIGIN', language: 'c')
endif

gio_dep = dependency('gio-2.0', version: '>= 2.74')
gio_unix_dep = dependency('gio-unix-2.0')
gmodule_dep = dependency('gmodule-no-export-2.0')
math_dep = cc.find_library('m', required: false)
threads_dep = dependency('threads')
xxhash_dep = dependency('libxxhash', version: '>= 0.8')
if cc.has_function('XXH3_64bits_dispatch', prefix: '#include <xxh_x86dispatch.h>', dependencies: xxhash_dep)
  add_project_arguments('-DHAVE_XXHASH_DISPATCH', language: 'c')
endif

installed_tests_dir = get_option('libexecdir') / 'installed-tests' / api_name
test_cache_dir = meson.project_build_root() / 'compile-cache'
test_env = {'CUG_CACHE_DIR': test_cache_dir}

with_introspection = (
  dependency('gobject-introspection-1.0', required: get_option('introspection')).found()
  and find_program('g-ir-scanner', required: get_option('introspection')).found()
)

reason = 'it needs introspection'
vapi_option = get_option('vapi').require(with_introspection, error_message: reason)
python_option = get_option('python').require(with_introspection, error_message: reason)
docs_option = get_option('docs').require(with_introspection, error_message: reason)

with_vapi = (
  find_program('vapigen', required: vapi_option).found()
  and add_languages('vala', native: false, required: vapi_option)
)

gi_docgen = find_program('gi-docgen', required: docs_option)
with_docs = gi_docgen.found()

gst_video_dep = dependency('gstreamer-video-1.0', version: '>= 1.22',
  required: get_option('gstreamer'),
)
with_gstreamer = gst_video_dep.found()

subdir('build-aux/python')
subdir('build-aux/cuda-headers')
subdir('build-aux/precompiled')
subdir('libcugraph')
subdir('tools')
if with_gstreamer
  subdir('gstreamer')
endif
if with_introspection
  subdir('introspection')
endif
if with_docs
  subdir('docs/reference')
endif
if get_option('examples')
  subdir('examples')
endif
if get_option('tests')
  subdir('tests')
endif

summary(
  {
    'Introspection': with_introspection,
    'Vala bindings': with_vapi,
    'Python override': with_python,
    'GStreamer plugin': with_gstreamer,
    'API reference': with_docs,
    'Examples': get_option('examples'),
    'Tests': get_option('tests'),
  },
  bool_yn: true,
)
