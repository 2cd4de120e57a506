// SPDX-License-Identifier: LGPL-2.1-or-later

// Usage: gjs -m run.js [PATH...], such as /memory or /async/cancel. By default, every case runs.

import GLib from 'gi://GLib';
import System from 'system';

import {runCases} from './harness.js';
import './async.js';
import './collectives.js';
import './examples.js';
import './graphs.js';
import './kernels.js';
import './memory.js';
import './ports.js';
import './process.js';
import './profiles.js';
import './properties.js';
import './resources.js';
import './saving.js';

const loop = new GLib.MainLoop(null, false);
let status = 1;

runCases(ARGV.length > 0 ? ARGV : ['/'])
    .then(passed => (status = passed ? 0 : 1), logError)
    .finally(() => loop.quit());
loop.run();

if (status !== 0)
    System.exit(status);
