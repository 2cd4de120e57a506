// SPDX-License-Identifier: LGPL-2.1-or-later

// Runs a file of saving.js on a new input, and prints the result.

import Cug from 'gi://Cug?version=1.0';
import Gio from 'gi://Gio';

import {device, download, instantiate, integers, stream} from './support.js';

const run = instantiate(Cug.Graph.new_from_file(device, Gio.File.new_for_path(ARGV[0]), null));

run.launch_with(stream, ['x'], [integers(5, 6)]);
print(download(run.get_port('y').get_buffer()).join());
