// SPDX-License-Identifier: LGPL-2.1-or-later

// Waits for a kernel that faults. The device never recovers, so this is a process of its own.

import Cug from 'gi://Cug?version=1.0';
import GLib from 'gi://GLib';

import {assertRejects} from './harness.js';
import {kernel, stream, threads} from './support.js';

const loop = new GLib.MainLoop(null, false);

kernel('fault').launch(stream, threads(1), []);
assertRejects(stream.synchronize_async(null), Cug.CudaError, Cug.CudaError.DEVICE_LOST)
    .then(() => print('The device is lost'), logError)
    .finally(() => loop.quit());
loop.run();
