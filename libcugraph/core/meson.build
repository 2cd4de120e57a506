# SPDX-License-Identifier: LGPL-2.1-or-later

headers = files(
  'cug-device.h',
  'cug-event.h',
  'cug-stream.h',
  'cug-wait.h',
)
public_headers += headers
install_headers(headers, subdir: api_name / 'core')

library_sources += files(
  'cug-async.c',
  'cug-callback.c',
  'cug-context.c',
  'cug-descriptor.c',
  'cug-device-lookup.c',
  'cug-device.c',
  'cug-event.c',
  'cug-fence.c',
  'cug-keepsake.c',
  'cug-lifetime.c',
  'cug-object.c',
  'cug-operation.c',
  'cug-recorder.c',
  'cug-releases.c',
  'cug-spoiling.c',
  'cug-stream.c',
  'cug-submit.c',
  'cug-thread.c',
  'cug-timeline.c',
  'cug-wait.c',
  'cug-worker-task.c',
)
