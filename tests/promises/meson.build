# SPDX-License-Identifier: LGPL-2.1-or-later

# The suites of files use it too.
promises_fixture = files('fixture.c')

suites += {
  'model': files('test-model.c', 'model.c', 'model-ports.c', 'model-temporaries.c',
                 'program-addresses.c', 'program-conditions.c', 'program-declarations.c',
                 'program-files.c', 'program-graphs.c', 'program-kernels.c', 'program-memory.c',
                 'program-ports.c', 'program-rebind.c', 'program-setters.c', 'program-temporaries.c',
                 'program-updates.c', 'fixture.c') + dot_order,
  'parallel': files('test-parallel.c', 'fixture.c') + dot_order,
  'parallel-rules': files('test-parallel-rules.c', 'fixture.c') + dot_order,
  'faults': files('test-faults.c', 'faults.c', 'scenes.c', 'fixture.c'),
  'threads': files('test-threads.c', 'fixture.c'),
  'soak': files('test-soak.c', 'fixture.c'),
}
