// SPDX-License-Identifier: LGPL-2.1-or-later

// Samples JavaScript rows for compare.py, as measure.py does. Usage: measure.js KEY:REPEATS...

import Cug from 'gi://Cug?version=1.0';
import GLib from 'gi://GLib';
import System from 'system';

const SOURCE = `
__global__ void add (unsigned *total, const unsigned *step, unsigned factor, int count)
{ if ((int) threadIdx.x < count) total[threadIdx.x] += factor * step[threadIdx.x]; }`;
const SMALL = 1024;
const LARGE = 1 << 20;
const PATTERN = 0x5A5A5A5A;
const BATCH = 200;
const N_NODES = 1000;

const device = Cug.Device.get_default();
device.push_current();
const stream = Cug.Stream.new(device);
const memory = device.get_memory_resource();
const kernel = Cug.Program.new(device, SOURCE).get_kernel('add');
const config = Cug.LaunchConfig.new(1, 1);

function allocateWords(size, value) {
    const buffer = memory.allocate(size, stream);

    buffer.fill(value, 4, stream);
    return buffer;
}

function readWords(buffer) {
    return new Uint32Array(buffer.read(stream).toArray().buffer);
}

function expect(what, actual, expected) {
    if (actual !== expected)
        throw new Error(`wrong result: ${what} is ${actual}, not ${expected}`);
}

// Microseconds of the host's time for one call. The wait for the device is not timed.
function timeCalls(call, count = BATCH) {
    const start = GLib.get_monotonic_time();

    for (let i = 0; i < count; i++)
        call(i);

    const elapsed = GLib.get_monotonic_time() - start;

    stream.synchronize();
    return elapsed / count;
}

function build(args, nNodes) {
    const graph = Cug.Graph.new(device);
    let after = [];

    for (let i = 0; i < nNodes; i++)
        after = [graph.add_kernel(after, kernel, config, args)];
    return {graph, last: after[0], run: graph.instantiate(Cug.InstantiateFlags.NONE)};
}

function capture(args, nNodes) {
    const builder = Cug.GraphBuilder.new(device);

    builder.begin(Cug.CaptureMode.RELAXED);
    for (let i = 0; i < nNodes; i++)
        kernel.launch(builder, config, args);
    return {run: builder.end().instantiate(Cug.InstantiateFlags.NONE)};
}

// A trial gets the kernel's arguments, with a total of its own.

function expectTotal([total], expected) {
    expect('the total', readWords(total)[0], expected);
}

function tally(args, call, count, gain) {
    return {
        sample: () => timeCalls(call, count),
        check: nSamples => expectTotal(args, nSamples * count * gain),
    };
}

function replay(args, nNodes, count) {
    const {run} = build(args, nNodes);

    return tally(args, () => run.launch(stream), count, nNodes);
}

function overwrite(write) {
    const source = allocateWords(SMALL, PATTERN), destination = allocateWords(SMALL, 0);

    return {
        sample: () => timeCalls(() => write(source, destination)),
        check: () => readWords(destination).forEach(word => expect('a word', word, PATTERN)),
    };
}

function instantiate(args, make) {
    return {
        sample() {
            let made;
            const microseconds = timeCalls(() => (made = make(args, N_NODES)), 1);

            made.run.launch(stream);
            stream.synchronize();
            made = null;
            System.gc();
            device.collect(true);
            return microseconds / 1000;
        },
        check: nSamples => expectTotal(args, nSamples * N_NODES),
    };
}

const trials = {
    'launch': args => tally(args, () => kernel.launch(stream, config, args), BATCH, 1),
    'fill': () => overwrite((source, destination) => destination.fill(PATTERN, 4, stream)),
    'copy': () => overwrite((source, destination) => source.copy_to(destination, stream)),
    'replay-1': args => replay(args, 1, BATCH),
    'replay-100': args => replay(args, 100, 10),
    'build': args => instantiate(args, build),
    'capture': args => instantiate(args, capture),

    record() {
        const event = Cug.Event.new(device, Cug.EventFlags.NONE);

        return {
            sample: () => timeCalls(() => stream.record_event(event)),
            check: () => expect('whether the event is done', event.is_done(), true),
        };
    },

    update(args) {
        const {run, last} = build(args, 1);
        const node = run.get_node(last);

        return {
            sample: () => timeCalls(factor => node.set_argument(2, factor)),
            check() {
                run.launch(stream);
                expectTotal(args, BATCH - 1);
            },
        };
    },

    // The collector would release the memory much later.
    allocate: () => ({
        sample: () => timeCalls(() => memory.allocate(LARGE, stream).close()),
        check: () => expect('the size', memory.allocate(LARGE, stream).get_size(), LARGE),
    }),
};

for (const [key, repeats] of System.programArgs.map(word => word.split(':'))) {
    try {
        const trial = trials[key]([allocateWords(4, 0), allocateWords(4, 1), 1, 1]);
        const samples = Array.from({length: Number(repeats) + 1}, () => trial.sample());

        trial.check(samples.length);
        // The first sample is the warm-up.
        print(JSON.stringify({key, side: 'ours', samples: samples.slice(1)}));
    } catch (error) {
        print(JSON.stringify({key, side: 'ours', error: String(error)}));
    }
    System.gc();
}
