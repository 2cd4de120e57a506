# SPDX-License-Identifier: LGPL-2.1-or-later

test('api', find_program('test-api.py'), args: gir[0], protocol: 'tap', suite: 'api')
