# SPDX-License-Identifier: LGPL-2.1-or-later

# These call the shared library, since the plugin does.
gst_test_deps = [
  cugraph_dep,
  gst_check_dep,
  gst_video_dep,
  dependency('gstreamer-controller-1.0'),
]

gst_fixture = static_library('gstreamer-fixture',
  'allocations.c', 'fixture.c', 'watch.c', '../support/support.c',
  dependencies: [gst_test_deps, internal_dep.partial_dependency(compile_args: true, includes: true)],
  include_directories: tests_include,
)

foreach topic : ['bad-input', 'cycles', 'frames', 'numbers', 'pipelines']
  test('gstreamer-' + topic,
    executable('test-gstreamer-' + topic, 'test-@0@.c'.format(topic),
      dependencies: gst_test_deps,
      include_directories: tests_include,
      link_with: gst_fixture,
      install: get_option('installed_tests'),
      install_dir: installed_tests_dir,
    ),
    depends: gst_plugin,
    env: gst_test_env,
    protocol: 'tap',
    suite: 'gstreamer',
    timeout: 300,
  )
endforeach
