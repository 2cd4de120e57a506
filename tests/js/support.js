// SPDX-License-Identifier: LGPL-2.1-or-later

import Cug from 'gi://Cug?version=1.0';
import GLib from 'gi://GLib';
import Gio from 'gi://Gio';
import System from 'system';

import {assertThrows, findFile, skip} from './harness.js';

Gio._promisify(Cug.Buffer.prototype, 'read_async');
Gio._promisify(Cug.Buffer.prototype, 'write_async');
Gio._promisify(Cug.Device.prototype, 'synchronize_async');
Gio._promisify(Cug.Event.prototype, 'synchronize_async');
Gio._promisify(Cug.GraphExec.prototype, 'launch_async');
Gio._promisify(Cug.Program, 'link_async');
Gio._promisify(Cug.Program, 'new_async');
Gio._promisify(Cug.Program, 'new_from_binary_async');
Gio._promisify(Cug.Program, 'new_from_file_async');
Gio._promisify(Cug.Stream.prototype, 'synchronize_async');

GLib.setenv('CUG_DEVICE', 'cpu', false);

export const device = Cug.Device.get_default();
export const stream = Cug.Stream.new(device);
export const memory = device.get_memory_resource();
export const pinned = Cug.PinnedMemoryResource.new(device);

const program = Cug.Program.new_from_file(device,
    Gio.File.new_for_path(findFile('kernels.cu')), null);

export function kernel(name) {
    return program.get_kernel(name);
}

export function threads(count) {
    return Cug.LaunchConfig.new(1, count);
}

export function need(feature) {
    if (!device.has_feature(Cug.Feature[feature]))
        skip(`The device lacks ${feature}`);
}

export function assertFails(body, code, pattern) {
    assertThrows(body, Cug.CudaError, Cug.CudaError[code], pattern);
}

export function bytesOf(array) {
    return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

export function upload(array) {
    const buffer = memory.allocate(array.byteLength, stream);

    buffer.write(bytesOf(array), stream);
    return buffer;
}

export function integers(...values) {
    return upload(Int32Array.from(values));
}

export function download(buffer, Type = Int32Array) {
    return new Type(buffer.read(stream).toArray().buffer);
}

export function capture(record) {
    const builder = Cug.GraphBuilder.new(device);

    builder.begin(Cug.CaptureMode.RELAXED);
    try {
        record(builder);
        return builder.end();
    } finally {
        builder.close();
    }
}

export function instantiate(graph) {
    return graph.instantiate(Cug.InstantiateFlags.NONE);
}

export function collect() {
    System.gc();
    device.collect(true);
}

export function nextIteration() {
    return new Promise(resolve => setTimeout(resolve, 0));
}

// Runs `body` while a kernel holds the stream, so that what it enqueues cannot have completed.
export async function whileHeld(body, rehearse) {
    const flag = pinned.allocate(4, null);
    const open = new Int32Array(flag.map().toArray().buffer);
    const hold = () => kernel('hold').launch(stream, threads(1), [flag]);

    // A release, a first launch or a new pool may wait for running kernels, so they come first.
    open[0] = 1;
    hold();
    collect();
    await rehearse();
    stream.synchronize();

    open[0] = 0;
    hold();
    try {
        return await body();
    } finally {
        open[0] = 1;
    }
}
