// SPDX-License-Identifier: LGPL-2.1-or-later

// Captures a small neural network into a graph, replays it, and checks it against plain JavaScript.
// Usage: gjs -m network.js

import Cug from 'gi://Cug?version=1.0';
import Gio from 'gi://Gio';

import {findFile, runMain} from './main.js';

Gio._promisify(Cug.Buffer.prototype, 'read_async');

const POINTS = 200;

function random(count, limit) {
    return Float32Array.from({length: count}, () => limit * (2 * Math.random() - 1));
}

function makeLayer(kernel, inputs, width) {
    const weights = random(inputs * width, Math.sqrt(6 / (inputs + width)));

    return {kernel, width, parameters: [weights, random(width, 0.1)]};
}

const frequencies = random(2 * 64, 1);
const layers = [
    {kernel: 'features', width: 128, parameters: [frequencies]},
    makeLayer('first_layer', 128, 64),
    ...Array.from({length: 3}, () => makeLayer('hidden_layer', 64, 64)),
    makeLayer('output_layer', 64, 2),
];

function evaluateOnHost(x, y) {
    const angles = Array.from({length: 64},
        (_, i) => 2 * Math.PI * (x * frequencies[i] + y * frequencies[64 + i]));
    let inputs = [...angles.map(Math.sin), ...angles.map(Math.cos)], sums;

    for (const {parameters: [weights, bias]} of layers.slice(1)) {
        sums = Array.from(bias, (offset, column) => inputs.reduce(
            (sum, input, row) => sum + input * weights[row * bias.length + column], offset));
        inputs = sums.map(Math.tanh);
    }
    return sums;
}

runMain(async () => {
    const device = Cug.Device.get_default();
    const stream = Cug.Stream.new(device), builder = Cug.GraphBuilder.new(device);
    const memory = Cug.TemporaryMemoryResource.new(device);
    const program = Cug.Program.new_from_file(device, findFile('../kernels/network.cu'), null);
    const config = Cug.LaunchConfig.new(Math.ceil(POINTS / 2), 256);

    function upload(array) {
        const buffer = memory.allocate(array.byteLength, stream);

        buffer.write(new Uint8Array(array.buffer), stream);
        return buffer;
    }

    // What is allocated on the builder is a temporary. The graph keeps the parameters alive.
    let values = memory.allocate(POINTS * 2 * 4, stream);

    builder.begin(Cug.CaptureMode.RELAXED);
    builder.add_input('points', values);
    for (const {kernel, width, parameters} of layers) {
        const inputs = [values, ...parameters.map(upload)];

        values = memory.allocate(POINTS * width * 4, kernel === 'output_layer' ? stream : builder);
        program.get_kernel(kernel).launch(builder, config, [...inputs, values, POINTS]);
    }
    builder.add_output('result', values);

    const run = builder.end().instantiate(Cug.InstantiateFlags.NONE);

    print(`Captured ${run.get_nodes().length} kernels on ${device.name}`);

    for (let batch = 0; batch < 3; batch++) {
        const input = random(POINTS * 2, 1);

        run.launch_with(stream, ['points'], [upload(input)]);

        const result = new Float32Array((await values.read_async(stream, null)).toArray().buffer);
        let error = 0;

        for (let i = 0; i < 2 * POINTS; i += 2) {
            const [u, v] = evaluateOnHost(input[i], input[i + 1]);

            error = Math.max(error, Math.abs(result[i] - u), Math.abs(result[i + 1] - v));
        }

        print(`Batch ${batch}: the largest difference from the host is ${error.toExponential(1)}`);
        if (!(error < 1e-4))
            throw new Error('The result is wrong');
    }
});
