# SPDX-License-Identifier: LGPL-2.1-or-later

foreach topic : ['streams', 'capture', 'memory', 'graphs', 'strict']
  backend_suites += {'driver-' + topic: files('fixture.c', 'test-@0@.c'.format(topic))}
endforeach
