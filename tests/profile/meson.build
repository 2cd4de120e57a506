# SPDX-License-Identifier: LGPL-2.1-or-later

profile_fixture = files('fixture.c') + graph_fixture

foreach topic : ['calls', 'cupti', 'reports', 'times']
  suites += {'profile-' + topic: files('test-@0@.c'.format(topic)) + profile_fixture}
endforeach

# Without the watched heap, its size reads as 0, and a sanitizer looks for leaks.
heap_figures = can_watch_heap ? watched_heap : files('../benchmarks/heap.c')

suites += {
  'profile-counts': files('test-counts.c', 'fixture.c') + archive_fixture,
  'profile-memory': files('test-memory.c') + profile_fixture + promises_fixture + heap_figures,
}
