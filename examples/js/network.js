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

const frequencies = random(2 * 64, 1);
const layers = [
    ['first_layer', 128, 64],
    ['hidden_layer', 64, 64],
    ['hidden_layer', 64, 64],
    ['hidden_layer', 64, 64],
    ['output_layer', 64, 2],
].map(([kernel, inputs, outputs]) => ({
    kernel,
    weights: random(inputs * outputs, Math.sqrt(6 / (inputs + outputs))),
    bias: random(outputs, 0.1),
}));

function evaluateOnHost(x, y) {
    const angles = Array.from({length: 64},
        (_, i) => 2 * Math.PI * (x * frequencies[i] + y * frequencies[64 + i]));
    let inputs = [...angles.map(Math.sin), ...angles.map(Math.cos)], sums;

    for (const {weights, bias} of layers) {
        sums = Array.from(bias, (offset, column) => inputs.reduce(
            (sum, input, row) => sum + input * weights[row * bias.length + column], offset));
        inputs = sums.map(Math.tanh);
    }
    return sums;
}

// Returns the buffer that the result will be in. The graph keeps all the others.
function recordPass(points, builder, stream) {
    const program = Cug.Program.new_from_file(builder.device,
        findFile('../kernels/network.cu'), null);
    const memory = builder.device.get_memory_resource();
    const config = Cug.LaunchConfig.new(Math.ceil(POINTS / 2), 256);

    function upload(array) {
        const buffer = memory.allocate(array.byteLength, stream);

        buffer.write(new Uint8Array(array.buffer), stream);
        return buffer;
    }

    function apply(name, inputs, width) {
        const output = memory.allocate(POINTS * width * 4, builder);

        program.get_kernel(name).launch(builder, config, [...inputs, output, POINTS]);
        return output;
    }

    let values = apply('features', [points, upload(frequencies)], 128);

    for (const {kernel, weights, bias} of layers)
        values = apply(kernel, [values, upload(weights), upload(bias)], bias.length);
    return values;
}

runMain(async () => {
    const device = Cug.Device.get_default();
    const stream = Cug.Stream.new(device), builder = Cug.GraphBuilder.new(device);
    const points = device.get_memory_resource().allocate(POINTS * 2 * 4, null);

    builder.begin(Cug.CaptureMode.RELAXED);
    const output = recordPass(points, builder, stream);
    const graph = builder.end();
    const run = graph.instantiate(Cug.InstantiateFlags.NONE);

    print(`Captured ${graph.node_count} kernels on ${device.name}`);

    for (let batch = 0; batch < 3; batch++) {
        const input = random(POINTS * 2, 1);

        points.write(new Uint8Array(input.buffer), stream);
        run.launch(stream);

        const result = new Float32Array((await output.read_async(stream, null)).toArray().buffer);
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
