# SPDX-License-Identifier: LGPL-2.1-or-later

gst_plugin = shared_module('gstcuggraph',
  'gst-cug-allocator.c', 'gst-cug-caps.c', 'gst-cug-children.c', 'gst-cug-filter.c',
  'gst-cug-fit.c', 'gst-cug-frame-port.c', 'gst-cug-frame.c', 'gst-cug-number.c',
  'gst-cug-plugin.c', 'gst-cug-pools.c', 'gst-cug-runner.c',
  c_args: [version_define, '-DPACKAGE="@0@"'.format(meson.project_name())],
  dependencies: [cugraph_dep, gst_video_dep],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

# What lets a test use the plugin of this build, and leave the user's registry alone.
gst_test_env = test_env + {
  'GST_PLUGIN_PATH_1_0': meson.current_build_dir(),
  'GST_REGISTRY_1_0': meson.project_build_root() / 'gstreamer-registry.bin',
}

gst_devenv = environment()
gst_devenv.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
meson.add_devenv(gst_devenv)
