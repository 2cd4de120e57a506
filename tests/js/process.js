// SPDX-License-Identifier: LGPL-2.1-or-later

import {assertEqual, runScript, test} from './harness.js';

test('/process/exit-with-live-objects', () => {
    const {status, output} = runScript('child-exit.js');

    assertEqual([status, output], [0, 'Leaving\n']);
});

test('/process/fault-ends-a-wait', () => {
    const {status, output} = runScript('child-fault.js');

    assertEqual([status, output], [0, 'The device is lost\n']);
});
