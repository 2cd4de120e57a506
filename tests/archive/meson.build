# SPDX-License-Identifier: LGPL-2.1-or-later

archive_fixture = files('fixture.c') + graph_fixture

foreach topic : ['nodes']
  suites += {'archive-' + topic: files('test-@0@.c'.format(topic)) + archive_fixture}
endforeach
