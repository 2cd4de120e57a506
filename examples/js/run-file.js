// SPDX-License-Identifier: LGPL-2.1-or-later

// Runs a saved graph that has one input and one output, such as that of save_model.py.
// Usage: gjs -m run-file.js GRAPH.cug INPUT OUTPUT, where the last two hold the ports' raw bytes.

import Cug from 'gi://Cug?version=1.0';
import Gio from 'gi://Gio';

import {runMain} from './main.js';

Gio._promisify(Cug.Buffer.prototype, 'read_async');
Gio._promisify(Cug.Graph, 'new_from_file_async');

// Number ports keep their saved values.
function getOnlyBuffer(run, direction) {
    const buffers = run.get_ports()
        .filter(port => port.direction === Cug.PortDirection[direction.toUpperCase()])
        .map(port => port.get_buffer())
        .filter(buffer => buffer !== null);

    if (buffers.length !== 1)
        throw new Error(`The graph has ${buffers.length} ${direction}s, not one`);
    return buffers[0];
}

runMain(async (...paths) => {
    if (paths.length !== 3)
        throw new Error('Usage: gjs -m run-file.js GRAPH.cug INPUT OUTPUT');

    const [file, inputFile, outputFile] = paths.map(path => Gio.File.new_for_commandline_arg(path));
    const device = Cug.Device.get_default(), stream = Cug.Stream.new(device);
    const graph = await Cug.Graph.new_from_file_async(device, file, null, null);
    const run = graph.instantiate(Cug.InstantiateFlags.OPTIMIZE);
    const input = getOnlyBuffer(run, 'input'), output = getOnlyBuffer(run, 'output');
    const [, bytes] = inputFile.load_contents(null);

    if (bytes.length !== input.size)
        throw new Error(`The input has ${bytes.length} bytes, and the graph takes ${input.size}`);

    input.write(bytes, stream);
    run.launch(stream);

    const result = await output.read_async(stream, null);

    outputFile.replace_contents(result.toArray(), null, false, Gio.FileCreateFlags.NONE, null);
    print(`Ran ${graph.get_node_count()} nodes on ${device.name}`);
});
