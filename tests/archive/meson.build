# SPDX-License-Identifier: LGPL-2.1-or-later

archive_fixture = files('fixture.c') + graph_fixture

archive_helpers = {
  'archives': promises_fixture,
  'fuzz': files('sample.c') + promises_fixture,
  'memory': toy_framework + dot_order,
  'nodes': driver_spy,
  'numbers': toy_framework + dot_order,
  'refusals': toy_framework + dot_order,
}

topics = [
  'archives', 'bad-files', 'fuzz', 'loading', 'memory', 'nodes', 'numbers', 'refusals', 'writing',
]

foreach topic : topics
  sources = files('test-@0@.c'.format(topic)) + archive_fixture + archive_helpers.get(topic, [])
  suites += {'archive-' + topic: sources}
endforeach

foreach topic : ['code', 'foreign-code']
  suites += {'archive-' + topic: files('test-@0@.c'.format(topic), 'code.c') + archive_fixture}
endforeach
suites += {'archive-cupti': files('test-cupti.c')}

old_files = gnome.compile_resources('version-1', 'version-1/files.gresource.xml',
  source_dir: 'version-1',
)
suites += {
  'archive-version-1': files('test-version-1.c', 'sample.c') + archive_fixture + old_files[0],
}
